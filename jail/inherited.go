package jail

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"

	"nullray/sandbox/procs"
)

// closeInheritedOnExec keeps what nullray's own parent left open out of the jails:
// a descriptor works whatever the policy says of its path.
func closeInheritedOnExec() error {
	fds := procs.Numbered(os.Getpid(), "fd")
	if len(fds) == 0 {
		return errors.New("/proc is not mounted; nullray needs it")
	}
	for _, fd := range fds {
		if fd > unix.Stderr {
			unix.CloseOnExec(fd)
		}
	}
	return nil
}
