//go:build cgo

// Command generate compiles nullray's seccomp filters into the folder that it is given.
package main

import (
	"fmt"
	"log"
	"os"
	"path/filepath"
	"strings"

	seccomp "github.com/seccomp/libseccomp-golang"
	"golang.org/x/sys/unix"
)

// rule gives the named calls an action, if all its conditions hold.
type rule struct {
	calls      string
	action     seccomp.ScmpAction
	conditions []seccomp.ScmpCondition
}

type table struct {
	otherwise seccomp.ScmpAction
	rules     []rule
}

func allow(calls string, when ...seccomp.ScmpCondition) rule {
	return rule{calls, seccomp.ActAllow, when}
}

func notify(calls string, when ...seccomp.ScmpCondition) rule {
	return rule{calls, seccomp.ActNotify, when}
}

func answer(errno unix.Errno, calls string, when ...seccomp.ScmpCondition) rule {
	return rule{calls, fail(errno), when}
}

func fail(errno unix.Errno) seccomp.ScmpAction { return seccomp.ActErrno.SetReturnCode(int16(errno)) }

func masked(argument uint, mask, value uint64) seccomp.ScmpCondition {
	return seccomp.ScmpCondition{Argument: argument, Op: seccomp.CompareMaskedEqual, Operand1: mask, Operand2: value}
}

// is compares an int argument. The kernel ignores the register's upper half, so this must too.
func is(argument uint, value uint64) seccomp.ScmpCondition {
	return masked(argument, 0xffffffff, value)
}

func has(argument uint, bits uint64) seccomp.ScmpCondition { return masked(argument, bits, bits) }

func nonZero(argument uint) seccomp.ScmpCondition {
	return seccomp.ScmpCondition{Argument: argument, Op: seccomp.CompareNotEqual}
}

// each repeats a rule for every value.
func each(values []uint64, build func(uint64) rule) (rules []rule) {
	for _, value := range values {
		rules = append(rules, build(value))
	}
	return rules
}

func main() {
	for name, t := range tables() {
		for archName, arch := range map[string]seccomp.ScmpArch{"amd64": seccomp.ArchAMD64, "arm64": seccomp.ArchARM64} {
			if err := compile(t, arch, filepath.Join(os.Args[1], string(name)+"."+archName+".bpf")); err != nil {
				log.Fatalf("%s for %s: %v", name, archName, err)
			}
		}
	}
}

func compile(t table, arch seccomp.ScmpArch, path string) error {
	f, err := newFilter(t, arch)
	if err != nil {
		return err
	}
	defer f.Release()
	for _, r := range t.rules {
		for name := range strings.FieldsSeq(r.calls) {
			call, err := seccomp.GetSyscallFromName(name)
			if err == nil {
				err = f.AddRuleConditional(call, r.action, r.conditions)
			}
			if err != nil {
				return fmt.Errorf("%s: %w", name, err)
			}
		}
	}
	out, err := os.Create(path)
	if err != nil {
		return err
	}
	defer out.Close()
	return f.ExportBPF(out)
}

func newFilter(t table, arch seccomp.ScmpArch) (*seccomp.ScmpFilter, error) {
	f, err := seccomp.NewFilter(t.otherwise)
	if err != nil {
		return nil, err
	}
	if native, _ := seccomp.GetNativeArch(); native != arch {
		if err := f.AddArch(arch); err != nil {
			return nil, err
		}
		if err := f.RemoveArch(native); err != nil {
			return nil, err
		}
	}
	const binaryTree = 2
	if err := f.SetOptimize(binaryTree); err != nil {
		return nil, err
	}
	return f, f.SetBadArchAction(seccomp.ActKillProcess)
}
