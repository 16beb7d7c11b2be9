package repl

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"nullray/tests/harness"
	"nullray/tests/scripted"
	"nullray/tests/terminal"
)

// agentOf finds the agent among the children of a supervisor that the test started.
func agentOf(t *testing.T, supervisor int) int {
	t.Helper()
	stats, _ := filepath.Glob("/proc/[0-9]*/stat")
	for _, path := range stats {
		stat, _ := os.ReadFile(path)
		fields := strings.Fields(string(stat[strings.LastIndexByte(string(stat), ')')+1:]))
		if len(fields) < 2 || fields[1] != strconv.Itoa(supervisor) {
			continue
		}
		if name, _ := os.ReadFile(filepath.Dir(path) + "/cmdline"); strings.HasPrefix(string(name), "nullray-agent") {
			pid, _ := strconv.Atoi(filepath.Base(filepath.Dir(path)))
			return pid
		}
	}
	t.Fatal("the supervisor has no agent")
	return 0
}

func TestEveryWayOutRestoresTheTerminal(t *testing.T) {
	t.Parallel()
	for _, way := range []struct {
		process string
		signal  syscall.Signal
		status  int
		dump    string
	}{
		{"supervisor", syscall.SIGTERM, 143, ""},
		{"supervisor", syscall.SIGHUP, 129, ""},
		{"supervisor", syscall.SIGABRT, 143, "the supervisor died: SIGABRT"},
		{"agent", syscall.SIGKILL, 137, "the agent died: SIGKILL"},
		{"agent", syscall.SIGABRT, 2, "nullray/agent/ui/repl.(*repl).loop"},
	} {
		t.Run(fmt.Sprint(way.process, " ", way.signal), func(t *testing.T) {
			u := newUser(t)
			u.Write("a.txt", "paged")
			term := u.start("NULLRAY_ALT_SCREEN=1")
			term.Line("/view a.txt")
			term.Expect("1 paged")
			pid := term.Cmd.Process.Pid
			if way.process == "agent" {
				pid = agentOf(t, pid)
			}
			equal(t, syscall.Kill(pid, way.signal), nil)
			equal(t, term.Wait(), way.status)
			equal(t, term.Restored(), true)

			dumps, _ := filepath.Glob(u.config("crashes/*"))
			if equal(t, len(dumps) == 1, way.dump != ""); len(dumps) == 1 {
				dump, _ := os.ReadFile(dumps[0])
				has(t, string(dump), way.dump)
				lacks(t, string(dump), scripted.Key, "0x")
				report, _ := u.Command("--doctor").Output()
				has(t, string(report), dumps[0])
			}
		})
	}
}

func TestTheSupervisorBorrowsTheTerminal(t *testing.T) {
	const bracketedPaste = 2004
	u := newUser(t, oks(1)...)
	u.Write(u.Dir+"/notes/a.txt", "")
	term := u.start()
	term.Line("/grant ro " + u.Dir + "/notes")
	term.Expect("[n] no")
	equal(t, fmt.Sprint(term.Modes()), "[7 25]")
	term.Line("n")
	term.Idle()
	term.Until("the REPL's modes", func() bool { return slices.Contains(term.Modes(), bracketedPaste) })
	equal(t, u.send(term, "back"), "back")
	has(t, term.Text(), "> /grant", "no: n\n")
}

func TestSuspendAndResume(t *testing.T) {
	u := newUser(t, oks(1)...)
	shell := exec.Command("bash", "--norc", "--noediting", "-i")
	u.Env = append(u.Env, "PS1=shell$ ")
	shell.Dir, shell.Env = u.Workspace, u.Env
	term := terminal.Start(t, shell)
	term.Line(harness.Binary(t))
	term.Idle()
	term.Send("half" + terminal.CtrlZ)
	term.Expect("Stopped")
	term.Until("the shell's terminal", term.Restored)
	term.Line("fg")
	term.Expect("> half")
	equal(t, u.send(term, " done"), "half done")
	term.Send(terminal.CtrlD)
	term.Until("the shell", func() bool { return strings.HasSuffix(term.Text(), "shell$") })
	equal(t, strings.Count(term.Text(), "perms ask"), 0)
}
