//go:build cgo

package main

import (
	"slices"

	seccomp "github.com/seccomp/libseccomp-golang"
	"golang.org/x/sys/unix"

	"nullray/sandbox/filter"
)

func tables() map[filter.Name]table {
	all := map[filter.Name]table{
		filter.Agent:              {fail(unix.ENOSYS), agent()},
		filter.Proxy:              {fail(unix.ENOSYS), proxy()},
		filter.Server:             {fail(unix.ENOSYS), server()},
		filter.Namespaced:         {seccomp.ActAllow, slices.Concat(command(), noSetuidFiles(), noSetuidModes(), capped(), unopenedReads(), outsiders(), threadNames(), gitObjects(), copiedConfigs())},
		filter.NamespacedRemovals: {seccomp.ActAllow, slices.Concat(command(), noSetuidFiles(), noSetuidModes(), capped(), unopenedReads(), outsiders(), threadNames(), gitObjects(), copiedConfigs(), removals())},
		filter.NamespacedWrites:   {seccomp.ActAllow, slices.Concat(command(), noFileIoctls(), capped(), unopenedReads(), outsiders(), copiedConfigs(), removals(), linkedWrites())},
		filter.NamespacedAlone:    {seccomp.ActAllow, slices.Concat(command(), noSetuidFiles(), noSetuidModes(), noAllocation(), noXattrsByPath())},
		filter.Static:             {seccomp.ActAllow, slices.Concat(command(), sharedHost(), noSetuidFiles(), noAllocation(), noXattrsByPath(), static())},
		filter.Pinned:             {seccomp.ActAllow, []rule{answer(unix.EPERM, "sched_setaffinity")}},
		filter.Exempt:             {seccomp.ActAllow, []rule{answer(0, "landlock_restrict_self capset")}},
	}
	for _, reads := range []bool{false, true} {
		for _, signals := range []bool{false, true} {
			all[filter.Mediated(reads, signals)] = table{seccomp.ActAllow, slices.Concat(command(), sharedHost(), capped(), lookUps(), mediated(reads, signals))}
		}
	}
	return all
}

// goRuntime is what a Go program that reads and writes files needs.
const goRuntime = `read write readv writev pread64 pwrite64 lseek close openat fstat newfstatat statx fstatfs statfs getdents64
	readlinkat faccessat faccessat2 mkdirat unlinkat renameat renameat2 linkat symlinkat ftruncate fallocate fsync fdatasync flock
	fcntl dup dup3 pipe2 fchmod getcwd umask copy_file_range sendfile splice fadvise64
	mmap munmap mremap mprotect madvise mincore brk
	futex sched_yield sched_getaffinity nanosleep clock_nanosleep clock_gettime gettimeofday restart_syscall
	rt_sigaction rt_sigprocmask rt_sigreturn sigaltstack setitimer timer_create timer_settime timer_delete
	epoll_create1 epoll_ctl epoll_wait epoll_pwait eventfd2 poll ppoll select pselect6
	recvmsg sendmsg getsockopt getsockname getpeername shutdown
	getpid getppid gettid getuid geteuid getgid getegid getgroups getpgid getrusage getrandom uname sysinfo
	prctl arch_prctl exit exit_group`

// agent starts threads but no process, opens no socket and signals only itself.
func agent() []rule {
	terminal := []uint64{unix.TCGETS, unix.TCSETS, unix.TCSETSW, unix.TCSETSF, unix.TCFLSH, unix.TIOCGWINSZ, unix.TIOCGPGRP, unix.TIOCINQ}
	return append(each(terminal, func(request uint64) rule { return allow("ioctl", is(1, request)) }),
		allow(goRuntime),
		allow("clone", has(0, unix.CLONE_THREAD)),
		allow("kill tgkill", is(0, filter.OwnPID)),
		allow("prlimit64", is(0, 0)),
		allow("fchown"),                              // not fchownat: Landlock does not guard a change of owner by path
		allow("utimensat", masked(1, ^uint64(0), 0)), // on a descriptor only
		answer(unix.EPERM, "execve execveat socket socketpair connect fork vfork"))
}

// proxy moves bytes between the descriptors that it is handed. It opens no file and no socket.
func proxy() []rule {
	return []rule{
		allow(`read write writev pread64 close fstat fcntl pipe2 splice recvmsg getsockopt getsockname getpeername shutdown
			mmap munmap mprotect madvise futex sched_yield sched_getaffinity nanosleep clock_gettime restart_syscall
			rt_sigaction rt_sigprocmask rt_sigreturn sigaltstack epoll_create1 epoll_ctl epoll_pwait eventfd2
			getpid gettid getrandom arch_prctl exit exit_group`),
		allow("sendmsg", masked(2, unix.MSG_FASTOPEN, 0)), // Fast Open connects without connect
		allow("clone", has(0, unix.CLONE_THREAD)),
		allow("tgkill", is(0, filter.OwnPID)),
		answer(unix.EPERM, "openat execve execveat socket socketpair connect fork vfork"),
	}
}

const (
	metadata = `chmod fchmodat chown fchown lchown fchownat utime utimes futimesat utimensat
		setxattr lsetxattr fsetxattr removexattr lremovexattr fremovexattr truncate`
	sharedIPC = `shmget shmat shmdt shmctl semget semop semtimedop semctl msgget msgsnd msgrcv msgctl
		mq_open mq_unlink mq_timedsend mq_timedreceive mq_notify mq_getsetattr`
	signalling = "kill tkill tgkill rt_sigqueueinfo rt_tgsigqueueinfo"
	scheduling = "sched_setparam sched_setscheduler sched_setattr"
	// guarding is what a cell's server needs and its commands do not get.
	guarding = "fsopen fsconfig fsmount open_tree move_mount mount_setattr pidfd_getfd"
)

// everyday is what ordinary programs use beyond that.
const everyday = `open creat stat lstat access readlink getdents mkdir rmdir unlink rename link symlink mknod mknodat chdir fchdir
	preadv pwritev preadv2 pwritev2 readahead tee vmsplice sync syncfs sync_file_range close_range dup2 pipe ioctl
	getxattr lgetxattr fgetxattr listxattr llistxattr flistxattr memfd_create
	inotify_init inotify_init1 inotify_add_watch inotify_rm_watch
	io_setup io_destroy io_submit io_cancel io_getevents io_pgetevents
	msync remap_file_pages mlock mlock2 munlock mlockall munlockall membarrier pkey_alloc pkey_free pkey_mprotect get_mempolicy set_mempolicy mbind
	fork vfork execve execveat wait4 waitid set_tid_address set_robust_list get_robust_list rseq futex_waitv
	setsid getsid setpgid getpgrp getresuid getresgid setuid setgid setreuid setregid setresuid setresgid setfsuid setfsgid setgroups
	capget capset getrlimit setrlimit prlimit64 getpriority setpriority ioprio_get ioprio_set getcpu times time adjtimex clock_adjtime
	sched_setaffinity sched_getparam sched_setparam sched_getscheduler sched_setscheduler sched_getattr sched_setattr
	sched_get_priority_max sched_get_priority_min sched_rr_get_interval
	alarm pause getitimer clock_getres timer_gettime timer_getoverrun timerfd_create timerfd_settime timerfd_gettime
	rt_sigpending rt_sigsuspend rt_sigtimedwait signalfd signalfd4 pidfd_open pidfd_send_signal
	epoll_create epoll_pwait2 eventfd
	bind listen accept accept4 connect setsockopt sendto recvfrom sendmmsg recvmmsg
	ptrace process_vm_readv process_vm_writev
	seccomp landlock_create_ruleset landlock_add_rule landlock_restrict_self`

// server is all that anything in a cell may call. The rest, io_uring and clone3
// among it, answers ENOSYS, on which programs fall back.
func server() []rule {
	namespaces := []uint64{unix.CLONE_NEWUSER, unix.CLONE_NEWNS, unix.CLONE_NEWNET, unix.CLONE_NEWPID, unix.CLONE_NEWIPC, unix.CLONE_NEWUTS, unix.CLONE_NEWCGROUP}
	var anyNamespace uint64
	for _, flag := range namespaces {
		anyNamespace |= flag
	}
	const noRandomize, uname26 = 0x40000, 0x20000
	return slices.Concat(
		[]rule{
			allow(goRuntime), allow(everyday), allow(metadata), allow(sharedIPC), allow(signalling), allow(guarding), allow("openat2"),
			allow("clone", masked(0, anyNamespace, 0)),
			allow("unshare", masked(0, anyNamespace|unix.CLONE_NEWTIME, 0)),
			allow("socketpair", is(0, unix.AF_UNIX)),
			answer(unix.EPERM, "mount umount2 pivot_root chroot setns bpf perf_event_open userfaultfd keyctl add_key request_key"),
		},
		each(namespaces, func(flag uint64) rule { return answer(unix.EPERM, "clone unshare", has(0, flag)) }),
		each([]uint64{unix.AF_UNIX, unix.AF_INET, unix.AF_INET6, unix.AF_NETLINK}, func(family uint64) rule { return allow("socket", is(0, family)) }),
		each([]uint64{0, noRandomize, uname26, 0xffffffff}, func(persona uint64) rule { return allow("personality", is(0, persona)) }),
	)
}

// command is what no command may do. openat2 hides its flags from a filter.
func command() []rule {
	return []rule{
		answer(unix.EPERM, guarding),
		answer(unix.ENOSYS, "openat2"),
		answer(unix.EPERM, "ioctl", is(1, unix.TIOCSTI)),
		answer(unix.EPERM, "ioctl", is(1, unix.TIOCLINUX)),
	}
}

// noSetuidFiles keeps a command from leaving others a way to become its user.
func noSetuidFiles() []rule {
	const tmpfile = 0x400000 // __O_TMPFILE, the same on both architectures
	return []rule{
		answer(unix.EPERM, "creat mknod", has(1, unix.S_ISUID)),
		answer(unix.EPERM, "mknodat", has(2, unix.S_ISUID)),
		answer(unix.EPERM, "open", has(1, unix.O_CREAT), has(2, unix.S_ISUID)),
		answer(unix.EPERM, "open", has(1, tmpfile), has(2, unix.S_ISUID)),
		answer(unix.EPERM, "openat", has(2, unix.O_CREAT), has(3, unix.S_ISUID)),
		answer(unix.EPERM, "openat", has(2, tmpfile), has(3, unix.S_ISUID)),
	}
}

func noSetuidModes() []rule {
	return []rule{answer(unix.EPERM, "chmod fchmod", has(1, unix.S_ISUID)), answer(unix.EPERM, "fchmodat", has(2, unix.S_ISUID))}
}

// capped are the calls that could undo a cap, or slow down the watchdog or a process outside.
func capped() []rule {
	return []rule{
		notify("fallocate sched_setaffinity"),
		notify("setpriority ioprio_set"),
		notify(scheduling, nonZero(0)),
		notify("prlimit64", nonZero(0), nonZero(2)),
		// A newer listener would be asked first.
		answer(unix.EBUSY, "seccomp", has(1, unix.SECCOMP_FILTER_FLAG_NEW_LISTENER)),
	}
}

// noAllocation makes programs write instead, at a pace that the watchdog can follow.
func noAllocation() []rule {
	return []rule{answer(unix.EOPNOTSUPP, "fallocate", masked(1, unix.FALLOC_FL_PUNCH_HOLE, 0))}
}

// noFileIoctls refuses the families of ioctl that change a file through a descriptor opened for reading.
func noFileIoctls() []rule {
	const ioctlWrites, ioctlType = 0x40000000, 0xff00
	return each([]uint64{'f' << 8, 'X' << 8, 'v' << 8, 0x94 << 8, 0xf5 << 8}, func(family uint64) rule {
		return answer(unix.EOPNOTSUPP, "ioctl", masked(1, ioctlWrites|ioctlType, ioctlWrites|family))
	})
}

// unopenedReads tell something of a file that Landlock would not let a command open.
func unopenedReads() []rule { return []rule{notify("getxattr lgetxattr inotify_add_watch")} }

// outsiders are the signals that may be meant for a process of the host's, which must not look gone.
func outsiders() []rule {
	return []rule{notify("kill", is(1, 0)), notify("kill", seccomp.ScmpCondition{Argument: 0, Op: seccomp.CompareLess, Operand1: filter.FirstCellPID})}
}

// threadNames are the opens of pthread_setname_np in glibc and in musl. Few others have just these flags.
func threadNames() []rule {
	const largeFile = 0x8000 | 0x20000 // on either architecture
	const telling = 0xffffffff &^ (unix.O_CLOEXEC | largeFile)
	return slices.Concat(
		each([]uint64{unix.O_RDWR, unix.O_WRONLY}, func(flags uint64) rule { return notify("open", masked(1, telling, flags)) }),
		each([]uint64{unix.O_RDWR, unix.O_WRONLY}, func(flags uint64) rule { return notify("openat", masked(2, telling, flags)) }))
}

func noXattrsByPath() []rule { return []rule{answer(unix.EOPNOTSUPP, "getxattr lgetxattr")} }

// gitObjects is how git puts an object in place, which must not be a stand-in.
func gitObjects() []rule { return []rule{notify("link linkat")} }

// copiedConfigs is how cp copies a repository's config, which is a symlink with namespaces.
func copiedConfigs() []rule { return []rule{notify("symlink symlinkat")} }

func removals() []rule { return []rule{notify("unlink unlinkat rmdir"), stayReadable()} }

// linkedWrites are the calls that make or change a file, and those that change its
// names, which must hold still while the mediator counts them.
func linkedWrites() []rule {
	rules := []rule{
		notify(metadata + " fchmod creat link linkat rename renameat renameat2"),
		answer(unix.EPERM, "mknod", has(1, unix.S_ISUID)),
		answer(unix.EPERM, "mknodat", has(2, unix.S_ISUID)),
		noOwnLandlock(),
	}
	for i, call := range []string{"open", "openat"} {
		at := uint(i + 1) // of the flags
		for _, change := range []uint64{unix.O_WRONLY, unix.O_RDWR, unix.O_TRUNC, unix.O_CREAT} {
			rules = append(rules, notify(call, masked(at, unix.O_PATH|change, change)))
		}
	}
	return rules
}

// stayReadable keeps a command's memory open to the mediator.
func stayReadable() rule { return answer(0, "prctl", is(0, unix.PR_SET_DUMPABLE)) }

// noOwnLandlock answers as a kernel with Landlock turned off: a command's own rules would not bind the mediator.
func noOwnLandlock() rule {
	return answer(unix.EOPNOTSUPP, "landlock_create_ruleset landlock_add_rule landlock_restrict_self")
}

// sharedHost closes what namespaces would have made private, and Landlock does not see.
func sharedHost() []rule {
	const fSetSig = 10
	return append(noFileIoctls(),
		answer(unix.EPERM, sharedIPC),
		answer(unix.EINVAL, "fcntl", is(1, fSetSig)),
		// Fast Open connects without connect.
		answer(unix.EOPNOTSUPP, "sendto sendmmsg", has(3, unix.MSG_FASTOPEN)),
		answer(unix.EOPNOTSUPP, "sendmsg", has(2, unix.MSG_FASTOPEN)),
		answer(unix.ENOPROTOOPT, "setsockopt", is(1, unix.IPPROTO_TCP), is(2, unix.TCP_FASTOPEN_CONNECT)))
}

const socketType = 0xf

// A datagram socket can name any address in each send. SOCK_RAW means the same to AF_UNIX.
var datagrams = []uint64{unix.SOCK_DGRAM, unix.SOCK_RAW}

// static refuses all that the mediator would have judged.
func static() []rule {
	const ioprioWhoUser = 3
	return append(each(datagrams, func(kind uint64) rule { return answer(unix.EACCES, "socketpair", masked(1, socketType, kind)) }),
		answer(unix.EPERM, metadata+" fchmod"),
		answer(unix.EACCES, "socket"),
		// A command may schedule and limit only itself, as process 0.
		answer(unix.EPERM, scheduling+" sched_setaffinity", nonZero(0)),
		answer(unix.EPERM, "prlimit64", nonZero(0), nonZero(2)),
		answer(unix.EPERM, "setpriority ioprio_set", nonZero(1)),
		answer(unix.EPERM, "setpriority", is(0, unix.PRIO_USER)),
		answer(unix.EPERM, "ioprio_set", is(0, ioprioWhoUser)),
		// Before Landlock 3, truncating needs no right of its own.
		answer(unix.EACCES, "open", masked(1, unix.O_ACCMODE|unix.O_TRUNC, unix.O_TRUNC)),
		answer(unix.EACCES, "open", masked(1, unix.O_ACCMODE, unix.O_ACCMODE)),
		answer(unix.EACCES, "openat", masked(2, unix.O_ACCMODE|unix.O_TRUNC, unix.O_TRUNC)),
		answer(unix.EACCES, "openat", masked(2, unix.O_ACCMODE, unix.O_ACCMODE)))
}

func mediated(reads, signals bool) []rule {
	rules := append(mediatedSockets(),
		notify(metadata+" fchmod getxattr lgetxattr"),
		notify("creat mkdir mkdirat rmdir unlink unlinkat rename renameat renameat2 link linkat symlink symlinkat mknod mknodat"),
		stayReadable(), noOwnLandlock())
	// An O_PATH descriptor gives nothing that is not judged when it is used.
	flags := []uint64{unix.O_WRONLY, unix.O_RDWR, unix.O_CREAT, unix.O_TRUNC}
	if reads {
		flags = []uint64{0}
		// A lock waits until the mediator has closed its copy of the file.
		rules = append(rules, notify("flock"))
		rules = append(rules, each([]uint64{unix.F_OFD_SETLK, unix.F_OFD_SETLKW, unix.F_SETLEASE}, func(lock uint64) rule { return notify("fcntl", is(1, lock)) })...)
	}
	if !reads {
		// Git reads a config with no flag but this, and must get the cell's copy. Most programs add O_CLOEXEC.
		const others = 0xffffffff &^ (0x8000 | 0x20000) // less O_LARGEFILE on either architecture
		rules = append(rules, notify("openat", masked(2, others, unix.O_RDONLY)))
	}
	for _, flag := range flags {
		rules = append(rules, notify("openat", masked(2, unix.O_PATH|flag, flag)))
	}
	if signals {
		const fSetOwn, fSetOwnEx, fioSetOwn, siocSetPgrp = 8, 15, 0x8901, 0x8902
		rules = append(rules, notify(signalling), notify("fcntl", is(1, fSetOwn)),
			answer(unix.ENOSYS, "pidfd_send_signal"),
			answer(unix.EPERM, "fcntl", is(1, fSetOwnEx)),
			answer(unix.EPERM, "ioctl", is(1, fioSetOwn)),
			answer(unix.EPERM, "ioctl", is(1, siocSetPgrp)))
	} else {
		rules = append(rules, notify("kill", is(1, 0))) // see outsiders
	}
	return rules
}
