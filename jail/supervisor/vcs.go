package supervisor

import (
	"context"
	"errors"

	"nullray/jail/audit"
	"nullray/jail/cell"
	"nullray/jail/supervisor/forge"
	"nullray/jail/wire"
	"nullray/sandbox"
)

func (r *run) openForge() (err error) {
	r.forge, err = forge.NewServer(forge.Run{
		Workspace: r.workspace, Settings: r.settings, Writable: r.writable, NewCell: r.newVCSCell, Approve: r.approveForRun, Passphrase: r.askPassphrase,
	})
	return err
}

// newVCSCell gives a cell that only the supervisor can call.
func (r *run) newVCSCell(policy sandbox.Policy) *cell.Client {
	start := func(ctx context.Context) (cell.Handle, wire.Files, error) {
		return r.startUnder(ctx, cell.Spec{Kind: cell.VCS}, policy)
	}
	return cell.NewClient(cell.Source{Start: start, PostMortem: r.jails.postMortem})
}

func (r *run) approveForRun(ctx context.Context, subject, question string) bool {
	if _, err := r.confirm(ctx, question, option{answerYes, "for this run"}); err != nil {
		return false
	}
	r.log.Record(audit.Event{Kind: audit.Grant, Outcome: audit.Allowed, Subject: subject, By: audit.ByUser, Detail: "for this run"})
	return true
}

func (r *run) askPassphrase(ctx context.Context, question string) (passphrase []byte, err error) {
	if !r.canAsk() {
		return nil, errors.New("nobody can be asked")
	}
	err = r.prompt(ctx, func(ctx context.Context, user *dialog) error {
		passphrase, err = user.Password(ctx, question)
		return err
	})
	return passphrase, err
}
