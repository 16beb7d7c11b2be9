package access

import (
	"context"
	"slices"
	"strings"

	"nullray/agent/app"
	"nullray/profiles"
)

// The arguments of the slash commands, which the supervisor's errors repeat.
const (
	GrantUsage   = "HOST | ro PATH | rw PATH | publish PORT | forget HOST"
	TicketsUsage = "[revoke ID]"
)

// Commands show or widen the policy.
func Commands(a *app.App) []app.Command {
	return []app.Command{
		{Name: "sandbox", Usage: "[all]", Help: "show the policy in force, and where each grant came from", Run: relay(a, Sandbox)},
		{Name: "grant", Usage: GrantUsage, Help: "open a host or a path to commands, or their server to your browser",
			Complete: app.Choices("ro", "rw", "publish", "forget"), Run: relay(a, Grant)},
		{Name: "ops", Usage: "[PROFILE... | off]", Help: "list the ops profiles, or turn some on",
			Complete: app.Choices("desktop", "docker", "kube", "full", "off"), Run: relay(a, Ops)},
		{Name: "secrets", Usage: "[PATH | off]", Help: "list the secret files that commands may read, or add one", Run: relay(a, Secrets)},
		{Name: "tickets", Usage: TicketsUsage, Help: "list or revoke this workspace's elevation tickets",
			Complete: app.Choices("revoke"), Run: relay(a, Tickets)},
	}
}

func relay(a *app.App, method Slash) func(context.Context, string) error {
	return func(ctx context.Context, args string) error {
		a.ReportChanges(ctx) // a cell that is retired forgets them
		shown, err := method.Call(ctx, a.Supervisor, args)
		if err != nil {
			return err
		}
		if shown.Retired {
			a.ReadCell.Close()
			a.EditCell.Close()
		}
		a.UI.Print(strings.TrimSuffix(shown.Text, "\n"))
		table := profiles.Table()
		if at := slices.IndexFunc(table, func(e *profiles.Entry) bool { return e.Key() == shown.Setting }); at >= 0 {
			return a.Set(table[at], shown.Value)
		}
		return nil
	}
}
