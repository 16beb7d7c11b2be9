package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"golang.org/x/sys/unix"

	"nullray/agent/tools/access"
	"nullray/elevate"
	"nullray/jail"
	"nullray/jail/audit"
	"nullray/profiles"
	"nullray/sandbox"
)

func (d *doorkeeper) newBroker() *elevate.Broker {
	settings := d.settings()
	return &elevate.Broker{
		Mode: profiles.Elevate.In(settings), Workspace: d.workspace, Store: d.tickets, Askpass: profiles.AskpassHelper(settings), Approved: d.recordApproval,
	}
}

// writable is what this run's edit cell could change, or any cell of any run that has not ended.
// Nothing that runs outside the jail may come from there.
func (l *launch) writable() (elevate.Writable, error) {
	policy, err := editPolicy(l.settings(), l.workspace)
	writable := elevate.WritableUnder(policy)
	for _, c := range l.jail.Cells() {
		writable = writable.With(elevate.WritableUnder(c.Policy))
	}
	running, unreadable := elevate.NewStore(l.settings().Dirs).Running()
	return writable.With(running), errors.Join(err, unreadable)
}

// recordWritable tells the tickets of each cell's grants.
func (d *doorkeeper) recordWritable() {
	record := d.tickets.NewRecord()
	d.onClose = append(d.onClose, record.Close)
	d.jail.OnCell(func(c *jail.Cell) {
		err := record.Add(elevate.WritableUnder(c.Policy))
		if err == nil {
			return
		}
		if tickets, _ := d.tickets.List(); len(tickets) > 0 {
			d.notices.add("your tickets cannot be told what this run may change, so revoke them: " + err.Error())
		}
	})
}

// editPolicy is the widest policy that the settings give, whatever the mode is now.
func editPolicy(settings *profiles.Settings, workspace string) (sandbox.Policy, error) {
	writable := profiles.CheckWritable(settings, workspace) == nil
	return profiles.CellPolicy(settings, profiles.CellOptions{Workspace: workspace, Project: workspace, Writable: writable})
}

func (d *doorkeeper) elevate(ctx context.Context, request access.Elevation) (access.Elevated, error) {
	d.widening.Lock()
	defer d.widening.Unlock()
	result, err := d.runElevated(ctx, elevate.Request(request))
	if err != nil {
		event := audit.Event{Kind: audit.Elevation, Outcome: audit.Denied, Subject: elevate.ShellLine(request.Argv), Detail: err.Error()}
		if errors.Is(err, elevate.ErrDeclined) || errors.Is(err, errInterrupted) {
			event.By = audit.ByUser
		}
		d.log.Record(event)
		return access.Elevated{Refusal: err.Error()}, nil
	}
	d.log.Record(audit.Event{Kind: audit.Elevation, Outcome: audit.Finished, Subject: result.Command.String(),
		Detail: cmp.Or(result.Stopped, fmt.Sprintf("exit %d", result.Status))})
	return access.Elevated{Dir: result.Command.Dir, Output: result.Output, Status: result.Status, Stopped: result.Stopped}, nil
}

// runElevated keeps the jail still from before the command is looked at until it has ended.
func (d *doorkeeper) runElevated(ctx context.Context, request elevate.Request) (result elevate.Result, err error) {
	if d.broker.Writable, err = d.writable(); err != nil {
		return result, err
	}
	if !d.interactive {
		defer d.jail.Pause()()
		return d.broker.Run(ctx, request, nil)
	}
	err = d.converse(ctx, func(ctx context.Context, user *dialog) error {
		result, err = d.broker.Run(ctx, request, user)
		return err
	})
	return result, err
}

// recordApproval waits for the log: a command that cannot be recorded does not run.
func (d *doorkeeper) recordApproval(c elevate.Command, by, reason string) error {
	d.log.Record(audit.Event{Kind: audit.Elevation, Outcome: audit.Allowed, Subject: c.String(), By: by, Detail: reason})
	return d.log.Flush()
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

// Tell shows a line.
func (d *dialog) Tell(line string) { d.say(line + "\n") }

// Password reads a line without echo.
func (d *dialog) Password(ctx context.Context, prompt string) ([]byte, error) {
	if err := d.changeModes(func(modes *unix.Termios) { modes.Lflag = modes.Lflag&^unix.ECHO | unix.ECHONL }); err != nil {
		return nil, err
	}
	return d.ask(ctx, prompt)
}

func (d *doorkeeper) showTickets(_ context.Context, args string) (access.Shown, error) {
	switch words := strings.Fields(args); {
	case len(words) == 0:
		text, err := listTickets(d.tickets, d.workspace)
		return access.Shown{Text: text}, err
	case len(words) == 2 && words[0] == "revoke":
		text, err := revokeTicket(d.tickets, d.log, words[1])
		return access.Shown{Text: text}, err
	}
	return access.Shown{}, errors.New("usage: /tickets " + access.TicketsUsage)
}
