package faults

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"nullray/jail/protocol"
	"nullray/sandbox/procs"
	"nullray/tests/harness"
	"nullray/tests/scripted"
	"nullray/tests/setups"
	"nullray/tests/terminal"
)

const supervisorRole = "nullray"

// moment is when a role is killed: a delay after the model's nth request, or after the role's own start.
type moment struct {
	role    string
	request int64
	delay   time.Duration
}

// TestKills takes its count from $TEST_KILLS. make test-faults runs 200.
func TestKills(t *testing.T) {
	t.Parallel()
	count, err := strconv.Atoi(cmp.Or(os.Getenv("TEST_KILLS"), "18"))
	if err != nil {
		t.Fatal(err)
	}
	seed := harness.Seed()
	random := rand.New(rand.NewPCG(seed, 0))
	for i := range count {
		at := moment{role: []string{supervisorRole, protocol.AgentRole, protocol.CellRole}[i%3], delay: time.Duration(random.IntN(30_000)) * time.Microsecond}
		if random.IntN(3) > 0 {
			at.request = 1 + random.Int64N(6)
		}
		setup := setups.All[i/3%len(setups.All)]
		if setup.Root && os.Geteuid() != 0 {
			setup = setups.All[i/3%len(setups.All)+1]
		}
		t.Run(fmt.Sprintf("%d-%s-%s-request-%d-%v", i, setup.Name, at.role, at.request, at.delay), func(t *testing.T) {
			t.Parallel()
			killAt(t, tools.New(t, setup), at)
		})
	}
}

// filler makes a file large enough for a kill to fall within its writing.
func filler() string { return strings.Repeat("a line that must survive whole\n", 60_000) }

// busyModel edits a file and starts daemons by turns, until the kill has come.
func busyModel(t *testing.T, requests *atomic.Int64, killed *atomic.Bool) *scripted.Server {
	return scripted.NewFunc(t, func(request *scripted.Request) scripted.Reply {
		requests.Store(int64(request.Number))
		reply := use("edit_file", "path", "big.txt", "old_string", "edits:", "new_string", "edits:+")
		if request.Number%2 == 0 {
			reply = scripted.Shell(`mktemp; (setsid bash -c 'trap "" TERM HUP; sleep 100' &>/dev/null &)`)
		}
		if reply.Text = fmt.Sprintf("reply %d.", request.Number); killed.Load() {
			return scripted.Say("all finished")
		}
		return reply
	})
}

func killAt(t *testing.T, h *setups.Host, at moment) {
	h.Write("big.txt", "edits:\n"+filler())
	h.Write(h.Path("tmp/keep"), "")
	cgroups := newCgroups(t)
	h.Set("TMPDIR="+h.Path("tmp"), "NULLRAY_AGENT_STEPS=100000", "TEST_CGROUPS="+strings.Join(cgroups, ":"))
	var requests atomic.Int64
	var killed atomic.Bool
	model := busyModel(t, &requests, &killed)
	term := terminal.Start(t, nullray(h, model, "--session", "work", "go"))
	keeper := term.Cmd.Process.Pid
	t.Cleanup(func() {
		if t.Failed() && term.Cmd.ProcessState == nil {
			t.Logf("killed %d processes that were left", procs.Kill(keeper, procs.Any))
		}
	})

	// Where namespaces are refused, the first cell is only a trial, and may have gone by itself.
	for !killed.Load() {
		var victim *os.Process
		term.Until("the moment", func() bool { victim = find(keeper, at.role); return victim != nil && requests.Load() >= at.request })
		time.Sleep(at.delay)
		killed.Store(victim.Kill() == nil)
	}
	seen := requests.Load()
	if at.role == protocol.CellRole {
		term.Expect("all finished")
		term.Idle()
		term.Line("/quit")
	}
	if status, want := term.Wait(), map[bool]int{true: 0, false: 128 + int(unix.SIGKILL)}[at.role == protocol.CellRole]; status != want {
		t.Errorf("status %d, want %d:\n%s", status, want, term.Text())
	}
	if !term.Restored() {
		t.Errorf("the terminal is left with modes %v and %+v", term.Modes(), term.Termios())
	}
	setups.Contains(t, term.Text(), "!panic")
	if head, rest, _ := strings.Cut(h.Read("project/big.txt"), "\n"); strings.TrimRight(head, "+") != "edits:" || rest != filler() {
		t.Errorf("the file is half written: %q and %d bytes", head, len(rest))
	}
	// A supervisor that dies while it makes a cell's cgroup leaves it, empty, to the next run.
	if at.role != supervisorRole || seen > 1 {
		checkNoCgroup(t, cgroups)
	}

	ageLeftovers(append(cgroups, h.Workspace))
	history := resume(h, "work")
	checkNoCgroup(t, cgroups)
	for number := int64(1); number < seen; number++ {
		setups.Contains(t, history, fmt.Sprintf("reply %d.", number))
	}
	if left := h.Do("ls -A; ls -A ~/tmp; grep -F ~ /proc/self/mountinfo || true"); left != "big.txt\nkeep\n" {
		t.Errorf("files or mounts are left after the next start:\n%s", left)
	}
}

// find gives a role's process among those that the keeper started.
func find(keeper int, role string) *os.Process {
	for _, pid := range procs.Descendants(keeper) {
		line, _ := os.ReadFile(procs.Path(pid, "cmdline"))
		if name, _, _ := strings.Cut(string(line), "\x00"); filepath.Base(name) == role {
			process, _ := os.FindProcess(pid) // a pidfd, so that no later process is taken for it
			return process
		}
	}
	return nil
}

// newCgroups makes version 1 groups for one run, where it can, so that all below them is that run's.
func newCgroups(t *testing.T) (dirs []string) {
	own, _ := os.ReadFile("/proc/self/cgroup")
	for line := range strings.Lines(string(own)) {
		if fields := strings.Split(strings.TrimSpace(line), ":"); fields[1] == "memory" || fields[1] == "pids" {
			if dir, err := os.MkdirTemp(filepath.Join("/sys/fs/cgroup", fields[1], fields[2]), "faults"); err == nil { //nolint:usetesting // a cgroup
				dirs = append(dirs, dir)
				t.Cleanup(func() { _ = os.RemoveAll(dir) })
			}
		}
	}
	return dirs
}

func joinCgroups(list string) (err error) {
	for _, dir := range filepath.SplitList(list) {
		err = errors.Join(err, os.WriteFile(filepath.Join(dir, "cgroup.procs"), []byte("0"), 0))
	}
	return err
}

// ageLeftovers saves waiting: what is empty and under two seconds old is not taken for abandoned.
func ageLeftovers(dirs []string) {
	for _, dir := range dirs {
		found, _ := filepath.Glob(dir + "/*nullray-*")
		for _, path := range found {
			if info, err := os.Stat(path); err == nil && (info.IsDir() || info.Size() == 0) {
				_ = os.Chtimes(path, time.Time{}, time.Now().Add(-time.Minute))
			}
		}
	}
}

func checkNoCgroup(t *testing.T, parents []string) {
	for _, parent := range parents {
		if left, _ := filepath.Glob(parent + "/nullray*"); len(left) > 0 {
			t.Error("a cgroup is left:", left)
		}
	}
}
