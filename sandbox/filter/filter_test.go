package filter

import (
	"encoding/binary"
	"runtime"
	"testing"

	"golang.org/x/net/bpf"
	"golang.org/x/sys/unix"
)

const pid = 4242

var auditArch = map[string]uint32{"amd64": unix.AUDIT_ARCH_X86_64, "arm64": unix.AUDIT_ARCH_AARCH64}

// verdict runs a filter on a struct seccomp_data, whose words the VM reads as big-endian.
func verdict(t *testing.T, name Name, arch string, as, number uint32, args ...uint64) uint32 {
	t.Helper()
	program, err := Program(name, arch, pid)
	if err != nil {
		t.Fatal(err)
	}
	var instructions []bpf.Instruction
	for _, i := range program {
		instructions = append(instructions, bpf.RawInstruction{Op: i.Code, Jt: i.Jt, Jf: i.Jf, K: i.K}.Disassemble())
	}
	vm, err := bpf.NewVM(instructions)
	if err != nil {
		t.Fatal(err)
	}
	data := make([]byte, 64)
	binary.BigEndian.PutUint32(data, number)
	binary.BigEndian.PutUint32(data[4:], as)
	for i, arg := range args {
		binary.BigEndian.PutUint64(data[16+8*i:], arg<<32|arg>>32)
	}
	result, err := vm.Run(data)
	if err != nil {
		t.Fatal(err)
	}
	return uint32(result)
}

func errno(e unix.Errno) uint32 { return unix.SECCOMP_RET_ERRNO | uint32(e) }

func TestVerdicts(t *testing.T) {
	const allow, notify, high = unix.SECCOMP_RET_ALLOW, unix.SECCOMP_RET_USER_NOTIF, 1 << 40
	for i, c := range []struct {
		name   Name
		number uint32
		args   []uint64
		want   uint32
	}{
		{Agent, unix.SYS_EXECVE, nil, errno(unix.EPERM)},
		{Agent, unix.SYS_SOCKET, nil, errno(unix.EPERM)},
		{Agent, unix.SYS_CLONE, []uint64{uint64(unix.SIGCHLD)}, errno(unix.ENOSYS)},
		{Agent, unix.SYS_CLONE, []uint64{unix.CLONE_THREAD}, allow},
		{Agent, unix.SYS_KILL, []uint64{pid}, allow},
		{Agent, unix.SYS_KILL, []uint64{pid + 1}, errno(unix.ENOSYS)},
		{Agent, unix.SYS_IOCTL, []uint64{0, unix.TIOCSTI}, errno(unix.ENOSYS)},
		{Agent, unix.SYS_FCHMODAT, nil, errno(unix.ENOSYS)},
		{Proxy, unix.SYS_OPENAT, nil, errno(unix.EPERM)},
		{Proxy, unix.SYS_EXECVE, nil, errno(unix.EPERM)},
		{Proxy, unix.SYS_SOCKET, nil, errno(unix.EPERM)},
		{Proxy, unix.SYS_CONNECT, nil, errno(unix.EPERM)},
		{Proxy, unix.SYS_ACCEPT4, nil, errno(unix.ENOSYS)},
		{Proxy, unix.SYS_SENDTO, nil, errno(unix.ENOSYS)},
		{Proxy, unix.SYS_SENDMSG, []uint64{0, 0, unix.MSG_FASTOPEN}, errno(unix.ENOSYS)},
		{Proxy, unix.SYS_CLONE, []uint64{uint64(unix.SIGCHLD)}, errno(unix.ENOSYS)},
		{Proxy, unix.SYS_TGKILL, []uint64{pid + 1}, errno(unix.ENOSYS)},
		{Server, unix.SYS_IO_URING_SETUP, nil, errno(unix.ENOSYS)},
		{Server, unix.SYS_FCHMODAT2, nil, errno(unix.ENOSYS)},
		{Server, 999, nil, errno(unix.ENOSYS)},
		{Server, unix.SYS_SOCKET, []uint64{unix.AF_VSOCK}, errno(unix.ENOSYS)},
		{Server, unix.SYS_CLONE, []uint64{unix.CLONE_NEWUSER | unix.CLONE_VM}, errno(unix.EPERM)},
		{Namespaced, unix.SYS_IOCTL, []uint64{0, high | unix.TIOCSTI}, errno(unix.EPERM)},
		{Namespaced, unix.SYS_MOVE_MOUNT, nil, errno(unix.EPERM)},
		{Namespaced, unix.SYS_OPENAT, []uint64{0, 0, unix.O_WRONLY | unix.O_CREAT | unix.O_TRUNC}, allow},
		{Namespaced, unix.SYS_OPENAT, []uint64{0, 0, unix.O_RDWR | unix.O_CLOEXEC}, notify},
		{Namespaced, unix.SYS_KILL, []uint64{FirstCellPID + 1, 9}, allow},
		{Namespaced, unix.SYS_KILL, []uint64{FirstCellPID - 1, 9}, notify},
		{Namespaced, unix.SYS_SYMLINKAT, nil, notify},
		{Namespaced, unix.SYS_GETXATTR, nil, notify},
		{Namespaced, unix.SYS_FALLOCATE, nil, notify},
		{NamespacedWrites, unix.SYS_OPENAT, []uint64{0, 0, unix.O_RDONLY}, allow},
		{NamespacedWrites, unix.SYS_OPENAT, []uint64{0, 0, unix.O_WRONLY | unix.O_CREAT | unix.O_EXCL, 0o644}, notify},
		{NamespacedWrites, unix.SYS_OPENAT, []uint64{0, 0, unix.O_WRONLY | unix.O_CREAT | unix.O_EXCL, 0o4755}, notify},
		{NamespacedWrites, unix.SYS_OPENAT, []uint64{0, 0, unix.O_WRONLY | unix.O_EXCL}, notify},
		{NamespacedWrites, unix.SYS_OPENAT, []uint64{0, 0, unix.O_RDWR | unix.O_CREAT}, notify},
		{NamespacedWrites, unix.SYS_OPENAT, []uint64{0, 0, unix.O_TRUNC}, notify},
		{NamespacedAlone, unix.SYS_FALLOCATE, nil, errno(unix.EOPNOTSUPP)},
		{Static, unix.SYS_SETPRIORITY, []uint64{unix.PRIO_PROCESS, 1}, errno(unix.EPERM)},
		{Static, unix.SYS_SETPRIORITY, []uint64{unix.PRIO_PROCESS, 0}, allow},
		{Mediated(false, false), unix.SYS_OPENAT, []uint64{0, 0, unix.O_RDONLY | unix.O_CLOEXEC}, allow},
		{Mediated(false, false), unix.SYS_OPENAT, []uint64{0, 0, unix.O_RDONLY}, notify},
		{Mediated(false, false), unix.SYS_OPENAT, []uint64{0, 0, unix.O_TRUNC}, notify},
		{Mediated(true, false), unix.SYS_OPENAT, []uint64{0, 0, unix.O_RDONLY}, notify},
		{Mediated(true, false), unix.SYS_OPENAT2, nil, errno(unix.ENOSYS)},
		{Mediated(true, false), unix.SYS_KILL, []uint64{1, 9}, allow},
		{Mediated(true, false), unix.SYS_KILL, []uint64{1, 0}, notify},
		{Mediated(false, true), unix.SYS_KILL, nil, notify},
		{Mediated(false, false), unix.SYS_SENDTO, []uint64{0, 0, 0, 0, 0}, allow},
		{Mediated(false, false), unix.SYS_SENDTO, []uint64{0, 0, 0, 0, high}, notify},
		{Mediated(false, false), unix.SYS_SENDTO, []uint64{0, 0, 0, unix.MSG_FASTOPEN, 1}, errno(unix.EOPNOTSUPP)},
		{Mediated(false, false), unix.SYS_SENDMSG, nil, notify},
		{Mediated(false, false), unix.SYS_SENDMSG, []uint64{0, 0, unix.MSG_FASTOPEN}, errno(unix.EOPNOTSUPP)},
		{Mediated(false, false), unix.SYS_SENDMMSG, nil, notify},
		{Mediated(false, false), unix.SYS_CLONE, []uint64{unix.CLONE_FILES}, notify},
		{Mediated(false, false), unix.SYS_CLONE, []uint64{unix.CLONE_FILES | unix.CLONE_THREAD}, allow},
		{Mediated(false, false), unix.SYS_SETSOCKOPT, []uint64{0, unix.SOL_IP, unix.MCAST_JOIN_GROUP}, errno(unix.ENODEV)},
		{Mediated(false, false), unix.SYS_SETSOCKOPT, []uint64{0, unix.SOL_IP, unix.IP_TTL}, allow},
		{Mediated(false, false), unix.SYS_PIDFD_GETFD, nil, errno(unix.EPERM)},
		{Mediated(false, false), unix.SYS_UNSHARE, []uint64{PlainFork}, errno(0)},
		{Mediated(false, false), unix.SYS_UNSHARE, []uint64{unix.CLONE_NEWUSER}, allow}, // and so as in Server
		{Server, unix.SYS_UNSHARE, []uint64{PlainFork}, errno(unix.EPERM)},
		{Static, unix.SYS_FCHMOD, nil, errno(unix.EPERM)},
		{Static, unix.SYS_SOCKETPAIR, []uint64{unix.AF_UNIX, unix.SOCK_RAW | unix.SOCK_CLOEXEC}, errno(unix.EACCES)},
	} {
		if got := verdict(t, c.name, runtime.GOARCH, auditArch[runtime.GOARCH], c.number, c.args...); got != c.want {
			t.Errorf("row %d: %#x, want %#x", i, got, c.want)
		}
	}
}

func TestEachArchitectureKillsAForeignCall(t *testing.T) {
	for arch, own := range auditArch {
		openat := map[string]uint32{"amd64": 257, "arm64": 56}[arch]
		for _, name := range []Name{Agent, Server, Namespaced, Static, Mediated(false, true)} {
			if verdict(t, name, arch, unix.AUDIT_ARCH_I386, openat) != unix.SECCOMP_RET_KILL_PROCESS || verdict(t, name, arch, own, openat, 0, 0, unix.O_CLOEXEC) != unix.SECCOMP_RET_ALLOW {
				t.Errorf("%s on %s", name, arch)
			}
		}
	}
}
