package confine

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"syscall"

	ll "github.com/landlock-lsm/go-landlock/landlock/syscall"
	"golang.org/x/sys/unix"

	"nullray/sandbox"
	"nullray/sandbox/filter"
	"nullray/sandbox/mediator"
	"nullray/sandbox/procs"
)

// ProbeHost reads what costs nothing to find out.
func ProbeHost() sandbox.Host {
	abi, err := ll.LandlockGetABIVersion()
	if err != nil {
		abi = 0
	}
	return sandbox.Host{LandlockABI: abi, Seccomp: filter.Available()}
}

// ProbeListener says why there can be no mediator, or "". It tries on a thread that then ends.
func ProbeListener() string {
	t := newThread()
	defer close(t)
	err := t.do(func() error {
		listener, err := filter.Listen(filter.Mediated(false, false))
		if err == nil {
			_ = unix.Close(listener)
		}
		return err
	})
	if errors.Is(err, unix.EBUSY) {
		return "another seccomp listener is installed already"
	}
	if err = errors.Join(err, mediator.Probe()); err != nil {
		return strings.ReplaceAll(err.Error(), "\n", "; ")
	}
	return ""
}

// InNamespaces makes a process start in new namespaces. mapIDs then gives it its own ids.
func InNamespaces(attributes *syscall.SysProcAttr) (mapIDs func(pid int) error) {
	attributes.Cloneflags = unix.CLONE_NEWUSER | unix.CLONE_NEWNS | unix.CLONE_NEWPID | unix.CLONE_NEWNET | unix.CLONE_NEWIPC
	const setIDs = 1<<unix.CAP_SETUID | 1<<unix.CAP_SETGID
	if os.Geteuid() == 0 && ownCapabilities().sets[0].Effective&setIDs == setIDs {
		// Root's capabilities count only on files whose owners are mapped, this program's among them.
		attributes.UidMappings, attributes.GidMappings = identityMap("uid_map"), identityMap("gid_map")
		// The system's folders are mounted by a thread that has left root's groups.
		setgroups, _ := os.ReadFile("/proc/self/setgroups")
		attributes.GidMappingsEnableSetgroups = string(setgroups) == "allow\n"
		return func(int) error { return nil }
	}
	// These build the mounts, and are dropped before any command runs.
	attributes.AmbientCaps = []uintptr{unix.CAP_SYS_ADMIN, unix.CAP_NET_ADMIN, unix.CAP_SETPCAP, unix.CAP_DAC_OVERRIDE, unix.CAP_FOWNER, unix.CAP_CHOWN}
	// To map the ids before the exec Go would have to copy this process, which costs a millisecond.
	attributes.Cloneflags |= unix.CLONE_VM | unix.CLONE_VFORK
	return func(pid int) error {
		write := func(file, text string) func() error {
			return func() error { return os.WriteFile(procs.Path(pid, file), []byte(text), 0) }
		}
		own := func(id int) string { return fmt.Sprintln(id, id, 1) }
		return inOrder(write("setgroups", "deny"), write("gid_map", own(os.Getegid())), write("uid_map", own(os.Geteuid())))
	}
}

func identityMap(file string) (ids []syscall.SysProcIDMap) {
	text, _ := os.ReadFile("/proc/self/" + file)
	for line := range strings.Lines(string(text)) {
		var first, outside, count int
		if _, err := fmt.Sscan(line, &first, &outside, &count); err == nil {
			ids = append(ids, syscall.SysProcIDMap{ContainerID: first, HostID: first, Size: count})
		}
	}
	return ids
}

// ProbeNamespaces runs in a new cell, and tries what building its root will take.
// On Ubuntu a user namespace can be made, but its capabilities are withheld.
func ProbeNamespaces() error {
	if os.Getpid() != 1 {
		return errors.New("not in a pid namespace")
	}
	if err := unix.MountSetattr(unix.AT_FDCWD, "/", unix.AT_RECURSIVE, &unix.MountAttr{Propagation: unix.MS_PRIVATE}); err != nil {
		return fmt.Errorf("a user namespace can be made, but mounting in it fails: %w", err)
	}
	// This fails where a container has masked parts of /proc.
	if err := unix.Mount("proc", "/proc", "proc", unix.MS_NOSUID|unix.MS_NODEV|unix.MS_NOEXEC, ""); err != nil {
		return fmt.Errorf("a user namespace can be made, but mounting /proc in it fails: %w", err)
	}
	if err := raiseLoopback(); err != nil {
		return fmt.Errorf("a network namespace can be made, but its loopback cannot be raised: %w", err)
	}
	return nil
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
