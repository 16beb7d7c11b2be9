package mediator

import (
	"encoding/binary"
	"runtime"

	"golang.org/x/sys/unix"

	"nullray/sandbox/procs"
	"nullray/sandbox/tracee"
)

// Some calls change the caller itself, so the mediator cannot make them in its place. It stops the caller
// with ptrace and has it make them. That gives it no right: they pass its filter and Landlock like any other.

// errRestartAlways is the kernel's ERESTARTNOINTR.
const errRestartAlways = unix.Errno(513)

// asCaller answers the call, and has work go on in the caller's thread. If a debugger has that thread, otherwise answers.
func (c *call) asCaller(work func(*tracee.Thread), otherwise func() error) error {
	return c.aside(func() error {
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		c.closeOpened()
		var answered bool
		var err error
		release := func() bool {
			answered = c.waiting()
			c.answer(errRestartAlways)
			return answered
		}
		c.m.on(func() { err = tracee.Stop(int(c.thread), release, work) })
		if err != nil && !answered {
			return otherwise()
		}
		return errAnswered
	})
}

func (c *call) refuseUnderDebugger() error {
	c.m.Denied("without namespaces, a program that is being traced cannot enter, run or bind what lies in /tmp or /dev/shm; use $TMPDIR")
	return unix.EACCES
}

// repeat has the caller make its call again with these arguments, of which one points to a copy of value.
func (c *call) repeat(argument int, value []byte, args [6]uint64) error {
	otherwise := c.refuseUnderDebugger
	if c.m.isScratchTop(unix.ByteSliceToString(value)) {
		otherwise = func() error { return errLetThrough } // on its way to a grant, perhaps
	}
	return c.asCaller(func(t *tracee.Thread) {
		address, err := t.Place(len(value), func(uint64) []byte { return value })
		if err != nil {
			t.Return(-int64(unix.ENOMEM))
			return
		}
		args[argument] = address
		result := t.Call(uint64(c.number), args)
		t.Call(unix.SYS_MUNMAP, [6]uint64{address, uint64(len(value))})
		t.Return(result)
	}, otherwise)
}

// replaceProgram has the caller's execve run another program. If there are first arguments, they replace its argv[0].
func (c *call) replaceProgram(program string, first []string, underDebugger func() error) error {
	var others []byte
	if first != nil {
		var err error
		others, err = c.pointersAfterFirst(c.args[1])
		if err != nil {
			return err
		}
	}
	// The new argv comes first, then the program, then the texts of the first arguments.
	layout := func(address uint64) []byte {
		var pointers []byte
		texts := append([]byte(program), 0)
		for _, text := range first {
			pointers = binary.NativeEndian.AppendUint64(pointers, address+uint64(pointerSize*len(first)+len(others)+len(texts)))
			texts = append(append(texts, text...), 0)
		}
		return append(append(pointers, others...), texts...)
	}
	return c.asCaller(func(t *tracee.Thread) {
		address, err := t.Place(len(layout(0)), layout)
		if err != nil {
			t.Return(-int64(unix.ENOMEM))
			return
		}
		args := c.args
		args[0] = address + uint64(pointerSize*len(first)+len(others))
		if first != nil {
			args[1] = address
		}
		t.Become(unix.SYS_EXECVE, args)
	}, underDebugger)
}

const pointerSize = 8

// pointersAfterFirst copies an argv but for its first entry, with the null pointer at its end.
func (c *call) pointersAfterFirst(argv uint64) ([]byte, error) {
	const most = 8 << 20 // the kernel takes less
	if argv == 0 {
		return make([]byte, pointerSize), nil
	}
	var pointers []byte
	for len(pointers) < most {
		next, err := c.bytes(argv+uint64(len(pointers)), pointerSize)
		if err != nil {
			return nil, err
		}
		pointers = append(pointers, next...)
		if binary.NativeEndian.Uint64(next) == 0 {
			return pointers[min(pointerSize, len(pointers)-pointerSize):], nil
		}
	}
	return nil, unix.E2BIG
}

// takeTerminal follows the open of a pty, which becomes the controlling terminal of a session's leader that has none.
func (c *call) takeTerminal(o opening) error {
	caller, _ := procs.Stat(c.process())
	if caller.PID == 0 || caller.Session != caller.PID || caller.Terminal != 0 || o.has(unix.O_NOCTTY) || o.flags&unix.O_ACCMODE == unix.O_WRONLY {
		return nil
	}
	fd := c.result
	return c.asCaller(func(t *tracee.Thread) {
		t.Call(unix.SYS_IOCTL, [6]uint64{uint64(fd), unix.TIOCSCTTY})
		t.Return(int64(fd))
	}, func() error { return nil })
}
