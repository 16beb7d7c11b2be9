package hooks

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"nullray/agent/app"
	"nullray/agent/internal/shorten"
	"nullray/jail/audit"
	"nullray/jail/cell"
	"nullray/jail/cell/capture"
	"nullray/profiles/setting"
	"nullray/sandbox/excerpt"
)

const (
	exitBlock = 2
	// From here on a status means that the shell could not run the hook, or that it was killed.
	exitNotRun = 126
	maxAnswer  = 64 << 20
)

// input is what a hook reads on stdin.
type input struct {
	Event   event           `json:"event"`
	Tool    string          `json:"tool"`
	Payload json.RawMessage `json:"payload"`
}

// answer is what a hook said, or all the hooks of one event.
type answer struct {
	blocked, allowed bool
	reason           string
	rewrite          json.RawMessage
	text             string // stdout that is no decision
}

// run runs one hook. One that gives no answer blocks: a guard must not fail open.
func (h *Hooks) run(ctx context.Context, command string, in input) answer {
	stdin, err := json.Marshal(in)
	if err == nil {
		err = h.checkConsent(ctx)
	}
	stdout := capture.Buffer{Limit: maxAnswer}
	var stderr excerpt.Writer
	var result cell.Result
	limit := time.Duration(setting.HookTimeout.In(h.app.Settings())) * time.Millisecond
	if err == nil {
		h.app.Audit.Record(audit.Event{Kind: audit.Command, Outcome: audit.Allowed, Subject: command, By: "hook " + string(in.Event)})
		process := cell.Command{Argv: []string{"bash", "-c", "--", command}, Timeout: limit}
		result, err = h.app.Cell().Capture(ctx, process, bytes.NewReader(append(stdin, '\n')), &stdout, &stderr)
	}
	said := strings.TrimSpace(stderr.Take() + "\n" + strings.Join(result.Notes, "\n"))
	switch {
	case err != nil:
		return answer{blocked: true, reason: "it could not run: " + err.Error()}
	case result.Cap == cell.TimeCap:
		return answer{blocked: true, reason: fmt.Sprintf("it timed out after %s (%s)", limit, setting.HookTimeout.Name)}
	case stdout.Cut:
		return answer{blocked: true, reason: "it printed more than 64 MiB"}
	case result.Cap != "", result.Status >= exitNotRun:
		return answer{blocked: true, reason: fmt.Sprintf("it ended with status %d: %s", result.Status, said)}
	}
	a := readAnswer(stdout.Kept)
	if result.Status == exitBlock || a.blocked {
		return answer{blocked: true, reason: cmp.Or(a.reason, said, a.text, "it gave no reason")}
	}
	if result.Status != 0 {
		h.app.Notice("the %s hook `%s` failed with status %d, which does not block: %s", in.Event, command, result.Status, said)
		return answer{}
	}
	return a
}

// readAnswer takes a JSON object as a decision, and anything else as text.
func readAnswer(stdout []byte) answer {
	stdout = bytes.TrimSpace(stdout)
	if !bytes.HasPrefix(stdout, []byte("{")) {
		// A guard that logs before it blocks must still block. It cannot allow so: a log may repeat the model's text.
		if at := bytes.LastIndex(stdout, []byte("\n{")); at >= 0 && json.Valid(stdout[at:]) && bytes.Contains(stdout[at:], []byte(`"decision"`)) {
			if last := readAnswer(stdout[at:]); last.blocked {
				return last
			}
		}
		return answer{text: shorten.Output(string(stdout))}
	}
	var said struct {
		Decision, Reason string
		Rewrite          json.RawMessage
	}
	if err := json.Unmarshal(stdout, &said); err != nil {
		return answer{blocked: true, reason: "its answer cannot be read: " + strings.TrimPrefix(err.Error(), "json: ")}
	}
	a := answer{reason: shorten.Output(said.Reason)}
	switch strings.ToLower(said.Decision) {
	case "":
	case "allow", "approve":
		a.allowed = true
	case "block", "deny":
		a.blocked = true
	default:
		return answer{blocked: true, reason: fmt.Sprintf("%q is no decision; use allow or block", said.Decision)}
	}
	switch {
	case bytes.HasPrefix(said.Rewrite, []byte("{")):
		a.rewrite = said.Rewrite
	case len(said.Rewrite) > 0 && string(said.Rewrite) != "null":
		return answer{blocked: true, reason: "its rewrite is not a JSON object"}
	}
	return a
}

// consent is the user's word on running hooks and linters where the jail cannot hold them.
type consent struct {
	asked sync.Once
	given bool
}

func (h *Hooks) checkConsent(ctx context.Context) error {
	a, c := h.app.Top(), &h.consent
	if !a.Sandbox.NeedsConsent() {
		return nil
	}
	c.asked.Do(func() {
		reply, _ := a.Ask(ctx, app.Question{
			Title:   "Run hooks and linters? This host cannot confine what they write.",
			Choices: app.YesOrNo("yes, in this run", "no"),
		})
		c.given = reply.Name == "y"
	})
	if !c.given {
		return errors.New("this host cannot confine what a command writes (see nullray --doctor)")
	}
	return nil
}
