package restrict

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"strings"
	"syscall"
	"unsafe"

	ll "github.com/landlock-lsm/go-landlock/landlock/syscall"
	"golang.org/x/sys/unix"

	"nullray/sandbox"
	"nullray/sandbox/procs"
)

// ProbeHost reads what costs nothing to find out.
func ProbeHost() sandbox.Host {
	abi, err := ll.LandlockGetABIVersion()
	if err != nil {
		abi = 0
	}
	_, _, errno := unix.RawSyscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, 0, 0)
	hasFilters := runtime.GOARCH == "amd64" || runtime.GOARCH == "arm64"
	return sandbox.Host{LandlockABI: abi, Seccomp: errno == unix.EFAULT && hasFilters}
}

// ProbeListener says why there can be no mediator, or "". It tries on a thread that then ends.
func ProbeListener() string {
	t := NewThread()
	defer close(t)
	err := t.Do(tryListening)
	if errors.Is(err, unix.EBUSY) {
		return "another seccomp listener is installed already"
	}
	err = errors.Join(err, tryReadingMemory())
	if err != nil {
		return strings.ReplaceAll(err.Error(), "\n", "; ")
	}
	return ""
}

// ListenerFlags install a seccomp filter that notifies. A call that has been received cannot
// be interrupted, so it is never carried out twice.
const ListenerFlags = unix.SECCOMP_FILTER_FLAG_NEW_LISTENER | unix.SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV

func tryListening() error {
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return fmt.Errorf("no_new_privs: %w", err)
	}
	allowAll := unix.SockFprog{Len: 1, Filter: &unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ALLOW}}
	listener, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, ListenerFlags, uintptr(unsafe.Pointer(&allowAll)))
	if errno != 0 {
		return fmt.Errorf("install the mediated filter: %w", errno)
	}
	return unix.Close(int(listener))
}

// probed is global so that it has a fixed address.
var probed byte

func tryReadingMemory() error {
	scope, _ := os.ReadFile("/proc/sys/kernel/yama/ptrace_scope")
	if len(scope) > 0 && scope[0] > '1' {
		return fmt.Errorf("kernel.yama.ptrace_scope is %c, so a command's arguments cannot be read", scope[0])
	}
	to, from := unix.Iovec{Base: new(byte), Len: 1}, unix.RemoteIovec{Base: uintptr(unsafe.Pointer(&probed)), Len: 1}
	_, err := unix.ProcessVMReadv(os.Getpid(), []unix.Iovec{to}, []unix.RemoteIovec{from}, 0)
	return os.NewSyscallError("process_vm_readv", err)
}

// InNamespaces makes a process start in new namespaces. mapIDs then gives it its own ids.
func InNamespaces(attributes *syscall.SysProcAttr) (mapIDs func(pid int) error) {
	attributes.Cloneflags = unix.CLONE_NEWUSER | unix.CLONE_NEWNS | unix.CLONE_NEWPID | unix.CLONE_NEWNET | unix.CLONE_NEWIPC
	const setIDs = 1<<unix.CAP_SETUID | 1<<unix.CAP_SETGID
	if os.Geteuid() == 0 && ownCapabilities().sets[0].Effective&setIDs == setIDs {
		// Root's capabilities count only on files whose owners are mapped, this program's among them.
		attributes.UidMappings, attributes.GidMappings = IdentityMap("uid_map"), IdentityMap("gid_map")
		// The system's folders are mounted by a thread that has left root's groups.
		setgroups, _ := os.ReadFile("/proc/self/setgroups")
		attributes.GidMappingsEnableSetgroups = string(setgroups) == "allow\n"
		return func(int) error { return nil }
	}
	// These build the mounts, and are dropped before any command runs.
	attributes.AmbientCaps = []uintptr{unix.CAP_SYS_ADMIN, unix.CAP_NET_ADMIN, unix.CAP_NET_RAW, unix.CAP_SETPCAP, unix.CAP_DAC_OVERRIDE, unix.CAP_FOWNER, unix.CAP_CHOWN}
	// To map the ids before the exec Go would have to copy this process, which costs a millisecond.
	attributes.Cloneflags |= unix.CLONE_VM | unix.CLONE_VFORK
	return func(pid int) error {
		write := func(file, text string) func() error {
			return func() error { return os.WriteFile(procs.Path(pid, file), []byte(text), 0) }
		}
		own := func(id int) string { return fmt.Sprintln(id, id, 1) }
		return InOrder(write("setgroups", "deny"), write("gid_map", own(os.Getegid())), write("uid_map", own(os.Geteuid())))
	}
}

// IdentityMap maps to itself each id in this process's uid_map or gid_map.
func IdentityMap(file string) (ids []syscall.SysProcIDMap) {
	text, _ := os.ReadFile("/proc/self/" + file)
	for line := range strings.Lines(string(text)) {
		var first, outside, count int
		if _, err := fmt.Sscan(line, &first, &outside, &count); err == nil {
			ids = append(ids, syscall.SysProcIDMap{ContainerID: first, HostID: first, Size: count})
		}
	}
	return ids
}
