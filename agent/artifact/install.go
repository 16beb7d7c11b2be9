package artifact

import (
	"context"
	"strings"

	"nullray/agent"
	"nullray/agent/app"
)

// Install shortens the tools' large results, and adds the ways to read them.
// A subagent uses its parent's store.
func Install(a *app.App) error {
	s := newStore(a)
	if a.Parent != nil {
		s = In(a.Parent)
	} else {
		a.OnClose = append(a.OnClose, s.close)
	}
	app.Provide(a, s)
	a.Commands = append(a.Commands, s.command(a))
	if s.On() {
		a.AroundCall = append(a.AroundCall, s.shortenResults)
		a.Tools = append(a.Tools, s.tools()...)
	}
	return nil
}

func (s *Store) shortenResults(next agent.Runner) agent.Runner {
	return func(ctx context.Context, call agent.Call) agent.Result {
		if call.Tool.Whole || call.Tool.Name == "read_file" {
			return next(ctx, call)
		}
		w := s.newWriter(s.threshold(), IsPrivate(call.Tool))
		result := next(ctx, call)
		_, _ = w.Write([]byte(result.Text))
		result.Text = w.Excerpt()
		return result
	}
}

// IsPrivate reports whether a tool's output can come from outside the jail.
func IsPrivate(tool *agent.Tool) bool { return tool.Brokered || strings.HasPrefix(tool.Name, "mcp__") }
