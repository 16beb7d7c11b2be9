// Package foreground lets a job end while the shell has the terminal. The kernel stops a
// job that uses the terminal from the background, and does so again each time that it is
// continued: before it can act on the SIGTERM of a "kill %1". So here a process catches
// those stops, and makes them itself unless it has been told to end.
package foreground

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"runtime"
	"time"

	"golang.org/x/sys/unix"
)

// ErrLost is the error of a job that is ending in the background.
var ErrLost = errors.New("the shell has the terminal")

// Like the handlers of signals, this belongs to the process.
var ending, end = context.WithCancel(context.Background())

// AfterEnd has wake called once Watch has seen SIGTERM or SIGHUP, unless cancel comes first.
func AfterEnd(wake func()) (cancel func() bool) { return context.AfterFunc(ending, wake) }

// Watch is called once, by a process that already handles SIGTERM and SIGHUP.
func Watch() {
	terminal := controlling()
	if terminal < 0 {
		return
	}
	ends, stops := make(chan os.Signal, 1), make(chan os.Signal, 1)
	signal.Notify(ends, unix.SIGTERM, unix.SIGHUP)
	signal.Notify(stops, unix.SIGTTIN, unix.SIGTTOU)
	go func() {
		defer end()
		stopUntilEnded(terminal, stops, ends)
		signal.Ignore(unix.SIGTTIN, unix.SIGTTOU) // reads now fail, and the rest goes through
	}()
}

func stopUntilEnded(terminal int, stops, ends <-chan os.Signal) {
	// A SIGTERM that came with the SIGCONT may still be on its way here.
	const grace = 100 * time.Millisecond
	for {
		select {
		case <-ends:
			return
		case <-stops:
		}
		time.Sleep(grace)
		if len(ends) == 0 && inBackground(terminal) {
			Stop()
		}
	}
}

// Stop returns once the process is continued. A signal to the whole process could let this thread run on first.
func Stop() {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	_ = unix.Tgkill(unix.Getpid(), unix.Gettid(), unix.SIGSTOP)
}

// controlling is the first standard descriptor that is the controlling terminal, or -1.
func controlling() int {
	for fd := range 3 {
		if _, err := unix.IoctlGetUint32(fd, unix.TIOCGPGRP); err == nil {
			return fd
		}
	}
	return -1
}

func inBackground(terminal int) bool {
	group, err := unix.IoctlGetUint32(terminal, unix.TIOCGPGRP)
	own, _ := unix.Getpgid(0)
	return err == nil && group != 0 && int(group) != own
}

// Await returns when the job is in the foreground, or is ending.
func Await(terminal int) error {
	// The kernel holds this back as it would a change, and then finds no such queue to flush.
	const noQueue = -1
	_ = unix.IoctlSetInt(terminal, unix.TCFLSH, noQueue)
	if inBackground(terminal) {
		return ErrLost
	}
	return nil
}

// Set sets the terminal's modes with a TCSETS request, but never under a shell that has it.
func Set(terminal int, request uint, modes *unix.Termios) error {
	if err := Await(terminal); err != nil {
		return err
	}
	return unix.IoctlSetTermios(terminal, request, modes)
}

// Restore puts the original modes back, unless a shell has the terminal and has replaced ours.
func Restore(terminal int, ours, original *unix.Termios) {
	now, err := unix.IoctlGetTermios(terminal, unix.TCGETS)
	if err == nil && original != nil && *now != *original && (!inBackground(terminal) || ours != nil && *now == *ours) {
		_ = unix.IoctlSetTermios(terminal, unix.TCSETS, original) // fails only once the terminal is gone
	}
}
