package access

import (
	"os"
	"strings"
	"testing"

	"nullray/tests/harness"
	"nullray/tests/scripted"
)

func TestTheAskpassHelperTakesNoCodeFromTheJail(t *testing.T) {
	inBothSetUps(t, func(t *testing.T, s *site) {
		harness.Need(t, "python3")
		m := newMachine(t, s)
		m.useTickets()
		marker := m.Dir + "/ran-outside"
		// The last two ways in are named by no variable: the helper's own search path, and a file that it sources.
		m.helperDoes(`bash -c 'cat </dev/null; . ` + m.Workspace + `/rc' 2>/dev/null
python3 -c 'import sys; sys.path.append("` + m.Workspace + `/lib"); import extra' 2>/dev/null
echo "$PASSWORD"`)
		m.set("PASSWORD="+password, "PYTHONPATH="+m.Workspace+"/lib:/usr/share", "BASH_ENV="+m.Workspace+"/env.sh", "PATH="+m.Workspace+"/bin:/usr/sbin:/usr/bin:/bin")
		m.issue("--", "id", "-u")
		news := m.headless(scripted.Shell(`mkdir lib bin
			echo 'open("`+marker+`", "a").write(__name__)' | tee lib/sitecustomize.py >lib/extra.py
			echo 'echo shell >>`+marker+`' | tee env.sh rc >bin/cat; chmod +x bin/cat; echo planted`), scripted.Shell("sudo id -u"))
		expect(t, news[0], "planted")
		expect(t, news[1], "0\n[ran outside")
		if ran := m.read(marker); ran != "" {
			t.Errorf("ran outside the jail: %s", ran)
		}
		m.output(m.program(m.path("askpass")))
		expect(t, m.read(marker), "sitecustomize", "extra", "shell") // so the test can fail
	})
}

func TestNoGrantOpensTheAskpassHelper(t *testing.T) {
	inBothSetUps(t, func(t *testing.T, s *site) {
		s.Write(s.Dir+"/tools/askpass", "#!"+s.Dir+"/tools/shell\n")
		s.Write(s.Dir+"/tools/shell", "")
		s.set("SUDO_ASKPASS="+s.Dir+"/tools/askpass", "NULLRAY_SANDBOX_EXTRA_RW=~/tools")
		s.shell("cd " + s.Dir + "/tools; for name in askpass shell other; do echo changed >>$name; done")
		expect(t, s.read(s.Dir+"/tools/askpass")+s.read(s.Dir+"/tools/shell"), "!changed")
		expect(t, s.read(s.Dir+"/tools/other"), "changed")
	})
}

func TestATicketFallsWithALaterGrant(t *testing.T) {
	inBothSetUps(t, func(t *testing.T, s *site) {
		harness.Need(t, "make")
		m := newMachine(t, s)
		m.useTickets()
		ops := m.Dir + "/ops"
		sudo := scripted.Shell("sudo make -sC " + ops)
		issue := func() {
			m.output(m.program("sh", "-c", `mkdir -p "$0"; printf 'all:\n\techo reviewed\n' >"$0/Makefile"`, ops))
			m.issue("--uses", "9", "--", "make", "-sC", ops)
			expect(t, m.headless(sudo)[0], "reviewed\n[ran outside")
		}
		edit := "printf 'all:\\n\\techo edited\\n' >" + ops + "/Makefile"
		expectRevoked := func(news string) {
			t.Helper()
			expect(t, news, "is revoked", ops, "!ran outside")
			expect(t, m.read(ops+"/Makefile"), "edited")
			expect(t, m.run("ticket", "list"), "no tickets")
		}

		issue()
		m.run("exec", "--workspace", ops, "--", "sh", "-c", edit)
		expectRevoked(m.headless(sudo)[0])

		issue()
		repl := m.repl()
		repl.confirm("/grant rw "+ops+"/Makefile", "Done.")
		repl.shell(edit)
		expectRevoked(m.headless(sudo)[0]) // while that run goes on
		repl.quit()

		issue()
		m.set("NULLRAY_SANDBOX_EXTRA_RW=" + ops)
		expectRevoked(m.headless(scripted.Shell(edit), sudo)[1])
		out, _ := m.nullray("ticket", "issue", "--", "make", "-C", ops).CombinedOutput()
		expect(t, string(out), "no ticket can name it")
		if left, _ := os.ReadDir(m.Dir + "/.local/state/nullray/writable"); len(left) > 0 || strings.Contains(m.run("ticket", "list"), "make") {
			t.Errorf("left behind: %v", left)
		}
	})
}
