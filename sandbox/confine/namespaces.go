package confine

import (
	"errors"
	"fmt"
	"os"

	"golang.org/x/sys/unix"
)

// ProbeNamespaces runs in a new cell, and tries what building its root will take.
// On Ubuntu a user namespace can be made, but its capabilities are withheld.
func ProbeNamespaces() (*Outside, error) {
	if os.Getpid() != 1 {
		return nil, errors.New("not in a pid namespace")
	}
	if err := unix.MountSetattr(unix.AT_FDCWD, "/", unix.AT_RECURSIVE, &unix.MountAttr{Propagation: unix.MS_PRIVATE}); err != nil {
		return nil, fmt.Errorf("a user namespace can be made, but mounting in it fails: %w", err)
	}
	hostProc, err := unix.Open("/proc", unix.O_PATH|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, fmt.Errorf("open /proc: %w", err)
	}
	// This fails where a container has masked parts of /proc.
	if err := unix.Mount("proc", "/proc", "proc", unix.MS_NOSUID|unix.MS_NODEV|unix.MS_NOEXEC, ""); err != nil {
		return nil, fmt.Errorf("a user namespace can be made, but mounting /proc in it fails: %w", err)
	}
	if err := raiseLoopback(); err != nil {
		return nil, fmt.Errorf("a network namespace can be made, but its loopback cannot be raised: %w", err)
	}
	return &Outside{proc: hostProc, lastUnused: leaveHostsPIDs()}, nil
}

func raiseLoopback() error {
	fd, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	request, err := unix.NewIfreq("lo")
	if err != nil {
		return err
	}
	request.SetUint16(unix.IFF_UP | unix.IFF_LOOPBACK | unix.IFF_RUNNING)
	_ = os.WriteFile("/proc/sys/net/ipv4/ip_unprivileged_port_start", []byte("0"), 0)
	return unix.IoctlIfreq(fd, unix.SIOCSIFFLAGS, request)
}
