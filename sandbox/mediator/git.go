package mediator

import (
	"encoding/binary"
	"os"
	"strings"

	"golang.org/x/sys/unix"

	"nullray/sandbox/procs"
)

// These keep git from a mishap, and are no boundary.

// checkGitFirst runs the guardian's checker in place of a git. Under a debugger git runs as it is.
func (c *call) checkGitFirst(program string) error {
	checker := c.m.Guardian.GitChecker(program, c.arguments)
	if checker == nil {
		return errLetThrough
	}
	return c.replaceProgram(checker[0], checker, func() error { return errLetThrough })
}

// arguments gives the first of an execve's, after argv[0].
func (c *call) arguments() (args []string) {
	const most = 256
	for n := 1; n <= most; n++ {
		pointer, err := c.bytes(c.args[1]+uint64(n*pointerSize), pointerSize)
		if err != nil || binary.NativeEndian.Uint64(pointer) == 0 {
			break
		}
		text, _ := c.string(binary.NativeEndian.Uint64(pointer))
		args = append(args, text)
	}
	return args
}

// refuseUndoing keeps a commit from being stored that would undo what is held back. Git works from the work tree's top.
func (c *call) refuseUndoing(e entry, commit string) error {
	top, _ := os.Readlink(procs.Path(int(c.thread), "cwd"))
	if !c.m.Guardian.MayHaveLeftovers(top) {
		return nil
	}
	var tree string
	var parents []string
	for line := range strings.Lines(commit) {
		key, name, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " ")
		if key != "tree" && key != "parent" || strings.Trim(name, "0123456789abcdef") != "" {
			break
		}
		if key == "tree" {
			tree = name
		} else {
			parents = append(parents, name)
		}
	}
	if retry := c.refer(e.Object, func() { c.undoes = c.m.Guardian.Undoes(top, tree, parents) }); retry != nil || c.undoes == "" {
		return retry
	}
	return c.refuseObject(e, c.undoes)
}

// refuseObject removes git's temporary file, since git tries a rename next.
func (c *call) refuseObject(e entry, why string) error {
	_ = unix.Unlinkat(e.dir, e.name, 0)
	c.m.Denied(why)
	return unix.EACCES
}
