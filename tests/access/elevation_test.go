package access

import (
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"nullray/tests/harness"
	"nullray/tests/scripted"
	"nullray/tests/terminal"
)

func withSudoAndDoas(t *testing.T, test func(t *testing.T, m machine, tool string)) {
	t.Parallel()
	for _, tool := range []string{"sudo", "doas"} {
		t.Run(tool, func(t *testing.T) { test(t, newMachine(t, newSite(t)), tool) })
	}
}

func TestATicketRunsItsCommandAndNothingElse(t *testing.T) {
	inBothSetUps(t, func(t *testing.T, s *site) {
		m := newMachine(t, s)
		m.useTickets()
		m.issue("--uses", "3", "--", "id", "-u")
		news := m.headless(
			scripted.Shell("sudo id -un"),
			scripted.Shell("sudo id -u && true"),
			scripted.Use("run_elevated", `{"argv": ["id", "-u"], "cwd": ".", "reason": "r"}`),
			scripted.Use("run_elevated", `{"argv": ["id", "-u"], "reason": "to see"}`),
			scripted.Shell("doas id -u"),
			scripted.Shell("pkexec /usr/bin/id -u"),
			scripted.Shell("sudo id -u"),
		)
		expect(t, news[0], "not run: no ticket", "nullray ticket issue -- /usr/bin/id -un")
		expect(t, news[1], "run_elevated", "!outside the jail, in")
		expect(t, news[2], "not run: no ticket")
		for _, text := range news[3:6] {
			expect(t, text, "0\n[ran outside the jail, in /; exit 0]")
		}
		expect(t, news[6], "not run: no ticket")
		expect(t, m.run("log"), "elevation allowed  /usr/bin/id -u  [ticket ", "to see", "elevation finished", "elevation denied   sudo id -un")
		m.expectNoPasswordInFiles()
	})
}

func TestWhatAnElevatedCommandGets(t *testing.T) {
	withSudoAndDoas(t, func(t *testing.T, m machine, tool string) {
		m.useTickets()
		m.set("LEAKED=value", "DISPLAY=leaked")
		m.Write(m.path("probe.sh"), `echo "$(id -un) in $PWD with [$1] and stdin [$(cat)]"; env; cat /proc/$PPID/cmdline; printf 'Password: ' >/dev/tty; read typed </dev/tty; echo "typed $typed"; exit 7`)
		m.issue("--", "sudo", "-u", "daemon", "sh", m.path("probe.sh"), "$(id); *")
		news := m.headless(scripted.Shell(tool + " -u daemon sh " + m.path("probe.sh") + " '$(id); *'"))
		expect(t, news[0], "daemon in / with [$(id); *] and stdin []", "nobody can answer", "exit 7", "!LEAKED", "!leaked", "!"+password, "!"+scripted.Key)
	})
}

func TestWrongPasswordsLockElevation(t *testing.T) {
	withSudoAndDoas(t, func(t *testing.T, m machine, tool string) {
		m.useTickets()
		m.issue("--", "touch", m.path("marker"))
		touch := scripted.Shell(tool + " touch " + m.path("marker"))
		m.helperDoes("exit 1")
		for _, text := range m.headless(touch, touch) {
			expect(t, text, "cancelled")
		}
		m.helperDoes("echo wrong")
		news := m.headless(touch, touch)
		expect(t, news[0], "the password was wrong", "!is locked")
		expect(t, news[1], "is locked until")
		m.helperDoes("echo '" + password + "'")
		if expect(t, m.headless(touch)[0], "is locked until"); m.exists("marker") {
			t.Error("the command ran")
		}
		expect(t, m.run("ticket", "list"), "uses left: 1")
	})
}

func TestAHeadlessRunWithoutAHelper(t *testing.T) {
	m := newMachine(t, newSite(t))
	m.issue("--uses", "9", "--", "id", "-u")
	expect(t, m.headless(scripted.Shell("sudo id -u"))[0], "set NULLRAY_ASKPASS, or run sudo -v first")

	cmd := m.program(append([]string{"sh", "-c", `sudo -p secret: -v && "$@"`, "sh", m.binary}, printArgs...)...)
	model := m.withModel(cmd, scripted.Shell("sudo id -u"))
	term := terminal.Start(t, cmd)
	term.Expect("secret:")
	term.Line(password)
	term.Wait()
	expect(t, told(model)[0], "0\n[ran outside")

	m.Write(m.path("etc/sudoers"), "Defaults !syslog\ntester ALL=(ALL) ALL\ntester ALL=NOPASSWD: /usr/bin/id\n")
	expect(t, m.headless(scripted.Shell("sudo id -u"))[0], "0\n[ran outside")
}

func TestACommandEndsWithTheRun(t *testing.T) {
	m := newMachine(t, newSite(t))
	m.Write(m.path("wait.sh"), `echo $$ >"$0.new"; mv "$0.new" "$0.pid"; exec sleep 600`)
	m.issue("--uses", "2", "--", "sh", m.path("wait.sh"))
	// The first runs on a terminal of the broker's, the second in the user's session.
	for _, rules := range []string{"tester ALL=(ALL) ALL\n", "tester ALL=(ALL) NOPASSWD: ALL\n"} {
		m.Write(m.path("etc/sudoers"), "Defaults !syslog\n"+rules)
		m.useTickets()
		cmd := m.nullray(printArgs...)
		m.withModel(cmd, scripted.Shell("sudo sh "+m.path("wait.sh")))
		must(t, cmd.Start())
		harness.Eventually(t, "the command runs", func() bool { return m.exists("wait.sh.pid") })
		must(t, cmd.Process.Signal(os.Interrupt))
		_ = cmd.Wait()
		if pid := strings.TrimSpace(m.read(m.path("wait.sh.pid"))); strings.Contains(m.read("/proc/"+pid+"/cmdline"), "sleep") {
			t.Errorf("with %s the command still runs", rules)
		}
		must(t, os.Remove(m.path("wait.sh.pid")))
	}
	expect(t, m.run("log"), "elevation finished", "!still runs")
}

func TestAHelperThatTheJailCanWriteIsNotRun(t *testing.T) {
	m := newMachine(t, newSite(t))
	m.set("NULLRAY_ASKPASS=" + m.Workspace + "/askpass")
	m.issue("--", "id")
	news := m.headless(scripted.Shell("cp /bin/true askpass"), scripted.Shell("sudo id"))
	expect(t, news[1], "the jail can write the askpass helper")
}

func TestAnExpiredTicketRunsNothing(t *testing.T) {
	m := newMachine(t, newSite(t))
	m.useTickets()
	m.issue("--ttl", "200ms", "--", "id")
	harness.Eventually(t, "the ticket expires", func() bool { return m.run("ticket", "list") == "no tickets\n" })
	expect(t, m.headless(scripted.Shell("sudo id"))[0], "not run: no ticket")
}

func TestTwoRunsRaceForTheLastUse(t *testing.T) {
	m := newMachine(t, newSite(t))
	m.useTickets()
	m.issue("--", "id")
	gun, sudo := make(chan struct{}), scripted.Shell("sudo id")
	sudo.Hold = gun
	first, second := m.nullray(printArgs...), m.nullray(printArgs...)
	a, b := m.withModel(first, sudo), m.withModel(second, sudo)
	must(t, first.Start())
	must(t, second.Start())
	harness.Eventually(t, "both have asked", func() bool { return len(a.Requests()) > 0 && len(b.Requests()) > 0 })
	close(gun)
	must(t, first.Wait())
	must(t, second.Wait())
	if both := strings.Join(slices.Concat(told(a), told(b)), "\n"); strings.Count(both, "uid=0") != 1 || !strings.Contains(both, "no ticket") {
		t.Error(both)
	}
	expect(t, m.run("log", "--verify"), "intact")
}

func TestThePromptAndThePassword(t *testing.T) {
	withSudoAndDoas(t, func(t *testing.T, m machine, tool string) {
		repl, id := m.repl(), scripted.Shell(tool+" id -un")
		typePassword := func(keys string) {
			repl.await("your password, to run /usr/bin/id: ")
			repl.Send(keys)
		}
		repl.begin(scripted.Use("run_elevated", `{"argv": ["cp", "`+m.Workspace+`/a b", "/x\u001b[2K"], "reason": "trust\nme"}`))
		expect(t, repl.reply("n"), "program   /usr/bin/cp", `a b"   << THE JAIL CAN WRITE THIS`, `"/x\x1b[2K"`, `"trust me"`, "folder    /\r", "![t]")
		expect(t, repl.finish(), "the user declined")

		repl.begin(id)
		repl.reply("y")
		typePassword(terminal.CtrlC)
		expect(t, repl.finish(), "not run")

		repl.begin(id)
		repl.reply("t")
		typePassword("mistyped\r")
		typePassword(password + "\r")
		expect(t, repl.finish(), "root\n[ran outside")
		repl.begin(id)
		expect(t, repl.finish(), "root\n[ran outside")

		repl.Line("/tickets")
		repl.await("uses left: 99")
		repl.Idle()
		repl.Line("/tickets revoke " + strings.Fields(m.run("ticket", "list"))[0])
		repl.await("revoked")
		repl.Idle()
		repl.begin(id)
		repl.reply("")
		expect(t, repl.finish(), "the user declined")
		repl.quit()
		expect(t, repl.Raw(), "!"+password, "!mistyped")
		m.expectNoPasswordInFiles()
	})
}

func TestCellsArePausedUntilTheCommandEnds(t *testing.T) {
	inBothSetUps(t, func(t *testing.T, s *site) {
		m := newMachine(t, s)
		m.set("NULLRAY_ASKPASS=" + m.path("askpass"))
		m.Write(m.path("watch.sh"), `a=$(wc -c <ticks); sleep 0.2; echo "grew by $(($(wc -c <ticks) - a))"; touch "$0.done"; sleep 600`)
		size := func() int {
			data, _ := os.ReadFile(m.Workspace + "/ticks")
			return len(data)
		}
		repl := m.repl()
		repl.begin(scripted.Use("run_shell", `{"command": "while :; do echo >>ticks; sleep 0.01; done", "background": true}`))
		repl.finish()
		harness.Eventually(t, "the loop runs", func() bool { return size() > 0 })
		repl.begin(scripted.Use("run_elevated", `{"argv": ["sh", "`+m.path("watch.sh")+`"], "cwd": ".", "reason": "r"}`))
		repl.await("[n] no: ")
		paused := size()
		time.Sleep(50 * time.Millisecond) // time in which the loop must not run
		repl.Line("y")
		harness.Eventually(t, "the command has looked", func() bool { return m.exists("watch.sh.done") })
		if size() != paused {
			t.Error("the loop ran during the prompt")
		}
		repl.Send(terminal.CtrlC)
		expect(t, repl.finish(), "grew by 0", "the user interrupted it", "!still runs")
		harness.Eventually(t, "the loop runs again", func() bool { return size() > paused })
		repl.quit()
	})
}

func TestRootNeedsATicketToo(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("this is about running as root")
	}
	s := newSite(t)
	s.run("ticket", "issue", "--", "printenv")
	s.run("ticket", "issue", "--", "seq", "100000")
	news := s.headless(scripted.Shell("sudo printenv"), scripted.Shell("sudo printenv"), scripted.Shell("sudo seq 100000"))
	expect(t, news[0], "HOME=/root", "exit 0", "!NULLRAY", "!"+scripted.Key)
	expect(t, news[1], "not run: no ticket")
	expect(t, news[2], "1\n2\n", "100000\n", "!\n50000\n")
}
