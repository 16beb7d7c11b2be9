package app

import (
	"context"
	"strings"
	"time"

	"nullray/jail/cell/capture"
	"nullray/jail/protocol"
	"nullray/jail/wire"
	"nullray/sandbox/safetext"
)

// Cell is where tools run under the present mode and gate. Ask at each use.
func (a *App) Cell() *capture.Client {
	if a.Mode().ReadOnly || a.ReadOnly() && a.overGate.Load() == 0 {
		return a.ReadCell
	}
	return a.EditCell
}

// RenewCells ends the cells and all that runs in them. The next call starts a fresh
// one, under the policy as it then is.
func (a *App) RenewCells() {
	a.ReportChanges(context.Background())
	a.ReadCell.Close()
	a.EditCell.Close()
}

// ReportChanges names the changed files that tools outside the jail run unasked. It
// does so after an interrupt too.
func (a *App) ReportChanges(ctx context.Context) { a.ReportChangesIn(ctx, a.EditCell) }

// ReportChangesIn is ReportChanges for another cell that may write the workspace.
func (a *App) ReportChangesIn(ctx context.Context, client *capture.Client) {
	if a.Parent != nil {
		return // a subagent's changes are named when they reach the workspace
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 30*time.Second)
	defer cancel()
	paths, err := client.Changes(ctx)
	if err != nil {
		a.Notice("cannot check the files that tools outside the jail run unasked: %v", err)
	}
	if len(paths) > 0 {
		a.Notice("changed, and run unasked by tools outside the jail, so review first: %s", safetext.Line(strings.Join(paths, ", ")))
	}
	_, _ = protocol.OfferGitChanges.Call(context.WithoutCancel(ctx), a.Supervisor, wire.None{})
}
