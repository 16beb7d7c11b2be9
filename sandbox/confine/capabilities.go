package confine

import (
	"fmt"
	"os"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// rootKeeps lets root work on files that another user owns, inside the grants.
const rootKeeps = 1<<unix.CAP_CHOWN | 1<<unix.CAP_DAC_OVERRIDE | 1<<unix.CAP_FOWNER

type capabilities struct {
	header unix.CapUserHeader
	sets   [2]unix.CapUserData
}

func ownCapabilities() *capabilities {
	c := &capabilities{header: unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}}
	_ = unix.Capget(&c.header, &c.sets[0])
	return c
}

// reduced is what a jailed thread keeps, and whether that is less than it has.
func reduced() (c *capabilities, less bool) {
	c = ownCapabilities()
	before := c.sets
	var kept uint32
	if os.Geteuid() == 0 {
		kept = c.sets[0].Permitted & rootKeeps
	}
	c.sets = [2]unix.CapUserData{{Effective: kept, Permitted: kept}}
	return c, c.sets != before
}

// dropBounding needs CAP_SETPCAP. Without it no_new_privs alone keeps an exec from gaining any.
func dropBounding() {
	for capability := range uintptr(64) {
		if rootKeeps&(uint64(1)<<capability) == 0 && unix.Prctl(unix.PR_CAPBSET_DROP, capability, 0, 0, 0) != nil {
			return
		}
	}
}

func dropOnThread() error {
	dropBounding()
	if c, less := reduced(); less {
		if err := unix.Capset(&c.header, &c.sets[0]); err != nil {
			return fmt.Errorf("drop capabilities: %w", err)
		}
	}
	return nil
}

func dropOnProcess() error {
	if c, less := reduced(); less {
		if _, _, errno := syscall.AllThreadsSyscall(unix.SYS_CAPSET, uintptr(unsafe.Pointer(&c.header)), uintptr(unsafe.Pointer(&c.sets[0])), 0); errno != 0 {
			return fmt.Errorf("drop capabilities: %w", errno)
		}
	}
	return nil
}
