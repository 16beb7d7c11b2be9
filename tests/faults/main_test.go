// Package faults holds the built binary to its word when things around it break.
package faults

import (
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"nullray/tests/scripted"
	"nullray/tests/setups"
)

var tools setups.Tools

const keeperRole = "keeper"

func TestMain(m *testing.M) {
	if os.Args[0] == keeperRole {
		os.Exit(keep(os.Args[1:]))
	}
	tools.Main(m)
}

// keep stands where the user's shell would. It adopts every orphan of the program and
// exits only after the last, so a keeper that has gone proves that no process is left.
func keep(argv []string) (exit int) {
	err := unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
	if err = errors.Join(err, joinCgroups(os.Getenv("TEST_CGROUPS"))); err != nil {
		log.Fatal(err)
	}
	program, err := syscall.ForkExec(argv[0], argv, &syscall.ProcAttr{Env: os.Environ(), Files: []uintptr{0, 1, 2}})
	for err == nil || errors.Is(err, unix.EINTR) {
		var status unix.WaitStatus
		var pid int
		if pid, err = unix.Wait4(-1, &status, unix.WALL, nil); pid == program {
			if exit = status.ExitStatus(); status.Signaled() {
				exit = 128 + int(status.Signal())
			}
		}
	}
	return exit
}

func inBoth(t *testing.T, test func(t *testing.T, h *setups.Host)) {
	t.Parallel()
	tools.On(t, setups.Both, test)
}

// nullray runs under a keeper, and may edit and run commands without asking.
func nullray(h *setups.Host, model *scripted.Server, args ...string) *exec.Cmd {
	cmd := h.Command(append([]string{"--mode", "edit", "--perms", "allow"}, args...)...)
	cmd.Env = append(model.Env(scripted.Chat), cmd.Env...)
	cmd.Path, cmd.Args = "/proc/self/exe", append([]string{keeperRole}, cmd.Args...)
	return cmd
}

// answer runs a prompt in print mode, which must succeed.
func answer(h *setups.Host, model *scripted.Server, args ...string) string {
	h.T.Helper()
	out, status := setups.Run(h.T, nullray(h, model, append([]string{"--print"}, args...)...))
	if status != 0 {
		h.T.Fatalf("status %d:\n%s", status, out)
	}
	setups.Contains(h.T, out, "!panic", "!goroutine ")
	return out
}

// resume goes on with a session, and gives the conversation. The server rejects one that is malformed.
func resume(h *setups.Host, session string) string {
	h.T.Helper()
	model := scripted.New(h.T, scripted.Shell("echo resumed-$((6*7))"), scripted.Say("done"))
	answer(h, model, "--print-strict", "--session", session, "go on")
	history := model.Requests()[1].History()
	setups.Contains(h.T, history, "resumed-42")
	return history
}

func use(tool string, pairs ...string) scripted.Reply {
	var fields []string
	for pair := range slices.Chunk(pairs, 2) {
		fields = append(fields, fmt.Sprintf("%q:%q", pair[0], pair[1]))
	}
	return scripted.Use(tool, "{"+strings.Join(fields, ",")+"}")
}
