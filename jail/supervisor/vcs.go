package supervisor

import (
	"context"
	"errors"

	"nullray/jail/cell"
	"nullray/jail/wire"
	"nullray/sandbox"
)

// safePath is the user's PATH for these programs, without what a command could have changed.
func (r *run) safePath(programs ...string) (string, error) {
	writable, err := r.writable()
	path := writable.SafePath(r.settings().Var("PATH"), programs...)
	if err == nil && path == "" {
		err = errors.New("every folder on PATH is one that commands can write to")
	}
	return path, err
}

// newVCSCell gives a cell that only the supervisor can call.
func (r *run) newVCSCell(policy sandbox.Policy) *cell.Client {
	start := func(ctx context.Context) (cell.Handle, wire.Files, error) {
		return r.startUnder(ctx, cell.Spec{Kind: cell.VCS}, policy)
	}
	return cell.NewClient(cell.Source{Start: start, PostMortem: r.jails.postMortem})
}
