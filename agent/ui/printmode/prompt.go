package printmode

import (
	"bufio"
	"context"
	"errors"
	"io"
	"slices"
	"strings"
	"time"

	"golang.org/x/term"

	"nullray/agent/workflow/plan"
	"nullray/profiles/setting"
	"nullray/profiles/userfile"
)

// CI runners often leave stdin open and never write to it.
const stdinPatience = 3 * time.Second

var errSilent = errors.New("stdin stayed silent for 3 s; going on without it (to skip the wait, add </dev/null)")

// readPrompt joins the arguments, the message file and piped stdin.
func readPrompt(ctx context.Context, a Conversation, streams Streams) (string, error) {
	parts := []string{strings.Join(a.Settings().Args, " ")}
	hasPlan := a.Settings().Has(setting.PlanIn.Entry)
	if streams.Message != nil {
		text, err := readInput(ctx, setting.MessageFile.In(a.Settings()), streams.Message, nil)
		if err != nil {
			return "", err
		}
		parts = append(parts, text)
	}
	if a.Job != nil {
		return join(parts), nil
	}
	if !term.IsTerminal(int(streams.Stdin.Fd())) {
		var patience <-chan time.Time
		if join(parts) != "" || hasPlan {
			patience = time.After(stdinPatience)
		}
		text, err := readInput(ctx, "stdin", streams.Stdin, patience)
		if errors.Is(err, errSilent) {
			a.Notice("%v", err)
		} else if err != nil {
			return "", err
		}
		parts = append(parts, text)
	}
	if prompt := join(parts); prompt != "" {
		return prompt, nil
	} else if hasPlan {
		return plan.BuildPrompt, nil
	}
	return "", errors.New("there is no prompt; give it as an argument, with --message-file, or on stdin")
}

func join(parts []string) string {
	parts = slices.DeleteFunc(slices.Clone(parts), func(part string) bool { return strings.TrimSpace(part) == "" })
	return strings.TrimRight(strings.Join(parts, "\n\n"), "\n")
}

// readInput reads to the end, unless patience runs out before the first byte.
func readInput(ctx context.Context, name string, input io.Reader, patience <-chan time.Time) (string, error) {
	type result struct {
		text string
		err  error
	}
	spoke, done := make(chan struct{}), make(chan result, 1)
	go func() {
		buffered := bufio.NewReader(input)
		_, _ = buffered.Peek(1)
		close(spoke)
		text, err := userfile.DecodeText(name, buffered)
		done <- result{text, err}
	}()
	select {
	case <-spoke:
	case <-patience:
		return "", errSilent
	case <-ctx.Done():
	}
	select {
	case read := <-done:
		return read.text, read.err
	case <-ctx.Done():
		return "", ctx.Err()
	}
}
