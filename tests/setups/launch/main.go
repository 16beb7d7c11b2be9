//go:build cgo

// Command launch runs a program as a locked-down host would: as another user, under
// Docker's default seccomp profile and capabilities, or where mounting fails.
package main

import (
	"errors"
	"flag"
	"log"
	"os"
	"runtime"
	"strings"
	"syscall"

	profiles "github.com/moby/profiles/seccomp"
	specs "github.com/opencontainers/runtime-spec/specs-go"
	seccomp "github.com/seccomp/libseccomp-golang"
	"golang.org/x/sys/unix"
)

var (
	uid      = flag.Int("uid", -1, "become this user")
	docker   = flag.Bool("docker", false, "Docker's seccomp profile, capabilities and read-only cgroups")
	refuse   = flag.String("refuse", "", "system calls that fail with EPERM")
	missing  = flag.String("missing", "", "system calls that fail with ENOSYS")
	listener = flag.Bool("listener", false, "install a seccomp listener first")
	binds    = flag.String("bind", "", "FROM=TO pairs to mount, in a private mount namespace")
)

var dockerCapabilities = map[uintptr]string{
	unix.CAP_CHOWN: "CAP_CHOWN", unix.CAP_DAC_OVERRIDE: "CAP_DAC_OVERRIDE", unix.CAP_FSETID: "CAP_FSETID", unix.CAP_FOWNER: "CAP_FOWNER",
	unix.CAP_MKNOD: "CAP_MKNOD", unix.CAP_NET_RAW: "CAP_NET_RAW", unix.CAP_SETGID: "CAP_SETGID", unix.CAP_SETUID: "CAP_SETUID",
	unix.CAP_SETFCAP: "CAP_SETFCAP", unix.CAP_SETPCAP: "CAP_SETPCAP", unix.CAP_NET_BIND_SERVICE: "CAP_NET_BIND_SERVICE",
	unix.CAP_SYS_CHROOT: "CAP_SYS_CHROOT", unix.CAP_KILL: "CAP_KILL", unix.CAP_AUDIT_WRITE: "CAP_AUDIT_WRITE",
}

func check(err error) {
	if err != nil {
		log.Fatal("launch: ", err)
	}
}

func main() {
	runtime.LockOSThread()
	flag.Parse()
	if os.Geteuid() == 0 && (*docker || *binds != "") {
		check(mountPrivately())
	}
	for _, denial := range []struct {
		calls string
		errno unix.Errno
	}{{*refuse, unix.EPERM}, {*missing, unix.ENOSYS}} {
		if denial.calls != "" {
			load(seccomp.ActAllow, func(f *seccomp.ScmpFilter) { add(f, strings.Fields(denial.calls), fail(uint(denial.errno)), nil) })
		}
	}
	if *listener {
		fd, err := load(seccomp.ActAllow, func(f *seccomp.ScmpFilter) { add(f, []string{"acct"}, seccomp.ActNotify, nil) }).GetNotifFd()
		check(err)
		_, err = unix.FcntlInt(uintptr(fd), unix.F_SETFD, 0)
		check(err)
	}
	if *docker {
		asInDocker()
	}
	if *uid >= 0 && *uid != os.Geteuid() {
		check(errors.Join(syscall.Setgroups(nil), syscall.Setgid(*uid), syscall.Setuid(*uid)))
	}
	check(unix.Exec(flag.Arg(0), flag.Args(), os.Environ()))
}

func mountPrivately() error {
	if err := unix.Unshare(unix.CLONE_NEWNS); err != nil {
		return err
	}
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""); err != nil {
		return err
	}
	var err error
	for pair := range strings.FieldsSeq(*binds) {
		from, to, _ := strings.Cut(pair, "=")
		err = errors.Join(err, unix.Mount(from, to, "", unix.MS_BIND, ""))
	}
	if *docker {
		err = errors.Join(err, unix.MountSetattr(unix.AT_FDCWD, "/sys/fs/cgroup", unix.AT_RECURSIVE, &unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY}))
	}
	return err
}

func asInDocker() {
	spec := &specs.Spec{Process: &specs.Process{Capabilities: &specs.LinuxCapabilities{}}}
	for _, name := range dockerCapabilities {
		spec.Process.Capabilities.Bounding = append(spec.Process.Capabilities.Bounding, name)
	}
	profile, err := profiles.GetDefaultProfile(spec)
	check(err)
	operators := map[specs.LinuxSeccompOperator]seccomp.ScmpCompareOp{specs.OpEqualTo: seccomp.CompareEqual, specs.OpNotEqual: seccomp.CompareNotEqual,
		specs.OpMaskedEqual: seccomp.CompareMaskedEqual, specs.OpLessThan: seccomp.CompareLess, specs.OpGreaterThan: seccomp.CompareGreater}
	load(fail(*profile.DefaultErrnoRet), func(f *seccomp.ScmpFilter) {
		for _, rule := range profile.Syscalls {
			action := seccomp.ActAllow
			if rule.Action == specs.ActErrno {
				action = fail(*rule.ErrnoRet)
			}
			var conditions []seccomp.ScmpCondition
			for _, arg := range rule.Args {
				conditions = append(conditions, seccomp.ScmpCondition{Argument: arg.Index, Op: operators[arg.Op], Operand1: arg.Value, Operand2: arg.ValueTwo})
			}
			add(f, rule.Names, action, conditions)
		}
	})
	for capability := uintptr(0); capability <= unix.CAP_LAST_CAP && os.Geteuid() == 0; capability++ {
		if dockerCapabilities[capability] == "" {
			check(unix.Prctl(unix.PR_CAPBSET_DROP, capability, 0, 0, 0))
		}
	}
}

func fail(errno uint) seccomp.ScmpAction { return seccomp.ActErrno.SetReturnCode(int16(errno)) }

// add skips the names that libseccomp does not know, as runc does.
func add(f *seccomp.ScmpFilter, names []string, action seccomp.ScmpAction, conditions []seccomp.ScmpCondition) {
	for _, name := range names {
		if call, err := seccomp.GetSyscallFromName(name); err == nil {
			check(f.AddRuleConditional(call, action, conditions))
		}
	}
}

func load(otherwise seccomp.ScmpAction, fill func(*seccomp.ScmpFilter)) *seccomp.ScmpFilter {
	f, err := seccomp.NewFilter(otherwise)
	check(err)
	check(f.SetNoNewPrivsBit(os.Geteuid() != 0))
	fill(f)
	check(f.Load())
	return f
}
