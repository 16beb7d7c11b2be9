package promises

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"nullray/sandbox"
	"nullray/tests/harness"
	"nullray/tests/setups"
)

func TestW12ALiveServerDoesNotLookDead(t *testing.T) {
	t.Parallel()
	in(t, rootAndUser, func(t *testing.T, h *host) {
		started := h.Outside("mkdir run; echo $$ > run/server.pid; echo $$ > ../unnamed; exec sleep 600")
		if err := started.Start(); err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _, _ = started.Process.Kill(), started.Wait() })
		harness.Eventually(t, "the server has started", func() bool { return strings.HasSuffix(h.Read("unnamed"), "\n") })
		_, visits := serve(t, "unix", h.Path("project/run/socket"))
		h.Must(`kill -0 $(cat run/server.pid) && echo alive; kill $(cat run/server.pid) || kill -0 `+fmt.Sprint(os.Getpid())+` || echo refused
			sleep 0 & wait; kill -0 $! 2> /dev/null || echo own one ended
			`+python("print('connect:', os.strerror(socket.socket(socket.AF_UNIX).connect_ex('run/socket')))"),
			"alive", "refused\n", "own one ended", "!No such process", "!connect: Success", "!connect: No such")
		out, _ := h.Try("kill $(cat run/server.pid)")
		setups.Contains(t, out, "runs outside the jail")
		if visits.Load() > 0 {
			t.Error("the socket was reached")
		}
		h.Do("kill -0 $(cat run/server.pid)")
	})
}

func TestW12PostgreSQLKeepsItsData(t *testing.T) {
	t.Parallel()
	found, _ := filepath.Glob("/usr/lib/postgresql/*/bin/pg_ctl")
	if len(found) == 0 {
		t.Skip("PostgreSQL is not installed; TestW12ALiveServerDoesNotLookDead covers its check")
	}
	in(t, []setups.Setup{setups.UserNamespaces}, func(t *testing.T, h *host) {
		control := found[0] + ` -D data -w -o "-h '' -k $PWD" `
		h.Do(filepath.Dir(found[0]) + "/initdb --no-sync --locale=C -D data; " + control + "-l ../log start")
		defer h.Do(control + "-m immediate stop")
		before := h.Read("project/data/postmaster.pid")
		out, status := h.Try(control + "status; " + control + "start")
		setups.Contains(t, out, "server is running", `lock file "postmaster.pid" already exists`)
		if status == 0 || h.Read("project/data/postmaster.pid") != before {
			t.Errorf("a second server took the data:\n%s", out)
		}
	})
}

func TestW12GitCleanSparesWhatIsIgnoredFromOutside(t *testing.T) {
	t.Parallel()
	in(t, setups.Both, func(t *testing.T, h *host) {
		h.Do(repository + `mkdir ~/dotfiles; echo '*.local' | tee ~/dotfiles/gitignore > ~/rules; ln -s dotfiles/gitignore ~/.gitignore
			echo '*.txt eol=crlf' > ~/work.gitattributes; git config core.attributesFile ../work.gitattributes
			git config core.excludesFile '~/.gitignore'; touch notes.local junk`)
		h.Must("git clean -fd; git check-attr eol a.txt", "Removing junk", "crlf", "!notes.local", "!nullray:")
		// A config may be a stranger's, so it opens no file of another name.
		h.Do("git config core.excludesFile '~/rules'")
		out, _ := h.Try("cat ~/rules; git clean -fd")
		setups.Contains(t, out, h.Path("rules"), "NULLRAY_SANDBOX_EXTRA_RO", "!*.local")
		h.Do("test -f notes.local")
	})
}

func TestW12GitStopsAtIgnoreRulesInTheHostsTmp(t *testing.T) {
	t.Parallel()
	in(t, setups.Both, func(t *testing.T, h *host) {
		rules := strings.TrimSpace(h.Do("mktemp /tmp/rules.XXXXXX"))
		defer h.Do("rm " + rules)
		h.Do(repository + "echo '*.local' > " + rules + "; touch notes.local")
		for _, naming := range []string{"git config core.excludesFile " + rules, "git config --unset core.excludesFile; ln -sf " + rules + " .git/info/exclude"} {
			h.Do(naming)
			out, _ := h.Try("git clean -fd")
			setups.Contains(t, out, "as an exclude file", rules, "NULLRAY_SANDBOX_EXTRA_RO", "!Removing")
		}
	})
}

func TestW1SettingsThatARepositoryIncludesFromOutside(t *testing.T) {
	t.Parallel()
	in(t, setups.Both, func(_ *testing.T, h *host) {
		h.Write(h.Path("work.cfg"), "[user]\nemail = work@example.com\n[core]\nexcludesFile = ~/work.gitignore\n[filter \"crypt\"]\nclean = seal "+canary+"\n")
		h.Do(repository + `echo '*.local' > ~/work.gitignore; touch notes.local junk; git config include.path ~/work.cfg
			git config --global push.autoSetupRemote true`)
		h.Must(`git clean -fd; git config user.email; git config -l; echo 'plain filter=crypt' > .gitattributes; echo text > plain; git add plain || echo refused`,
			"Removing junk\nwork@example.com\n", "push.autosetupremote=true", "refused", "!notes.local", "!"+canary)
	})
}

func TestCallsThatNoPromiseForbids(t *testing.T) {
	t.Parallel()
	in(t, rootAndUser, func(_ *testing.T, h *host) {
		want := []string{"named worker", "limited 64", "queue True"}
		if h.Setup.Method != sandbox.Namespaces {
			want = want[:2]
		}
		mustInPython(h, `
import ctypes, os, resource, threading
libc, done = ctypes.CDLL(None), threading.Event()
other = threading.Thread(target=done.wait, daemon=True); other.start()
assert libc.pthread_setname_np(ctypes.c_ulong(other.ident), b"worker") == 0
print("named", open(f"/proc/self/task/{other.native_id}/comm").read())
resource.prlimit(os.getpid(), resource.RLIMIT_NOFILE, (64, 64))
print("limited", resource.getrlimit(resource.RLIMIT_NOFILE)[0])
queue = libc.mq_open(b"/own", os.O_CREAT | os.O_RDWR, 0o600, None)
print("queue", queue >= 0 and libc.mq_send(queue, b"a", 1, 0) == 0)
for path in "/proc/self/task/1/comm", "/proc/self/oom_score_adj":
    assert libc.open(path.encode(), os.O_RDWR) < 0, path`, want...)
	})
}

func TestW11OnlyTheJailsFailuresGetANote(t *testing.T) {
	t.Parallel()
	in(t, setups.Both, func(t *testing.T, h *host) {
		h.Do("mkdir ~/.ssh; touch ~/.ssh/id_rsa ~/.bashrc ~/private plain.sh")
		h.Set("DATABASE_URL=postgres://db", "DEBUG=1")
		address, _ := serve(t, "tcp", "127.0.0.1:0")
		free, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil || free.Close() != nil {
			t.Fatal(err)
		}
		connect := func(to net.Addr) string {
			return "(: < /dev/tcp/" + strings.Replace(to.String(), ":", "/", 1) + ") 2> /dev/null"
		}
		for script, want := range map[string][]string{
			`set -u; . <(printf 'echo \x24DATABASE_URL')`: {"NULLRAY_SANDBOX_ENV=DATABASE_URL"},
			`test -n "$DATABASE_URL"`:                     {"NULLRAY_SANDBOX_ENV=DATABASE_URL"},
			connect(address):                              {"NULLRAY_SANDBOX_HOSTS=localhost:" + fmt.Sprint(address.(*net.TCPAddr).Port)},
			"cat ~/private":                               {"NULLRAY_SANDBOX_EXTRA_RO"},
			"cat " + h.Path(".ssh/id_rsa"):                {"credentials", "!NULLRAY_SANDBOX_EXTRA"},
			"echo >> " + h.Path(".bashrc"):                {"nullray: ", "!NULLRAY_SANDBOX_EXTRA_RW"},
			"cat " + h.Path("missing") + " ~/missing /var/missing; ./plain.sh; " + connect(free.Addr()) +
				"; echo DEBUG: permission denied for /admin; false": {"!nullray: "},
		} {
			out, _ := h.Try(script)
			setups.Contains(t, out, want...)
		}
	})
}

func TestADeviceCanBeGranted(t *testing.T) {
	t.Parallel()
	in(t, []setups.Setup{setups.RootNamespaces, setups.RootDocker}, func(t *testing.T, h *host) {
		h.Do("mknod ~/zero c 1 5")
		device := h.Path("zero")
		out, _ := h.Try(": <> " + device)
		setups.Contains(t, out, "NULLRAY_SANDBOX_EXTRA_RW opens a device")
		h.Set("NULLRAY_SANDBOX_EXTRA_RW=" + device)
		h.Must(": <> " + device + "; if chmod 0 " + device + "; then false; fi")
	})
}
