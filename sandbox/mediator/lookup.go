package mediator

import (
	"bytes"
	"errors"
	"os"
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"

	"nullray/sandbox/guard"
)

// These calls only look a path up, and need no judging. They come here so that they find what
// lies in the private folders (see scratch), and a hidden file's stand-in. Any other path is left to the kernel at once.

// glanceSize is enough of a path to tell most from those in a temporary folder.
const glanceSize = len("/var/tmp/") + unix.NAME_MAX + 1

// glance gives the start of a path argument.
func (c *call) glance(address uint64) string {
	var buffer [glanceSize]byte
	n, _ := c.peekMemory(address, buffer[:])
	return unix.ByteSliceToString(buffer[:max(n, 0)])
}

// scratchPath gives the path in a private folder that an argument stands for, or errLetThrough. start is a glance at it.
func (c *call) scratchPath(address uint64, start string) (string, error) {
	c.onlyLooks = true
	if c.actual(start) == start {
		return "", errLetThrough
	}
	path, err := c.string(address)
	if actual := c.actual(path); err == nil && actual != path {
		return actual, nil
	}
	return "", errLetThrough
}

// lookAt has look answer a call about a file in a private folder, or one that is hidden.
func (c *call) lookAt(address uint64, flags int, look func(fd int) error) error {
	start := c.glance(address)
	if standIn, ok := c.standInAt(address, start, flags); ok {
		return look(standIn)
	}
	path, err := c.scratchPath(address, start)
	if err != nil {
		return err
	}
	found, err := c.lookUp(unix.AT_FDCWD, path, flags&noFollow == 0)
	if err != nil {
		return err
	}
	if found.fd < 0 {
		return unix.ENOENT
	}
	return look(found.fd)
}

// answerWith copies a structure to the caller, unless filling it has failed.
func answerWith[T any](c *call, address uint64, value *T, err error) error {
	if err != nil {
		return err
	}
	return c.write(address, unsafe.Slice((*byte)(unsafe.Pointer(value)), unsafe.Sizeof(*value)))
}

func (c *call) stat(path, result uint64, flags int) error {
	return c.lookAt(path, flags, func(fd int) error {
		var stat unix.Stat_t
		return answerWith(c, result, &stat, unix.Fstatat(fd, "", &stat, flags|unix.AT_EMPTY_PATH))
	})
}

func (c *call) statx() error {
	return c.lookAt(c.args[1], c.int(2), func(fd int) error {
		var stat unix.Statx_t
		return answerWith(c, c.args[4], &stat, unix.Statx(fd, "", c.int(2)|unix.AT_EMPTY_PATH, c.int(3), &stat))
	})
}

func (c *call) statfs() error {
	return c.lookAt(c.args[0], 0, func(fd int) error {
		var stat unix.Statfs_t
		return answerWith(c, c.args[1], &stat, unix.Fstatfs(fd, &stat))
	})
}

func (c *call) access(path uint64, mode, flags int) error {
	if mode&^(unix.R_OK|unix.W_OK|unix.X_OK) != 0 {
		return unix.EINVAL
	}
	return c.lookAt(path, flags, func(fd int) error { return unix.Faccessat2(fd, "", uint32(mode), flags|unix.AT_EMPTY_PATH) })
}

func (c *call) readlink(path, result uint64, size int) error {
	return c.lookAt(path, noFollow, func(fd int) error {
		var buffer [unix.PathMax]byte
		n, err := unix.Readlinkat(fd, "", buffer[:])
		if err != nil || size <= 0 {
			return unix.EINVAL
		}
		text := c.m.apparent(string(buffer[:n]))
		c.result = min(size, len(text))
		return c.write(result, []byte(text[:c.result]))
	})
}

func (c *call) listXattrs(flags int) error {
	return c.lookAt(c.args[0], flags, func(fd int) (err error) {
		names := make([]byte, min(c.args[2], maxXattr))
		c.result, err = unix.Listxattr(guard.FDPath(fd), names)
		if err != nil || len(names) == 0 {
			return err
		}
		return c.write(c.args[1], names[:c.result])
	})
}

// repeatInScratch is for a call that only the caller can make, such as chdir. It makes it again, with the actual path.
func (c *call) repeatInScratch(argument int) error {
	path, err := c.scratchPath(c.args[argument], c.glance(c.args[argument]))
	if err != nil {
		return err
	}
	c.m.makePassages(path)
	return c.repeat(argument, append([]byte(path), 0), c.args)
}

// execute runs a program in a private folder. The kernel would not find an interpreter that lies
// there too, as a virtual environment's does, so that is run with the arguments that it would have got.
func (c *call) execute() error {
	if err := c.refuseDeniedProgram(); err != nil {
		return err
	}
	start := c.glance(c.args[0])
	path, err := c.scratchPath(c.args[0], start)
	if err != nil {
		return c.checkGitFirst(start)
	}
	if err := unix.Access(path, unix.X_OK); err != nil {
		return err
	}
	interpreter := c.interpreterOf(path)
	if len(interpreter) == 0 || c.m.Actual(interpreter[0]) == interpreter[0] {
		return c.replaceProgram(path, nil, c.refuseUnderDebugger)
	}
	return c.replaceProgram(c.m.Actual(interpreter[0]), append(interpreter, c.m.apparent(path)), c.refuseUnderDebugger)
}

// refuseDeniedProgram is no boundary: the kernel reads the path again, and a second thread may have changed it.
func (c *call) refuseDeniedProgram() error {
	if !c.m.Guards().HasDenyRules() {
		return nil
	}
	c.onlyLooks = true
	program, _ := c.object(target{at: c.cwd(0)})
	if rule := c.m.Guards().Hiding(program.Object); rule != nil && rule.IsDenied() {
		return &guard.Refusal{Rule: rule}
	}
	return nil
}

// interpreterOf gives the program on a script's first line, and its one argument if there is one.
func (c *call) interpreterOf(path string) []string {
	script, err := c.find(unix.AT_FDCWD, path, true)
	if err != nil || !script.Is(unix.S_IFREG) || !c.m.isDirect(script.Path) {
		return nil
	}
	head, err := os.Open(guard.FDPath(script.fd))
	if err != nil {
		return nil
	}
	defer head.Close()
	var buffer [256]byte // as in the kernel
	n, _ := head.Read(buffer[:])
	line, _, _ := bytes.Cut(buffer[:n], []byte("\n"))
	words, isScript := strings.CutPrefix(string(line), "#!")
	if !isScript {
		return nil
	}
	words = strings.Trim(words, " \t")
	if end := strings.IndexAny(words, " \t"); end >= 0 {
		return []string{words[:end], strings.TrimLeft(words[end:], " \t")}
	}
	return []string{words}
}

// scratchAddress gives the Unix address that one in the caller's memory stands for, or errLetThrough.
func (c *call) scratchAddress(pointer uint64, size int) (socketAddress, error) {
	given, _ := c.address(pointer, size)
	path := c.m.Actual(given.path())
	switch actual := addressOf(unix.AF_UNIX, path+"\x00"); {
	case path == given.path():
		return nil, errLetThrough
	case len(actual) > unix.SizeofSockaddrUnix:
		return nil, unix.ENAMETOOLONG
	default:
		return actual, nil
	}
}

// repeatAtScratchAddress is repeatInScratch for a Unix address, whose size is the next argument.
func (c *call) repeatAtScratchAddress(argument int) error {
	address, err := c.scratchAddress(c.args[argument], c.int(argument+1))
	if err != nil {
		return err
	}
	args := c.args
	args[argument+1] = uint64(len(address))
	return c.repeat(argument, address, args)
}

// carriesOutInScratch reports whether the mediator itself must, and can, make a connect or send
// that Landlock would judge. That is better than repeating it, which no signal could interrupt.
func (c *call) carriesOutInScratch(argument int) bool {
	if !c.m.network.borrows {
		return false
	}
	_, err := c.scratchAddress(c.args[argument], c.int(argument+1))
	return !errors.Is(err, errLetThrough)
}
