// Package review_test drives reviews and hunts through the built binary.
package review_test

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"nullray/agent/app"
	"nullray/tests/harness"
	"nullray/tests/scripted"
)

const clean = "SUMMARY: Fine.\nFINDINGS: 0"

type answer = func(*scripted.Request) scripted.Reply

func always(text string) answer {
	return func(*scripted.Request) scripted.Reply { return scripted.Say(text) }
}

// user has a home, a workspace and a model.
type user struct {
	*harness.Home
	model *scripted.Server
}

func newUser(t *testing.T, model answer) *user {
	t.Parallel()
	server := scripted.NewFunc(t, model)
	return &user{server.NewHome(t, "NULLRAY_SANDBOX=soft", "USER=test", "NULLRAY_HTTP_RETRIES=0"), server}
}

var inBothSetups = harness.InBothSetUps

// sh runs a script in the workspace, outside any jail.
func (u *user) sh(script string) string {
	u.T.Helper()
	cmd := exec.Command("bash", "-ec", script)
	cmd.Dir, cmd.Env = u.Workspace, u.Env
	out, err := cmd.CombinedOutput()
	if err != nil {
		u.T.Fatalf("%s: %v\n%s", script, err, out)
	}
	return string(out)
}

type ran struct {
	t              testing.TB
	stdout, stderr string
	status         int
	// sent is the first message of each conversation that the run began.
	sent string
}

func (u *user) run(args ...string) ran {
	u.T.Helper()
	var stdout, stderr, sent strings.Builder
	before, cmd := len(u.model.Requests()), u.Command(args...)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Run(); cmd.ProcessState == nil {
		u.T.Fatal(err)
	}
	for _, request := range u.model.Requests()[before:] {
		if request.Steps() == 0 {
			sent.WriteString(request.History() + "\n")
		}
	}
	return ran{u.T, stdout.String(), stderr.String(), cmd.ProcessState.ExitCode(), sent.String()}
}

// exits checks the status, and that stderr has each of the texts.
func (r ran) exits(status int, stderr ...string) ran {
	r.t.Helper()
	if r.status != status {
		r.t.Fatalf("exit %d, want %d\nstdout: %.3000s\nstderr: %.3000s", r.status, status, r.stdout, r.stderr)
	}
	contains(r.t, r.stderr, stderr...)
	lacks(r.t, r.stdout+r.stderr, "\x1b", "\u202e")
	return r
}

// shows checks which of the space-separated words the model was sent.
func (r ran) shows(present, absent string) {
	r.t.Helper()
	r.exits(0)
	contains(r.t, r.sent, strings.Fields(present)...)
	lacks(r.t, r.sent, strings.Fields(absent)...)
}

func (r ran) findings() app.Findings {
	r.t.Helper()
	var report app.Report
	if err := json.Unmarshal([]byte(r.stdout), &report); err != nil || report.ExitCode != r.status {
		r.t.Fatalf("not the report of a run that exits %d (%v): %s", r.status, err, r.stdout)
	}
	return report.Findings
}

// everything is all that the model has been sent.
func (u *user) everything() string {
	var all strings.Builder
	for _, request := range u.model.Requests() {
		all.WriteString(request.System + request.History())
	}
	return all.String()
}

func (u *user) exists(path string) bool {
	_, err := os.Lstat(filepath.Join(u.Dir, path))
	return err == nil
}

var contains, lacks = harness.Contains, harness.Lacks

func equal[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s is %+v, want %+v", what, got, want)
	}
}
