package restrict

import (
	"fmt"
	"os"
	"runtime"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// fileCapabilities let root work on files that another user owns, inside the grants.
const fileCapabilities = 1<<unix.CAP_CHOWN | 1<<unix.CAP_DAC_OVERRIDE | 1<<unix.CAP_FOWNER

type capabilities struct {
	header unix.CapUserHeader
	sets   [2]unix.CapUserData
}

func ownCapabilities() *capabilities {
	c := &capabilities{header: unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}}
	_ = unix.Capget(&c.header, &c.sets[0])
	return c
}

// usuallyKept is what a jailed thread keeps.
func usuallyKept() uint32 {
	if os.Geteuid() == 0 {
		return fileCapabilities
	}
	return 0
}

// reduce leaves the capabilities in kept. set makes the capset call, if one is needed.
func reduce(kept uint32, set func(trap, a1, a2, a3 uintptr) (uintptr, uintptr, syscall.Errno)) error {
	c := ownCapabilities()
	before := c.sets
	kept &= before[0].Permitted
	c.sets = [2]unix.CapUserData{{Effective: kept, Permitted: kept}}
	if c.sets == before {
		return nil
	}
	var pinned runtime.Pinner
	pinned.Pin(c)
	defer pinned.Unpin()
	_, _, errno := set(unix.SYS_CAPSET, uintptr(unsafe.Pointer(&c.header)), uintptr(unsafe.Pointer(&c.sets[0])), 0)
	if errno != 0 {
		return fmt.Errorf("drop capabilities: %w", errno)
	}
	return nil
}

// DropBounding needs CAP_SETPCAP. Without it no_new_privs alone keeps an exec from gaining any.
func DropBounding() {
	for capability := range uintptr(64) {
		if fileCapabilities&(uint64(1)<<capability) != 0 {
			continue
		}
		if err := unix.Prctl(unix.PR_CAPBSET_DROP, capability, 0, 0, 0); err != nil {
			return
		}
	}
}

// DropOnThread takes the calling thread's capabilities, but for root's on files.
func DropOnThread() error {
	DropBounding()
	return reduce(usuallyKept(), syscall.RawSyscall)
}

// DropOnProcess takes them from every thread.
func DropOnProcess() error { return reduce(usuallyKept(), syscall.AllThreadsSyscall) }

// KeepFileCapabilities leaves the calling thread those alone, whoever the user is.
func KeepFileCapabilities() error { return reduce(fileCapabilities, syscall.RawSyscall) }
