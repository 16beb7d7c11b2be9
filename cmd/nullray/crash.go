package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime"
	"runtime/debug"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"

	"nullray/jail"
	"nullray/jail/crash"
	"nullray/jail/wire"
)

const (
	crashFileKey = "crash"
	maxTrace     = 1 << 20
)

// watchCrashes, in the agent, has the runtime copy its last words to the supervisor.
func watchCrashes(start jail.Start) {
	for _, file := range start.FilesFor(crashFileKey) {
		_ = debug.SetCrashOutput(file, debug.CrashOptions{}) // the dump then has the cause alone
		file.Close()
	}
}

// recordCrashes leaves a dump when the agent dies, or the supervisor gets a fatal
// signal or panics over one of the requests in mux.
func (l *launch) recordCrashes(mux wire.Mux) error {
	fd, err := unix.MemfdCreate(crashFileKey, unix.MFD_CLOEXEC)
	if err != nil {
		return fmt.Errorf("make a file for crash traces: %w", err)
	}
	trace := os.NewFile(uintptr(fd), crashFileKey)
	if fd, err = unix.FcntlInt(uintptr(fd), unix.F_DUPFD_CLOEXEC, 0); err != nil {
		return fmt.Errorf("make a file for crash traces: %w", err)
	}
	l.start.AddFile(crashFileKey, os.NewFile(uintptr(fd), crashFileKey))
	l.afterAgent = append(l.afterAgent, func(status syscall.WaitStatus) {
		text, _ := io.ReadAll(io.NewSectionReader(trace, 0, maxTrace))
		asked := []syscall.Signal{unix.SIGHUP, unix.SIGINT, unix.SIGTERM, unix.SIGPIPE}
		if len(text) > 0 || status.Signaled() && !slices.Contains(asked, status.Signal()) {
			l.saveCrash("agent", cmp.Or(unix.SignalName(status.Signal()), "a panic or a fatal signal"), string(text))
		}
	})
	for name, serve := range mux {
		mux[name] = func(ctx context.Context, body []byte, files wire.Files) ([]byte, wire.Files, error) {
			defer l.recordPanic()
			return serve(ctx, body, files)
		}
	}
	go l.awaitFatalSignal()
	return nil
}

// awaitFatalSignal ends the run in good order, where the runtime would print the
// registers of the process that holds the keys.
func (l *launch) awaitFatalSignal() {
	fatal := make(chan os.Signal, 1)
	signal.Notify(fatal, unix.SIGABRT, unix.SIGSEGV, unix.SIGBUS, unix.SIGILL, unix.SIGFPE)
	name, stacks := unix.SignalName((<-fatal).(syscall.Signal)), make([]byte, maxTrace)
	l.saveCrash("supervisor", name, string(stacks[:runtime.Stack(stacks, true)]))
	_ = unix.Kill(os.Getpid(), unix.SIGTERM)
}

// recordPanic is deferred in the supervisor.
func (l *launch) recordPanic() {
	if value := recover(); value != nil {
		l.saveCrash("supervisor", "a panic", fmt.Sprintf("panic: %v\n\n%s", value, debug.Stack()))
		panic(value)
	}
}

func (l *launch) saveCrash(process, cause, trace string) {
	path, err := crash.Dump{Version: version, Process: process, Cause: cause, Trace: trace}.Save(l.settings().Dirs)
	if err != nil {
		notice(fmt.Sprintf("the %s died (%s), and no dump could be saved: %v", process, cause, err))
	} else {
		notice(fmt.Sprintf("the %s died (%s); a dump without secrets is in %s", process, cause, path))
	}
}
