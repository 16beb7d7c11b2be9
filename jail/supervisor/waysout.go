package supervisor

import (
	"context"
	"errors"
)

// Once a secret file has been opened to commands, what was granted before could carry it out.
// So in the REPL each way out is asked about again, at its first use. Copies may outlast the
// grant, and so this lasts for the run.

const secretsAreOpen = "Commands have been able to read a secret file in this run, and could send it there."

func (r *run) isCautious() bool {
	r.state.Lock()
	defer r.state.Unlock()
	return r.waysOut != nil
}

func (r *run) noteWayOut(name string, allowed bool) {
	r.state.Lock()
	defer r.state.Unlock()
	if r.waysOut != nil {
		r.waysOut[name] = allowed
	}
}

// reconfirm is for a host, a search backend or an MCP server that is granted.
func (r *run) reconfirm(ctx context.Context, name string) error {
	if !r.isCautious() {
		return nil
	}
	r.reconfirming.Lock()
	defer r.reconfirming.Unlock()
	r.state.Lock()
	allowed, asked := r.waysOut[name]
	r.state.Unlock()
	if !asked {
		_, err := r.confirm(context.WithoutCancel(ctx), "This is the first use of "+name+" since a secret was opened. "+secretsAreOpen, option{answerYes, "for this run"})
		allowed = err == nil
		r.noteWayOut(name, allowed)
	}
	if !allowed {
		return errors.New("the user has shut " + name + " for this run, since commands could read a secret file")
	}
	return nil
}
