package artifact

import (
	"context"
	"strings"

	"nullray/agent"
	"nullray/agent/internal/shorten"
	"nullray/agent/tools/shell"
)

// AroundCall stores a large result, and gives the model an excerpt if it has no room for all.
func (s *Store) AroundCall(ctx context.Context, call agent.Call, next agent.Runner) agent.Result {
	if call.Tool.Whole || !s.On() {
		return next(ctx, call)
	}
	// A result holds a shorter stream whole.
	stream := s.newWriter(shorten.MaxOutput*3/4, isPrivate(call.Tool))
	call.Output = stream
	result := next(ctx, call)
	summary, stored := stream.describe()
	if notes, found := shell.NotesAfter(result.Text, stream.clipped.Take()); stored && found {
		result.Text = notes
	}
	if stored && !strings.HasSuffix(summary, "\n") {
		summary += "\n"
	}
	result.Text = summary + s.shorten(result.Text, result.Private || isPrivate(call.Tool))
	return result
}

// isPrivate reports whether a tool's output can come from outside the jail.
func isPrivate(tool *agent.Tool) bool { return tool.Brokered || tool.IsMCP() }
