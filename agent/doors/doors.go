package doors

import (
	"context"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"nullray/agent"
	"nullray/agent/app"
	"nullray/agent/phrase"
	"nullray/jail/egress"
	"nullray/jail/wire"
	"nullray/profiles"
)

// The arguments of the slash commands, which the supervisor's errors repeat.
const (
	GrantUsage   = "HOST | ro PATH | rw PATH | publish PORT | forget HOST"
	TicketsUsage = "[revoke ID]"
)

// Install adds the tool, the wrappers and the slash commands.
func Install(a *app.App) error {
	tool := elevatedTool(a)
	if profiles.Elevate.In(a.Settings()) != profiles.ElevateDeny {
		a.Tools = append(a.Tools, tool)
	}
	a.AroundCall = append(a.AroundCall, routeSudo(&tool))
	reportDeniedHosts(a)
	words := func(list string) func() []string { return func() []string { return strings.Fields(list) } }
	a.Commands = append(a.Commands,
		app.Command{Name: "sandbox", Usage: "[all]", Help: "show the policy in force, and where each grant came from", Run: relay(a, Sandbox)},
		app.Command{Name: "grant", Usage: GrantUsage, Help: "open a host or a path to commands, or their server to your browser",
			Complete: words("ro rw publish forget"), Run: relay(a, Grant)},
		app.Command{Name: "ops", Usage: "[PROFILE... | off]", Help: "list the ops profiles, or turn some on",
			Complete: words("desktop docker kube full off"), Run: relay(a, Ops)},
		app.Command{Name: "secrets", Usage: "[PATH | off]", Help: "list the secret files that commands may read, or add one", Run: relay(a, Secrets)},
		app.Command{Name: "tickets", Usage: TicketsUsage, Help: "list or revoke this workspace's elevation tickets",
			Complete: words("revoke"), Run: relay(a, Tickets)},
	)
	return nil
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

// reportDeniedHosts tells the model and the user what the proxy refused. Few
// programs pass the proxy's own words on.
func reportDeniedHosts(a *app.App) {
	var called atomic.Bool
	bell := sync.OnceValue(func() (bell egress.Bell) {
		if _, files, _ := Bell.CallFiles(context.Background(), a.Supervisor, wire.None{}, nil); len(files) > 0 {
			bell.File = files[0]
		}
		return bell
	})
	collect := func(ctx context.Context) []egress.Denial {
		if !bell().Rang() {
			return nil
		}
		denials, _ := EndCommand.Call(context.WithoutCancel(ctx), a.Supervisor, wire.None{})
		for _, denial := range denials {
			a.Refused("network", denial.Host, denial.Why)
		}
		return denials
	}
	a.AroundCall = append(a.AroundCall, func(next agent.Runner) agent.Runner {
		return func(ctx context.Context, call agent.Call) agent.Result {
			called.Store(true)
			result := next(ctx, call)
			if call.Tool.Gate >= agent.GateShell {
				for _, denial := range collect(ctx) {
					result.Text = phrase.WithNote(result.Text, denial.Error())
				}
			}
			return result
		}
	})
	// Background commands and checks are denied between calls.
	a.AroundTurn = append(a.AroundTurn, func(next app.TurnFunc) app.TurnFunc {
		return func(ctx context.Context, prompt string) agent.Outcome {
			outcome := next(ctx, prompt)
			if called.Load() {
				for _, denial := range collect(ctx) {
					a.Notice("denied %s: %s", denial.Host, denial.Why)
				}
			}
			return outcome
		}
	})
}
