package supervisor

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"nullray/elevate"
	"nullray/jail/audit"
	"nullray/jail/protocol"
	"nullray/jail/wire"
	"nullray/profiles"
	"nullray/profiles/setting"
	"nullray/sandbox"
)

func (r *run) newBroker() *elevate.Broker {
	settings := r.settings()
	return &elevate.Broker{
		Mode: setting.Elevate.In(settings), Workspace: r.workspace, Store: r.tickets(), Askpass: profiles.AskpassHelper(settings), Approved: r.recordApproval,
	}
}

// writable is what this run's edit cell could change, or any cell of any run that has not ended.
// Nothing that runs outside the jail may come from there.
func (r *run) writable() (elevate.Writable, error) {
	policy, err := editPolicy(r.settings(), r.workspace)
	writable := elevate.WritableUnder(policy)
	for _, c := range r.jails.ready() {
		writable = writable.With(elevate.WritableUnder(c.Policy))
	}
	running, unreadable := r.tickets().Running()
	return writable.With(running), errors.Join(err, unreadable)
}

func (r *run) tickets() elevate.Store { return elevate.NewStore(r.settings().Dirs) }

// recordWritable tells the tickets of a new cell's grants.
func (r *run) recordWritable(c *liveCell) {
	err := r.writables.Add(elevate.WritableUnder(c.Policy))
	if err == nil {
		return
	}
	tickets, _ := r.tickets().List()
	if len(tickets) > 0 {
		r.notices.add("your tickets cannot be told what this run may change, so revoke them: " + err.Error())
	}
}

// editPolicy is the widest policy that the settings give, whatever the mode is now.
func editPolicy(settings *setting.Settings, workspace string) (sandbox.Policy, error) {
	writable := profiles.CheckWritable(settings, workspace) == nil
	return profiles.CellPolicy(settings, profiles.CellOptions{Workspace: workspace, Project: workspace, Writable: writable})
}

func (r *run) elevate(ctx context.Context, request protocol.Elevation) (protocol.Elevated, error) {
	r.widening.Lock()
	defer r.widening.Unlock()
	result, err := r.runElevated(ctx, elevate.Request(request))
	if err != nil {
		event := audit.Event{Kind: audit.Elevation, Outcome: audit.Denied, Subject: elevate.ShellLine(request.Argv), Detail: err.Error()}
		if errors.Is(err, elevate.ErrDeclined) || errors.Is(err, errInterrupted) {
			event.By = audit.ByUser
		}
		r.log.Record(event)
		return protocol.Elevated{Refusal: err.Error()}, nil
	}
	r.log.Record(audit.Event{Kind: audit.Elevation, Outcome: audit.Finished, Subject: result.Command.String(),
		Detail: cmp.Or(result.Stopped, fmt.Sprintf("exit %d", result.Status))})
	return protocol.Elevated{Dir: result.Command.Dir, Output: result.Output, Status: result.Status, Stopped: result.Stopped}, nil
}

// runElevated keeps the jail still from before the command is looked at until it has ended.
func (r *run) runElevated(ctx context.Context, request elevate.Request) (result elevate.Result, err error) {
	r.broker.Writable, err = r.writable()
	if err != nil {
		return result, err
	}
	if !r.canAsk() {
		resume := r.jails.pause()
		defer resume()
		return r.broker.Run(ctx, request, nil)
	}
	err = r.prompt(ctx, func(ctx context.Context, user *dialog) error {
		result, err = r.broker.Run(ctx, request, user)
		return err
	})
	return result, err
}

// recordApproval waits for the log: a command that cannot be recorded does not run.
func (r *run) recordApproval(c elevate.Command, by, reason string) error {
	r.log.Record(audit.Event{Kind: audit.Elevation, Outcome: audit.Allowed, Subject: c.String(), By: by, Detail: reason})
	return r.log.Flush()
}

// Approve makes a dialog an elevate.User.
func (d *dialog) Approve(ctx context.Context, description string, offerTicket bool) (elevate.Answer, error) {
	const answerTicket = "ticket"
	options := []option{{answerYes, "once"}}
	if offerTicket {
		options = append(options, option{answerTicket, fmt.Sprintf("this command for %.0f minutes", elevate.PromptTTL.Minutes())})
	}
	d.say(description)
	answer, err := d.choose(ctx, "Run it?", options...)
	return map[string]elevate.Answer{answerYes: elevate.Once, answerTicket: elevate.ForAWhile}[answer], err
}

func (r *run) listTickets(context.Context, wire.None) (string, error) {
	return listTickets(r.tickets(), r.workspace)
}

func (r *run) revokeTicket(_ context.Context, id string) (string, error) {
	return revokeTicket(r.tickets(), r.log, id)
}
