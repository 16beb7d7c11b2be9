package elevate

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"nullray/sandbox"
)

// These lists keep a prompt honest: what it shows is the program that runs. They
// are not the boundary, which is the user's approval of one exact argv.
const (
	// A launcher's work is to run some other program.
	launchers = "sudo sudoedit doas pkexec run su runuser sg newgrp login sulogin setpriv capsh env nice ionice chrt taskset " +
		"prlimit nohup setsid stdbuf time timeout flock watch xargs parallel chroot nsenter unshare bwrap systemd-run " +
		"script screen tmux strace ltrace busybox toybox ld.so"
	// A multi-call binary is whatever its link is named.
	multiCall = "busybox toybox"
	shells    = "sh bash rbash dash ash zsh ksh mksh csh tcsh fish yash nu pwsh"
	// An interpreter's first operand is a script file.
	interpreters = "python pypy perl ruby irb node nodejs deno bun php lua luajit tclsh expect guile Rscript"
	// The first operand of these is code.
	awks = "awk gawk mawk nawk"
)

func among(list, name string) bool { return slices.Contains(strings.Fields(list), name) }

// family is a program's name without its version: python for python3.11.
func family(path string) string {
	name := filepath.Base(path)
	if strings.HasPrefix(name, "ld-") && strings.Contains(name, ".so") {
		return "ld.so"
	}
	if at := strings.IndexAny(name, "0123456789"); at > 0 && strings.ContainsAny((name + ".")[at+1:at+2], ".-0123456789") && !strings.HasSuffix(name, "sum") {
		return strings.TrimSuffix(name[:at], "-")
	}
	return name
}

// script refuses launchers, root shells and inline code. For an interpreter it
// gives the file that it would run.
func (c Command) script() (string, error) {
	names := []string{family(c.Program)}
	if target, err := filepath.EvalSymlinks(c.Program); err == nil && !among(multiCall, family(target)) {
		names = append(names, family(target))
	}
	for _, name := range names {
		switch {
		case among(launchers, name), name == "find" && slices.ContainsFunc(c.Args, findRuns):
			return "", fmt.Errorf("%s would run another program; name that program itself", name)
		case among(shells, name), among(interpreters, name), among(awks, name):
			return c.scriptOf(name)
		}
	}
	return "", nil
}

func findRuns(arg string) bool { return among("-exec -execdir -ok -okdir", arg) }

// scriptOf accepts the few forms that are known to hold no code, and nothing else.
func (c Command) scriptOf(name string) (string, error) {
	args := append(slices.Clone(c.Args), "", "", "")
	switch {
	case len(c.Args) == 1 && args[0] == "--version":
		return "", nil
	case name == "python" && args[0] == "-m" && among("pip venv ensurepip compileall", args[1]):
		return "", nil
	case among(awks, name):
		if args[0] != "-f" || strings.HasPrefix(args[2], "-") {
			return "", fmt.Errorf("%s with inline code is refused; use -f FILE", name)
		}
		args = args[1:]
	}
	file := under(c.Dir, args[0])
	isStream := slices.ContainsFunc(sandbox.Trail(file), func(path string) bool { return path == "/dev" || path == "/proc" })
	if args[0] == "" || strings.ContainsAny(args[0][:1], "-+") || isStream || !sandbox.IsFile(file) {
		return "", fmt.Errorf("a root shell or inline code is refused: the first argument of %s must be a script file", name)
	}
	return file, nil
}
