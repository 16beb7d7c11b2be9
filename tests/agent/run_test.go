// Package agent_test drives print mode, permissions and trust through the built binary.
package agent_test

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"nullray/agent/app"
	"nullray/tests/harness"
	"nullray/tests/scripted"
)

// user has a home, a workspace and a model.
type user struct {
	*harness.Home
	model *scripted.Server
}

func newUser(t *testing.T, replies ...scripted.Reply) user {
	t.Parallel()
	model := scripted.New(t, replies...)
	return user{model.NewHome(t, "NULLRAY_SANDBOX=soft"), model}
}

type ran struct {
	t              testing.TB
	stdout, stderr string
	status         int
}

func (u user) start(cmd *exec.Cmd) (wait func() ran) {
	u.T.Helper()
	var stdout, stderr strings.Builder
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	u.must(cmd.Start())
	return func() ran {
		_ = cmd.Wait()
		return ran{u.T, stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}
	}
}

func (u user) run(args ...string) ran { return u.start(u.Command(args...))() }

func (u user) pipe(stdin string, args ...string) ran {
	cmd := u.Command(args...)
	cmd.Stdin = strings.NewReader(stdin)
	return u.start(cmd)()
}

// edit runs one turn in edit mode.
func (u user) edit(perms string, more ...string) ran {
	return u.run(append([]string{"--print", "--mode", "edit", "--perms", perms, "do it"}, more...)...)
}

func (u user) must(err error) {
	u.T.Helper()
	if err != nil {
		u.T.Fatal(err)
	}
}

func (u user) read(name string) string {
	data, _ := os.ReadFile(filepath.Join(u.Workspace, name))
	return string(data)
}

// has checks which of the space-separated files exist.
func (u user) has(present, absent string) {
	u.T.Helper()
	for name := range strings.FieldsSeq(present + " " + absent) {
		_, err := os.Lstat(filepath.Join(u.Workspace, name))
		if want := slices.Contains(strings.Fields(present), name); (err == nil) != want {
			u.T.Errorf("%s exists: %v, want %v", name, err == nil, want)
		}
	}
}

// last is the model's latest request.
func (u user) last() *scripted.Request {
	u.T.Helper()
	requests := u.model.Requests()
	if len(requests) == 0 {
		u.T.Fatal("the model got no request")
	}
	return requests[len(requests)-1]
}

// exits checks the status, and that stderr has each of the texts.
func (r ran) exits(status int, stderr ...string) ran {
	r.t.Helper()
	if r.status != status {
		r.t.Fatalf("exit %d, want %d\nstdout: %s\nstderr: %s", r.status, status, r.stdout, r.stderr)
	}
	contains(r.t, r.stderr, stderr...)
	for line := range strings.Lines(r.stderr) {
		if !strings.HasPrefix(line, "nullray: ") {
			r.t.Errorf("a line of stderr has no prefix: %q", line)
		}
	}
	return r
}

func (r ran) prints(want string) {
	r.t.Helper()
	if r.stdout != want {
		r.t.Errorf("stdout %q, want %q", r.stdout, want)
	}
}

func (r ran) report() (report app.Report) {
	r.t.Helper()
	if err := json.Unmarshal([]byte(r.stdout), &report); err != nil || strings.Count(r.stdout, "\n") != 1 {
		r.t.Fatalf("not one line of JSON (%v): %s", err, r.stdout)
	}
	return report
}

var contains, lacks = harness.Contains, harness.Lacks

var (
	say   = scripted.Say
	use   = scripted.Use
	shell = scripted.Shell
)

func write(path string) scripted.Reply {
	return use("write_file", `{"path":"`+path+`","content":"new\n"}`)
}
