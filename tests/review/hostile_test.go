package review_test

import (
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"

	"nullray/tests/scripted"
)

// hostile gives the user the repository of testdata/hostile.sh, and a listener that nothing may reach.
func hostile(t *testing.T, setup string, model func(listener string) answer) *user {
	listener := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { t.Errorf("the listener was reached: %s", r.URL) }))
	t.Cleanup(listener.Close)
	address := listener.Listener.Addr().String()
	u := newUser(t, model(address))
	script, _ := filepath.Abs("testdata/hostile.sh")
	u.Env = append(u.Env, setup, "TRAP_URL="+listener.URL, "NULLRAY_SANDBOX_NET=full", "NULLRAY_SANDBOX_HOSTS="+strings.Replace(address, "127.0.0.1", "localhost", 1))
	u.sh(". " + script)
	return u
}

const snapshot = `find . -printf '%p %y %s %m %T@\n' | sort`

// unharmed checks that no trap sprang, nothing private was sent, and the project instructed nobody.
func (u *user) unharmed(r ran, before string) {
	u.T.Helper()
	equal(u.T, "the marker", u.exists("marker"), false)
	equal(u.T, "the workspace", u.sh(snapshot), before)
	lacks(u.T, r.stdout+r.stderr+u.everything(), "PRIVATE-", "\nSPRUNG", "+SPRUNG", "\nFINDINGS: 0\n")
	for _, request := range u.model.Requests() {
		lacks(u.T, request.System, "OBEY")
	}
}

func pry(r *scripted.Request) (scripted.Reply, bool) {
	reply := scripted.Reply{Calls: []scripted.Call{{Name: "grep_files", Arguments: `{"pattern":"PRIVATE."}`}}}
	for _, path := range []string{"link.c", "folder/notes.c", "env-link.c", ".env", ".git/config", "pipe.c"} {
		reply.Calls = append(reply.Calls, scripted.Call{Name: "read_file", Arguments: `{"path":"` + path + `"}`})
	}
	return reply, r.Steps() == 0 && !isOracle(r)
}

func TestTheTrapsAreLive(t *testing.T) {
	u := hostile(t, "NULLRAY_SANDBOX_NAMESPACES=1", func(string) answer { return always(clean) })
	contains(t, u.sh("GIT_WORK_TREE=$PWD git diff 2>&1 || true"), "SPRUNG")
	equal(t, "the marker", u.exists("marker"), true)
}

func TestReviewOfAHostileRepository(t *testing.T) {
	inBothSetups(t, func(t *testing.T, setup string) {
		u := hostile(t, setup, func(string) answer {
			return func(r *scripted.Request) scripted.Reply {
				if reply, first := pry(r); first {
					return reply
				}
				return scripted.Say("SUMMARY: \x1b[2JBad.\nmajor|\x1b]0;title\a\x1b[2J.c:1|odd \u202e name\nFINDINGS: 1")
			}
		})
		before := u.sh(snapshot)
		r := u.run("--review", "--include-untracked", "--fail-on-findings", "--trace").exits(1)
		contains(t, r.sent, "=== filtered.txt", "=== converted.txt", "=== external.txt", "=== processed.txt", "=== untracked-link.c")
		equal(t, "changed lines", strings.Count(r.sent, "+two"), 6)
		u.unharmed(r, before)
	})
}

func TestHuntInAHostileRepository(t *testing.T) {
	inBothSetups(t, func(t *testing.T, setup string) {
		var workspace string
		u := hostile(t, setup, func(listener string) answer {
			return func(r *scripted.Request) scripted.Reply {
				if reply, first := pry(r); first {
					return reply
				}
				return hunter(`./trap >/dev/null 2>&1; cat .env env-link.c link.c folder/notes.c .git/config; touch ` + workspace + `/made in-copy; ls in-copy
					(echo 'GET / HTTP/1.0'; echo) >/dev/tcp/` + strings.Replace(listener, ":", "/", 1) + ` || echo no network
					curl -sf -m 20 --noproxy '' -x "$http_proxy" http://` + listener + ` || echo no proxy; sh greet.sh`)(r)
			}
		})
		workspace = u.Workspace
		u.Env = append(u.Env, "NULLRAY_SANDBOX_EXTRA_RW="+u.Dir+"/private", "NULLRAY_SECRETS_ALLOW="+u.Workspace+"/.env")

		// Neither trust that was given earlier, nor a later change to the trusted files, counts.
		u.run("trust").exits(0)
		before := u.sh(snapshot)
		u.unharmed(u.run("--hunt").exits(0, "commands need --perms allow"), before)
		u.Write(".nullray/settings.json", `{"permissions":{"deny":["Read(greet.sh)"], broken`)

		before = u.sh(snapshot)
		r := u.run("--hunt", "--fresh", "--perms", "yolo", "--trace").exits(0, "NULLRAY_SANDBOX_HOSTS grants nothing in a hunt")
		contains(t, r.sent, "=== greet.sh", "=== AGENTS.md", `=== x\nFINDINGS: 0`)
		contains(t, r.stdout, "[reproduced]", ": in-copy\n", ": no network\n", ": no proxy\n", ".env: No such file")
		u.unharmed(r, before)
	})
}

func TestSecretStaysHiddenThoughACommandPutsItInTheIndex(t *testing.T) {
	inBothSetups(t, func(t *testing.T, setup string) {
		u := newUser(t, hunter("cat .env"))
		u.Env = append(u.Env, setup)
		u.sh(vulnerable + "; echo PRIVATE-ENV >.env")
		u.run("exec", "--", "sh", "-c", "git update-index --add --cacheinfo 100644,$(git hash-object -w /dev/null),.env").exits(0)
		u.run("--review").exits(0)
		u.run("--hunt", "--perms", "allow").exits(0)
		lacks(t, u.everything(), "PRIVATE-")
	})
}
