package artifact

import (
	"context"
	"strings"

	"nullray/agent"
	"nullray/agent/app"
	"nullray/agent/tools"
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
		if call.Tool.Whole {
			return next(ctx, call)
		}
		// A result holds a shorter stream whole.
		stream := s.newWriter(tools.MaxOutput*3/4, isPrivate(call.Tool))
		call.Output = stream
		result := next(ctx, call)
		excerpt, stored := stream.describe()
		if notes, found := tools.NotesAfter(result.Text, stream.clipped.Take()); stored && found {
			result.Text = notes
		}
		result.Text = excerpt + s.shorten(result.Text, result.Private || isPrivate(call.Tool))
		return result
	}
}

// isPrivate reports whether a tool's output can come from outside the jail.
func isPrivate(tool *agent.Tool) bool { return tool.Brokered || strings.HasPrefix(tool.Name, "mcp__") }
