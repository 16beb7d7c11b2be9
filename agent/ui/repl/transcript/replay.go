package transcript

import (
	"cmp"
	"strings"

	"github.com/tidwall/gjson"

	"nullray/agent/context/compact"
	"nullray/agent/internal/phrase"
	"nullray/agent/model"
	"nullray/agent/ui/repl/render"
)

const (
	replayedMessages = 12
	replayedLines    = 8 // of one of the user's messages, which may hold whole files
)

// Replay shows the end of a conversation that has been resumed, without its tools' output.
func (t *Transcript) Replay(messages []model.Message) {
	messages = model.WithoutAsides(messages)
	if earlier := len(messages) - replayedMessages; earlier > 0 {
		t.Hint("... " + phrase.Count(earlier, "earlier message"))
		messages = messages[earlier:]
	}
	for _, m := range messages {
		switch {
		case compact.IsNotes(m):
			t.Hint("... notes on earlier messages, which were compacted")
		case m.Role == model.User:
			lines := strings.SplitN(m.Content, "\n", replayedLines+1)
			if len(lines) > replayedLines {
				lines[replayedLines] = "..."
			}
			t.Message(strings.Join(lines, "\n"))
		case m.Role == model.Assistant:
			if m.Content != "" {
				t.write(m.Content)
				t.EndReply()
			}
			for _, call := range m.ToolCalls {
				t.print(brief, render.Text(t.Theme.Dim, t.bullet()+call.Name+" "+gist(call.Arguments)).Fit(t.width()))
			}
		}
	}
}

// gist stands in for subject, since a stored call's tool may be gone.
func gist(arguments string) string {
	args := gjson.Parse(arguments)
	return cmp.Or(args.Get("pattern").Str, args.Get("command").Str, args.Get("path").Str, args.Get("@values.0").Str)
}
