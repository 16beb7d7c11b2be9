// Package upgrade tests that what an earlier nullray stored still opens. The script record makes its fixture.
package upgrade

import (
	"io"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"slices"
	"testing"

	"nullray/tests/scripted"
	"nullray/tests/setups"
	"nullray/tests/terminal"
)

// State is filed under its workspace's path, so nullray must see the same one wherever the test's folder is.
const (
	home      = "/home/user"
	workspace = home + "/project"
	fixture   = "testdata/6b84e91.tar.gz"
)

var tools setups.Tools

func TestMain(m *testing.M) { tools.Main(m) }

// user has a home, a model, and a proxy of their own that answers for every host.
type user struct {
	*setups.Host
	model *scripted.Server
}

func newUser(t *testing.T, setup setups.Setup) user {
	u := user{tools.New(t, setup), scripted.New(t)}
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { _, _ = io.WriteString(w, "fetched "+r.Host) }))
	t.Cleanup(proxy.Close)
	u.Show("home", "/home")
	u.Set(u.model.Env(scripted.Chat)...)
	u.Set("HOME="+home, "NULLRAY_WORKSPACE="+workspace, "HTTP_PROXY="+proxy.URL, "NULLRAY_EMBED_MODEL=small")
	return u
}

// sh runs a script in the workspace, outside the jail.
func (u user) sh(script string) string {
	u.T.Helper()
	return u.Do("cd " + workspace + "\n" + script)
}

func (u user) tar(args ...string) {
	u.T.Helper()
	if out, status := setups.Run(u.T, exec.Command("tar", append([]string{"-C", u.Path("home")}, args...)...)); status != 0 {
		u.T.Fatal(out)
	}
}

// run gives the output of a nullray that must succeed.
func (u user) run(args ...string) string {
	u.T.Helper()
	out, status := setups.Run(u.T, u.Command(args...))
	if status != 0 {
		u.T.Fatalf("nullray %q: status %d\n%s", args, status, out)
	}
	return out
}

// print runs a headless turn in which the model makes these replies and then stops. It gives the last request.
func (u user) print(replies []scripted.Reply, args ...string) *scripted.Request {
	u.T.Helper()
	u.model.Queue(append(replies, scripted.Say("Finished."))...)
	u.run(slices.Concat([]string{"--print", "--mode", "edit", "--perms", "allow"}, args)...)
	return u.lastRequest()
}

// result is what the model is told of one call in a headless run.
func (u user) result(call scripted.Reply, args ...string) string {
	u.T.Helper()
	return u.print([]scripted.Reply{call}, append(args, "go")...).News()
}

func (u user) lastRequest() *scripted.Request {
	requests := u.model.Requests()
	return requests[len(requests)-1]
}

// repl is a user at a terminal.
type repl struct {
	user
	*terminal.Terminal
}

func (u user) open(args ...string) repl {
	r := repl{u, terminal.Start(u.T, u.Command(args...))}
	r.Idle()
	return r
}

func (r repl) turn(prompt string, replies ...scripted.Reply) {
	r.T.Helper()
	r.model.Queue(append(replies, scripted.Say("Finished."))...)
	r.Complete(prompt, "Finished.")
}

func (r repl) quit() {
	r.T.Helper()
	r.Line("/quit")
	if r.Wait() != 0 {
		r.T.Fatal(r.Text())
	}
}

// listing is a script that describes the workspace's files: kind, mode, target and content.
const listing = `find . -mindepth 1 \( -name .git -o -name .nullray \) -prune -o -printf '%p %y %m %l\n' -type f -exec cksum {} + | sort`

func query(text string) scripted.Reply { return scripted.Use("rag_query", `{"query": "`+text+`"}`) }
