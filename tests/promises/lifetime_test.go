package promises

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"nullray/sandbox/procs"
	"nullray/tests/harness"
	"nullray/tests/scripted"
	"nullray/tests/setups"
	"nullray/tests/terminal"
)

// The loads are bounded, so that they do no harm should a cap fail.
const (
	memoryHog = `python3 -c 'import time; a = bytearray(b"x") * (300 << 20); time.sleep(20); print("surv" "ived")'`
	forkHog   = `for i in $(seq 120); do sleep 20 & done; wait; echo surv""ived`
)

func TestS12Caps(t *testing.T) {
	everywhere(t, func(t *testing.T, h *host) {
		h.Set("NULLRAY_SANDBOX_MEMORY=100M", "NULLRAY_SANDBOX_PIDS=40", "NULLRAY_SANDBOX_CPUS=1")
		_, told := converse(h, scripted.Shell(memoryHog), scripted.Shell(forkHog),
			use("run_shell", `{"command":"setsid sleep 30 & echo $! > pid; sleep 30","timeout_ms":2500}`),
			scripted.Shell("for i in $(seq 500); do kill -0 $(cat pid) || break; sleep 0.01; done; echo the agent lives; nproc"))
		setups.Contains(t, told[0], "memory cap of 100 MiB", "NULLRAY_SANDBOX_MEMORY", "!survived")
		setups.Contains(t, told[1], "process cap of 40", "NULLRAY_SANDBOX_PIDS", "!survived")
		setups.Contains(t, told[2], "time cap")
		setups.Contains(t, told[3], "No such process", "the agent lives", "!cap of")
		if doctor, _ := setups.Run(t, h.Command("--doctor")); strings.Contains(doctor, "watchdog") {
			setups.Contains(t, told[3], "lives\n1")
		}
	})
}

func TestS12OutputCap(t *testing.T) {
	t.Parallel()
	h := tools.New(t, setups.UserNamespaces)
	_, told := converse(h, scripted.Shell("head -c 3G /dev/zero; sleep 20"))
	setups.Contains(t, told[0], "output cap")
}

// cgroupsOf gives the folders of the cell's groups that a process is in.
func cgroupsOf(pid int) (dirs []string) {
	text, _ := os.ReadFile(procs.Path(pid, "cgroup"))
	for line := range strings.Lines(string(text)) {
		if fields := strings.Split(strings.TrimSpace(line), ":"); strings.Contains(fields[2], "nullray-cell") {
			dirs = append(dirs, filepath.Join("/sys/fs/cgroup", fields[1], fields[2]))
		}
	}
	return dirs
}

func TestS12CgroupsHoldTheCaps(t *testing.T) {
	t.Parallel()
	in(t, []setups.Setup{setups.RootNamespaces, setups.RootNoMounts}, func(t *testing.T, h *host) {
		h.Set("NULLRAY_SANDBOX_MEMORY=100M", "NULLRAY_SANDBOX_CPUS=0.5")
		_, all := startDaemons(h)
		var limits []byte
		for _, dir := range cgroupsOf(all[1]) { // the command, after its server
			for _, name := range []string{"memory.max", "memory.limit_in_bytes", "cpu.max", "cpu.cfs_quota_us"} {
				text, _ := os.ReadFile(filepath.Join(dir, name))
				limits = append(limits, text...)
			}
		}
		setups.Contains(t, string(limits), "104857600\n", "50000")
	})
}

// startDaemons leaves nullray running a command with daemonised children, and lists all its processes.
func startDaemons(h *host) (*exec.Cmd, []int) {
	h.T.Helper()
	h.Do("mkdir -p ~/tmp; rm -f started")
	h.Set("TMPDIR=" + h.Path("tmp"))
	cmd := h.Shell(`mktemp; (setsid bash -c 'trap "" TERM HUP; (sleep 100 &); : >started; exec sleep 100' &); read line`)
	input, _ := cmd.StdinPipe()
	if err := cmd.Start(); err != nil {
		h.T.Fatal(err)
	}
	h.T.Cleanup(func() { _ = input.Close(); _ = cmd.Wait() })
	waitFor(h, "started")
	return cmd, procs.Descendants(cmd.Process.Pid)
}

func TestS13NothingOutlivesNullray(t *testing.T) {
	for name, end := range map[string]func(supervisor, server int){
		"SIGTERM":          func(supervisor, _ int) { _ = unix.Kill(supervisor, unix.SIGTERM) },
		"SIGKILL":          func(supervisor, _ int) { _ = unix.Kill(supervisor, unix.SIGKILL) },
		"SIGTERM to both":  func(supervisor, server int) { procs.Signal([]int{server, supervisor}, unix.SIGTERM) },
		"the cell killed":  func(_, server int) { _ = unix.Kill(server, unix.SIGKILL) },
		"the cell stopped": func(_, server int) { _ = unix.Kill(server, unix.SIGSTOP) },
	} {
		t.Run(name, func(t *testing.T) {
			everywhere(t, func(t *testing.T, h *host) {
				cmd, all := startDaemons(h)
				var cgroups []string
				for _, pid := range all {
					cgroups = append(cgroups, cgroupsOf(pid)...)
				}
				end(cmd.Process.Pid, all[0])
				harness.Eventually(t, "nothing is left", func() bool {
					for _, pid := range append(all, cmd.Process.Pid) {
						if p, err := procs.Stat(pid); err == nil && p.State != 'Z' {
							return false
						}
					}
					for _, dir := range cgroups {
						if _, err := os.Stat(dir); err == nil {
							return false
						}
					}
					return true
				})
				h.Must("true")
				if left := h.Do("ls -A ~/tmp"); left != "" {
					t.Error("temporary files are left:", left)
				}
			})
		})
	}
}

func TestACellThatDiesIsReplaced(t *testing.T) {
	t.Parallel()
	in(t, []setups.Setup{setups.UserDocker}, func(t *testing.T, h *host) {
		// The one thread that a command shares a Landlock domain with is the one that started it.
		_, told := converse(h, scripted.Shell("for t in /proc/$PPID/task/*; do kill -9 ${t##*/}; done; sleep 0.3"), scripted.Shell("echo a new cell"))
		setups.Contains(t, told[1], "a new cell")
	})
}

func TestExecPassesStdioStatusAndSignals(t *testing.T) {
	everywhere(t, func(t *testing.T, h *host) {
		var stdout, stderr bytes.Buffer
		cmd := h.Shell(`cat; printf '\e[1m\377' ; echo err >&2; exit 7`)
		cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader("in\x00"), &stdout, &stderr
		_ = cmd.Run()
		if got := fmt.Sprintf("%q %q %d", &stdout, &stderr, cmd.ProcessState.ExitCode()); got != `"in\x00\x1b[1m\xff" "err\n" 7` {
			t.Error(got)
		}
		h.Write("data", "x")
		for status, argv := range map[int][]string{127: {"--", "nonesuch"}, 126: {"--", "./data"}, 125: {"--bogus", "--", "true"}, 137: {"sh", "-c", "kill -9 $$"}} {
			if out, got := setups.Run(t, h.Command(append([]string{"exec"}, argv...)...)); got != status {
				t.Errorf("%q: status %d\n%s", argv, got, out)
			}
		}
		cmd = h.Shell("trap 'exit 9' USR1; touch started; while :; do sleep 0.01; done")
		if err := cmd.Start(); err != nil {
			t.Fatal(err)
		}
		waitFor(h, "started")
		_ = cmd.Process.Signal(unix.SIGUSR1)
		if _ = cmd.Wait(); cmd.ProcessState.ExitCode() != 9 {
			t.Error(cmd.ProcessState)
		}
	})
}

func TestExecGivesNoDescriptorOfAFileOutside(t *testing.T) {
	everywhere(t, func(t *testing.T, h *host) {
		h.Write(h.Path("in"), "input\n")
		h.Write(h.Path("extra"), canary)
		cmd := h.Shell("cat /dev/stdin > /dev/stdout; cat <&3; chmod 777 /dev/stdin /dev/stdout; true")
		stdin, _ := os.Open(h.Path("in"))
		extra, _ := os.Open(h.Path("extra"))
		stdout, _ := os.OpenFile(h.Path("out"), os.O_WRONLY|os.O_CREATE, 0o644)
		cmd.Stdin, cmd.Stdout, cmd.ExtraFiles = stdin, stdout, []*os.File{extra}
		if err := cmd.Run(); err != nil {
			t.Fatal(err)
		}
		setups.Contains(t, h.Do("cat ~/out; stat -c %a ~/in ~/out"), "input\n644\n644\n", "!"+canary)
	})
}

func TestS10ExecHasItsOwnTerminal(t *testing.T) {
	everywhere(t, func(t *testing.T, h *host) {
		h.Write("inject.py", "import fcntl, termios\ntry: fcntl.ioctl(0, termios.TIOCSTI, b'x')\nexcept OSError: print('no injection')\n")
		term := terminal.Start(t, h.Shell(`stat -Lc 'device %d:%i' /dev/stdin; python3 inject.py; stty -echo; read -p 'name? ' name; echo "hello $name" > /dev/tty
			for tty in /dev/pts/[0-9]*; do [ $tty -ef /dev/stdin ] || { (: <$tty) || (: >$tty); } 2>/dev/null && [ ! $tty -ef /dev/stdin ] && echo "opened $tty"; done
			stty size; trap 'echo interrupted; exit 3' INT; echo waiting; for i in {1..1000}; do sleep 0.1; done`))
		term.Expect("name?")
		term.Resize(91, 33)
		harness.Eventually(t, "keys arrive", func() bool { return term.Termios().Lflag&unix.ICANON == 0 })
		term.Send("you\r")
		term.Expect("waiting")
		term.Send("\x03")
		if status := term.Wait(); status != 3 || !term.Restored() {
			t.Errorf("status %d, restored %v", status, term.Restored())
		}
		setups.Contains(t, term.Raw(), "no injection", "hello you", "interrupted", "!opened")
	})
}

func TestS10CommandsOfTheAgentHaveNoTerminal(t *testing.T) {
	everywhere(t, func(t *testing.T, h *host) {
		model := scripted.New(t, scripted.Shell("echo stolen > /dev/tty; for tty in /dev/pts/[0-9]*; do : <$tty && echo opened; done; tty"), scripted.Say("done"))
		cmd := h.Command("--print", "--mode", "edit", "--perms", "allow", "go")
		cmd.Env = append(cmd.Env, model.Env(scripted.Chat)...)
		term := terminal.Start(t, cmd)
		term.Wait()
		setups.Contains(t, term.Raw()+model.Requests()[1].News(), "not a tty", "!stolen", "!opened")
	})
}
