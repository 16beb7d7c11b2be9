package elevate

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

// Writable reports whether a jailed process can change the file at a path that has
// no links above it.
type Writable func(path string) bool

// Exposure lists the parts of a command that the jail can write, and so may have
// turned into something other than what the user expects.
type Exposure struct {
	Code []string // the program, its interpreter or its script
	Dir  bool
	Args []bool // by index
}

// Any reports whether anything is exposed.
func (e Exposure) Any() bool { return len(e.Code) > 0 || e.Dir || slices.Contains(e.Args, true) }

// Exposure judges every path that the command names.
func (w Writable) Exposure(c Command) Exposure {
	script, _ := c.script()
	e := Exposure{Code: w.code(c.Program, script), Dir: w.Reaches(c.Dir)}
	for _, arg := range c.Args {
		e.Args = append(e.Args, slices.ContainsFunc(operands([]string{arg}), func(path string) bool {
			return (filepath.IsAbs(path) || startsAt(c.Dir, path)) && w.Reaches(under(c.Dir, path))
		}))
	}
	return e
}

// code gives those of a program, its interpreter and a script that the jail can write.
func (w Writable) code(program, script string) []string {
	return slices.DeleteFunc([]string{program, interpreterOf(program), script}, func(path string) bool {
		return path == "" || !w.Reaches(path)
	})
}

// Reaches judges any absolute path. A link or folder on the way counts, as the jail could swap it.
func (w Writable) Reaches(path string) bool { return slices.ContainsFunc(trail(path), w) }

// trail is every name that the kernel passes when it resolves an absolute path.
func trail(path string) (passed []string) {
	const maxLinks = 40
	at, rest := "/", strings.Split(path, "/")
	for links := 0; len(rest) > 0 && links <= maxLinks; {
		next := filepath.Join(at, rest[0])
		rest, passed = rest[1:], append(passed, next)
		target, err := os.Readlink(next)
		if err != nil {
			at = next
			continue
		}
		if filepath.IsAbs(target) {
			at = "/"
		}
		links, rest = links+1, append(strings.Split(target, "/"), rest...)
	}
	return passed
}

func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}

// interpreterOf is the path on a script's #! line, if it has one.
func interpreterOf(program string) string {
	file, err := os.OpenFile(program, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return ""
	}
	defer file.Close()
	start := make([]byte, 256)
	n, _ := file.Read(start)
	line, _, _ := bytes.Cut(start[:n], []byte("\n"))
	if rest, isScript := bytes.CutPrefix(line, []byte("#!")); isScript {
		if words := bytes.Fields(rest); len(words) > 0 {
			return string(words[0])
		}
	}
	return ""
}
