package setups

import (
	"os/exec"
	"runtime"

	"golang.org/x/sys/unix"

	"nullray/tests/harness"
)

// OwnNetwork moves the test's goroutine, and all that it starts, to a network namespace with only loopback.
func (h *Host) OwnNetwork() {
	h.T.Helper()
	harness.Need(h.T, "ip")
	runtime.LockOSThread() // for good: the thread ends with the test
	if err := unix.Unshare(unix.CLONE_NEWNET); err != nil {
		harness.Skip(h.T, "a network namespace needs root")
	}
	if out, err := exec.Command("ip", "link", "set", "lo", "up").CombinedOutput(); err != nil {
		h.T.Fatalf("%v: %s", err, out)
	}
}
