package main

import (
	"os/exec"
	"runtime"
	"strings"
)

func init() { register("eintr", interruptions) }

// interrupted makes and removes a folder under a timer whose handler does not restart calls.
const interrupted = `
import ctypes, errno, signal
libc, signals, calls, failed = ctypes.CDLL(None, use_errno=True), 0, 0, 0
def count(*_):
    global signals
    signals += 1
signal.signal(signal.SIGALRM, count)
signal.setitimer(signal.ITIMER_REAL, 0.01, 0.01)
while signals < 300:
    for call in libc.mkdir, libc.rmdir:
        calls += 1
        failed += call(b"folder", 0o777) < 0 and ctypes.get_errno() == errno.EINTR
signal.setitimer(signal.ITIMER_REAL, 0)
print(f"{failed} of {calls} calls, with {signals} signals")`

// interruptions counts the calls that fail with EINTR, though the kernel would have finished them.
func interruptions(b *bench) {
	if !installed("python3") {
		return
	}
	measure := func(label string, cmd *exec.Cmd) {
		out, err := cmd.Output()
		must(err)
		row(label, "", strings.TrimSpace(string(out)))
	}
	cell := func() *exec.Cmd {
		return with(nullrayExec(b, "python3", "-c", interrupted), "NULLRAY_SANDBOX=strict", "NULLRAY_SANDBOX_NAMESPACES=0")
	}
	measure("outside", b.command("python3", "-c", interrupted))
	measure("without namespaces", cell())
	for range 2 * runtime.NumCPU() {
		load := b.command("setsid", "sh", "-c", "while :; do :; done")
		must(load.Start())
		defer func() { _ = load.Process.Kill(); _ = load.Wait() }()
	}
	measure("the same, two busy loops a processor", cell())
}
