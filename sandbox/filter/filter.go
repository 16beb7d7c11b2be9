// Package filter installs seccomp filters. They are written as tables in generate/,
// compiled by libseccomp and embedded: compiling at each start would cost more than
// the rest of the start, and would need cgo.
package filter

//go:generate env CGO_ENABLED=1 go run ./generate compiled

import (
	"embed"
	"encoding/binary"
	"fmt"
	"os"
	"runtime"
	"unsafe"

	"golang.org/x/sys/unix"

	"nullray/sandbox/restrict"
)

// Name is one of the filters.
type Name string

// Agent, Proxy and Server are allow-lists for a whole process. The others narrow Server
// for one thread and the commands that it starts.
const (
	Agent      Name = "agent"
	Proxy      Name = "proxy"
	Server     Name = "server"
	Namespaced Name = "namespaced"
	// NamespacedRemovals also sends the mediator each removal of a name.
	NamespacedRemovals Name = "namespaced-removals"
	// NamespacedWrites also sends the mediator each call that could change a file with two names.
	NamespacedWrites Name = "namespaced-writes"
	// NamespacedAlone and Static are for hosts that allow no listener.
	NamespacedAlone Name = "namespaced-alone"
	Static          Name = "static"
	// Pinned keeps a thread on its processors.
	Pinned Name = "pinned"
	// Exempt makes a thread's calls to Landlock and capset succeed and do nothing.
	Exempt Name = "exempt"
)

// Mediated is the filter that sends calls to the mediator.
func Mediated(reads, signals bool) Name {
	name := Name("mediated")
	if reads {
		name += "-reads"
	}
	if signals {
		name += "-signals"
	}
	return name
}

// OwnPID stands in a compiled filter for the process's own id.
const OwnPID = 0x7ead0001

// PlainFork is the Unshareflags with which a thread under a Mediated filter starts a command. Go would otherwise use vfork,
// during which it cannot stop that thread: a garbage collection would then keep the mediator from ever answering the
// child's execve. Go forks plainly for CLONE_NEWUSER alone. The other bit is no flag, and the filter makes this call do nothing.
const PlainFork = unix.CLONE_NEWUSER | 1<<62

// FirstCellPID is where a cell with namespaces starts to count, if the kernel lets it.
const FirstCellPID = 3 << 20

//go:embed compiled
var compiled embed.FS

// Program gives a filter's instructions for an architecture.
func Program(name Name, arch string, pid int) ([]unix.SockFilter, error) {
	code, err := compiled.ReadFile("compiled/" + string(name) + "." + arch + ".bpf")
	if err != nil {
		return nil, fmt.Errorf("no %s filter for %s", name, arch)
	}
	program := make([]unix.SockFilter, len(code)/8)
	for i := range program {
		at := code[8*i:]
		program[i] = unix.SockFilter{Code: binary.LittleEndian.Uint16(at), Jt: at[2], Jf: at[3], K: binary.LittleEndian.Uint32(at[4:])}
		if program[i].K == OwnPID {
			program[i].K = uint32(pid)
		}
	}
	return program, nil
}

func install(name Name, flags uintptr) (int, error) {
	program, err := Program(name, runtime.GOARCH, os.Getpid())
	if err != nil {
		return -1, err
	}
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return -1, fmt.Errorf("no_new_privs: %w", err)
	}
	header := unix.SockFprog{Len: uint16(len(program)), Filter: &program[0]}
	result, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, flags, uintptr(unsafe.Pointer(&header)))
	if errno != 0 {
		return -1, fmt.Errorf("install the %s filter: %w", name, errno)
	}
	return int(result), nil
}

// OnProcess installs a filter, and no_new_privs, on every thread.
func OnProcess(name Name) error {
	thread, err := install(name, unix.SECCOMP_FILTER_FLAG_TSYNC)
	if err == nil && thread != 0 {
		return fmt.Errorf("thread %d refused the %s filter", thread, name)
	}
	return err
}

// OnThread installs a filter on the calling thread, which must be locked.
func OnThread(name Name) error {
	_, err := install(name, 0)
	return err
}

// Listen is OnThread for a filter that notifies, and gives its listener.
func Listen(name Name) (int, error) {
	return install(name, restrict.ListenerFlags)
}
