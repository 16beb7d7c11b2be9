package promises

import (
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"testing"

	"golang.org/x/sys/unix"

	"nullray/tests/harness"
	"nullray/tests/scripted"
	"nullray/tests/setups"
)

const (
	diskSize = 256 << 20
	floor    = 64 << 20
)

// onSmallDisk mounts a file system of the test's own on a folder under the home.
func onSmallDisk(h *host, name string) (free func() (bytes, inodes uint64)) {
	h.T.Helper()
	if os.Geteuid() != 0 {
		harness.Skip(h.T, "mounting a small file system needs the tests to run as root")
	}
	h.Do("mkdir -p ~/" + strconv.Quote(name))
	dir := h.Path(name)
	if err := unix.Mount("small", dir, "tmpfs", 0, "mode=0755,nr_inodes=16384,size="+strconv.Itoa(diskSize)); err != nil {
		h.T.Fatal(err)
	}
	h.T.Cleanup(func() { _ = unix.Unmount(dir, unix.MNT_DETACH) })
	return func() (bytes, inodes uint64) {
		var fs unix.Statfs_t
		_ = unix.Statfs(dir, &fs)
		return fs.Bavail * uint64(fs.Frsize), fs.Ffree
	}
}

// The writers pause between files, so that the tests hold on a busy machine. None stops at an error.
const (
	endlessWriter = `for i in $(seq 400); do head -c 2M /dev/zero >> $1/big; sleep 0.005; done; echo surv""ived`
	endlessSpace  = `for i in $(seq 400); do fallocate -l 40M $1/big$i; done; echo surv""ived`
	endlessFiles  = `for i in $(seq 400); do touch $1/$i.{1..100}; sleep 0.005; done; echo surv""ived`
)

func TestS12TheFloorOfFreeSpace(t *testing.T) {
	for _, c := range []struct {
		name, mounted, folder, script string
		kinds                         []setups.Setup
	}{
		{"writes", "project", ".", endlessWriter, append([]setups.Setup{setups.NoListener}, setups.All...)},
		{"fallocate", "project", ".", endlessSpace, setups.All},
		{"small files", "project", ".", endlessFiles, setups.Both},
		{"a mount in the workspace", "project/a volume", `a?volume`, `cd "$1"; set .;` + endlessWriter, setups.Both},
		{"the layer", ".cache", "~", endlessWriter, setups.Both},
		{"the temporary folder", "tmp", "$TMPDIR", endlessWriter, []setups.Setup{setups.UserDocker}},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			in(t, c.kinds, func(t *testing.T, h *host) {
				free := onSmallDisk(h, c.mounted)
				h.Do("mkdir -p ~/tmp")
				h.Set("NULLRAY_SANDBOX_MIN_FREE=64M", "TMPDIR="+h.Path("tmp"))
				out, status := h.Try("set " + c.folder + ";" + c.script)
				setups.Contains(t, out, "disk cap", "(64 MiB)", "NULLRAY_SANDBOX_MIN_FREE", "!survived")
				if bytes, inodes := free(); status != 137 || bytes < floor || inodes < 16384*floor/diskSize {
					t.Errorf("status %d, with %d bytes and %d inodes free", status, bytes, inodes)
				}
			})
		})
	}
}

func TestS12ThePrivateTmpCountsAsMemory(t *testing.T) {
	t.Parallel()
	h := tools.New(t, setups.UserNamespaces)
	h.Set("NULLRAY_SANDBOX_MEMORY=100M")
	out, _ := h.Try("set /tmp;" + endlessWriter)
	setups.Contains(t, out, "NULLRAY_SANDBOX_MEMORY", "!survived")
}

func TestS12TheAgentOutlivesAWriterInTheBackground(t *testing.T) {
	t.Parallel()
	in(t, setups.Both, func(t *testing.T, h *host) {
		free := onSmallDisk(h, "project/out")
		_, told := converseWith(h, func(step int) {
			if step == 1 {
				// The lock is free once the writer has been ended.
				h.Do("touch go; flock lock true")
			}
		}, scripted.Shell("set out; exec 3> lock; flock 3; (until [ -e go ]; do sleep 0.01; done;"+endlessWriter+") &> /dev/null &"),
			scripted.Shell("echo small > out/note && echo the agent lives"))
		setups.Contains(t, told[1], "the agent lives", "before this command", "disk cap", "a tenth of a smaller disk")
		if bytes, _ := free(); bytes < diskSize/10 {
			t.Errorf("%d bytes are free", bytes)
		}
	})
}

func TestS12ADiskBelowTheFloorStillServes(t *testing.T) {
	t.Parallel()
	in(t, setups.Both, func(t *testing.T, h *host) {
		free := onSmallDisk(h, "project")
		h.Set("NULLRAY_SANDBOX_MIN_FREE=1G")
		h.Must("head -c 2M /dev/zero > a; fallocate -l 2M b; sleep 0.1")
		out, _ := h.Try("set .;" + endlessWriter)
		if bytes, _ := free(); bytes < diskSize/2 {
			t.Errorf("%d bytes are free", bytes)
		}
		setups.Contains(t, out, "disk cap")
	})
}

func TestS12TheProcessorCapHoldsWithoutACgroup(t *testing.T) {
	t.Parallel()
	if runtime.NumCPU() < 2 || os.Geteuid() != 0 {
		t.Skip("this needs two processors, and root to become a user who can make no cgroup")
	}
	in(t, []setups.Setup{setups.UserNamespaces, setups.UserDocker, setups.RootDocker, setups.NoListener}, func(t *testing.T, h *host) {
		h.Set("NULLRAY_SANDBOX_CPUS=1")
		out, _ := h.Try(`taskset -c 0-1023 sh -c 'echo "has $(nproc)"'; taskset -pc 0-1023 $$; echo "then $(nproc)"`)
		setups.Contains(t, out, "then 1\n")
		if h.Setup.Name != setups.NoListener.Name {
			setups.Contains(t, out, "has 1\n")
		}
	})
}

func TestS9NoOutsideProcessIsSlowedDown(t *testing.T) {
	t.Parallel()
	in(t, append([]setups.Setup{setups.NoListener}, setups.All...), func(t *testing.T, h *host) {
		victim := h.Outside("touch started; exec sleep 100")
		victim.SysProcAttr = &unix.SysProcAttr{Setpgid: true}
		if err := victim.Start(); err != nil {
			t.Fatal(err)
		}
		defer func() { _ = victim.Process.Kill(); _ = victim.Wait() }()
		waitFor(h, "started")
		pid := strconv.Itoa(victim.Process.Pid)
		describe := func() string {
			out, _ := setups.Run(t, exec.Command("sh", "-c", "cut -d' ' -f19,41 /proc/$0/stat; ionice -p $0; taskset -p $0; prlimit -n -p $0", pid))
			return out
		}
		before := describe()
		out, _ := h.Try("p=" + pid + `; renice -n 19 -p $p; renice -n 19 -g $p; ionice -c 3 -p $p; chrt -i -p 0 $p; taskset -pc 0 $p; prlimit -n8 -p $p
			echo "own $(( $(nice -n 1 nice) - $(nice) ))"`)
		setups.Contains(t, out, "own 1")
		setups.Contains(t, describe(), before)
	})
}
