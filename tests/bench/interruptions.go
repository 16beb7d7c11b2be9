package main

import (
	"os/exec"
	"runtime"
	"strings"
)

func init() { register("eintr", interruptions) }

// interrupted makes, looks up and removes a folder under a timer whose handler does not restart calls.
// Its argument is how many other processes do the same meanwhile, with no timer.
const interrupted = `
import ctypes, errno, os, signal, sys
libc, signals, calls, failed = ctypes.CDLL(None, use_errno=True), 0, 0, 0
def count(*_):
    global signals
    signals += 1
def work():
    global calls, failed
    while signals < 300:
        for call in libc.mkdir, libc.access, libc.rmdir:
            calls += 1
            failed += call(b"folder%d" % os.getpid(), os.R_OK) < 0 and ctypes.get_errno() == errno.EINTR
others = [os.fork() or work() for _ in range(int(sys.argv[1]))]
signal.signal(signal.SIGALRM, count)
signal.setitimer(signal.ITIMER_REAL, 0.01, 0.01)
work()
signal.setitimer(signal.ITIMER_REAL, 0)
for pid in others:
    os.kill(pid, signal.SIGKILL)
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
	cell := func(others string) *exec.Cmd {
		return with(nullrayExec(b, "python3", "-c", interrupted, others), "NULLRAY_SANDBOX=strict", "NULLRAY_SANDBOX_NAMESPACES=0")
	}
	measure("outside", b.command("python3", "-c", interrupted, "0"))
	measure("without namespaces", cell("0"))
	measure("the same, beside three such programs", cell("3"))
	for range 2 * runtime.NumCPU() {
		load := b.command("setsid", "sh", "-c", "while :; do :; done")
		must(load.Start())
		defer func() { _ = load.Process.Kill(); _ = load.Wait() }()
	}
	measure("alone, two busy loops a processor", cell("0"))
}
