package hooks

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/bmatcuk/doublestar/v4"

	"nullray/agent"
	"nullray/agent/internal/shorten"
	"nullray/jail/audit"
	"nullray/jail/cell"
	"nullray/profiles/userfile/strictjson"
	"nullray/sandbox/excerpt"
)

const lintTimeout = time.Minute

type rule struct {
	Glob, Cmd string
	file      string
}

func parseRules(name, text string) ([]rule, error) {
	file, err := strictjson.Decode[struct{ Rules []rule }](name, text)
	if err != nil {
		return nil, err
	}
	for i, r := range file.Rules {
		file.Rules[i] = rule{strings.TrimSpace(r.Glob), r.Cmd, name}
		switch {
		case file.Rules[i].Glob == "":
			return nil, strictjson.LineError(name, text, r.Cmd, errors.New(`a rule needs a "glob"`))
		case strings.TrimSpace(r.Cmd) == "":
			return nil, strictjson.LineError(name, text, r.Glob, errors.New(`a rule needs a "cmd"`))
		case !doublestar.ValidatePattern(r.Glob):
			return nil, strictjson.LineError(name, text, r.Glob, fmt.Errorf("%q is not a glob; close its brackets", r.Glob))
		}
	}
	return file.Rules, nil
}

// covers matches a glob with no slash against the file's name, in any folder.
func (r rule) covers(path string) bool {
	if !strings.Contains(r.Glob, "/") {
		path = filepath.Base(path)
	}
	return doublestar.MatchUnvalidated(strings.TrimPrefix(r.Glob, "./"), path)
}

// argv passes the path as a parameter, so the shell never reads it as code. {path}
// becomes a reference to it, in the form that suits the quotes around it.
func (r rule) argv(path string) []string {
	var script strings.Builder
	var quote byte
	for i := 0; i < len(r.Cmd); i++ {
		c := r.Cmd[i]
		switch {
		case strings.HasPrefix(r.Cmd[i:], "{path}"):
			script.WriteString(map[byte]string{0: `"${1}"`, '"': `${1}`, '\'': `'"${1}"'`}[quote])
			i += len("{path}") - 1
			continue
		case c == '\\' && quote != '\'' && i+1 < len(r.Cmd):
			script.WriteByte(c)
			i++
		case c == quote:
			quote = 0
		case quote == 0 && (c == '"' || c == '\''):
			quote = c
		}
		script.WriteByte(r.Cmd[i])
	}
	if strings.IndexAny(path, "-+@") == 0 {
		path = "./" + path // or it would be an option
	}
	return []string{"bash", "-c", "--", script.String(), "lint", path}
}

// Lint checks each file that a call has edited, and adds the findings to its result.
func (h *Hooks) Lint(ctx context.Context, call agent.Call, result agent.Result) agent.Result {
	user, project := h.rules.rows()
	if result.Failed || len(user)+len(project) == 0 {
		return result
	}
	if action, _ := call.Action(); action.Family == agent.Edit {
		for _, path := range action.Paths {
			result.Text += h.lint(ctx, slices.Concat(project, user), path)
		}
		result.Text = shorten.Output(result.Text)
	}
	return result
}

// lint runs the first rule that covers the path. A clean file gives no text.
func (h *Hooks) lint(ctx context.Context, rules []rule, path string) string {
	a := h.app
	if relative, err := filepath.Rel(a.Workspace, path); err == nil && filepath.IsLocal(relative) {
		path = relative
	}
	path = filepath.Clean(path)
	at := slices.IndexFunc(rules, func(r rule) bool { return r.covers(path) })
	if _, err := a.Root.Lstat(path); at < 0 || errors.Is(err, fs.ErrNotExist) {
		return "" // a patch may have removed it
	}
	var output excerpt.Writer
	var result cell.Result
	err := h.checkConsent(ctx)
	if err == nil {
		a.Audit.Record(audit.Event{Kind: audit.Command, Outcome: audit.Allowed, Subject: rules[at].Cmd, By: "lint", Detail: path})
		result, err = a.Cell().Capture(ctx, cell.Command{Argv: rules[at].argv(path), Timeout: lintTimeout}, nil, &output, &output)
	}
	findings := strings.TrimSpace(output.Take() + "\n" + strings.Join(result.Notes, "\n"))
	switch {
	case err != nil:
		return fmt.Sprintf("\n[lint of %s did not run: %v]", path, err)
	case result.Status != 0:
		return fmt.Sprintf("\n[lint of %s, exit status %d; the edit was made]\n%s", path, result.Status, findings)
	case findings != "":
		return fmt.Sprintf("\n[lint of %s]\n%s", path, findings)
	}
	return ""
}
