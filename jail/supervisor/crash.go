package supervisor

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime"
	"runtime/debug"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"

	"nullray/jail/crash"
	"nullray/jail/protocol"
)

const maxTrace = 1 << 20

// watchCrashes gives the file to which the agent's runtime will copy its last words.
func (r *run) watchCrashes() (trace *os.File, err error) {
	own, err := unix.MemfdCreate(protocol.CrashFile, unix.MFD_CLOEXEC)
	if err != nil {
		return nil, fmt.Errorf("make a file for crash traces: %w", err)
	}
	sent, err := unix.FcntlInt(uintptr(own), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return nil, fmt.Errorf("make a file for crash traces: %w", err)
	}
	r.start.AddFile(protocol.CrashFile, os.NewFile(uintptr(sent), protocol.CrashFile))
	go r.awaitFatalSignal()
	return os.NewFile(uintptr(own), protocol.CrashFile), nil
}

func (r *run) recordAgentCrash(status syscall.WaitStatus, trace *os.File) {
	text, _ := io.ReadAll(io.NewSectionReader(trace, 0, maxTrace))
	asked := []syscall.Signal{unix.SIGHUP, unix.SIGINT, unix.SIGTERM, unix.SIGPIPE}
	if len(text) > 0 || status.Signaled() && !slices.Contains(asked, status.Signal()) {
		r.saveCrash("agent", cmp.Or(unix.SignalName(status.Signal()), "a panic or a fatal signal"), string(text))
	}
}

// awaitFatalSignal ends the run in good order, where the runtime would print the
// registers of the process that holds the keys.
func (r *run) awaitFatalSignal() {
	fatal := make(chan os.Signal, 1)
	signal.Notify(fatal, unix.SIGABRT, unix.SIGSEGV, unix.SIGBUS, unix.SIGILL, unix.SIGFPE)
	name, stacks := unix.SignalName((<-fatal).(syscall.Signal)), make([]byte, maxTrace)
	r.saveCrash("supervisor", name, string(stacks[:runtime.Stack(stacks, true)]))
	_ = unix.Kill(os.Getpid(), unix.SIGTERM)
}

// recordPanic is deferred in the supervisor.
func (r *run) recordPanic() {
	if value := recover(); value != nil {
		r.saveCrash("supervisor", "a panic", fmt.Sprintf("panic: %v\n\n%s", value, debug.Stack()))
		panic(value)
	}
}

func (r *run) saveCrash(process, cause, trace string) {
	path, err := crash.Dump{Version: protocol.Version, Process: process, Cause: cause, Trace: trace}.Save(r.settings().Dirs)
	if err != nil {
		notice(fmt.Sprintf("the %s died (%s), and no dump could be saved: %v", process, cause, err))
	} else {
		notice(fmt.Sprintf("the %s died (%s); a dump without secrets is in %s", process, cause, path))
	}
}
