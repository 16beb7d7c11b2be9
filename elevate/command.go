// Package elevate runs one approved argv outside the jail, through sudo or doas.
// It lives in the supervisor: no jailed process can approve a command or see a password.
package elevate

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"nullray/sandbox"
)

// systemPath is where bare names are looked up. The user's PATH may lead into the workspace.
const systemPath = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin:/snap/bin:/run/wrappers/bin:/run/current-system/sw/bin"

// More than this cannot be read at a prompt.
const (
	maxArguments = 256
	maxArgvBytes = 16 << 10
)

// Request is a command as it was asked for.
type Request struct {
	Argv   []string // may begin with sudo, doas or pkexec
	Dir    string   // absolute, or relative to the workspace; empty for /
	Reason string
	// FromShell marks a shell line, whose relative paths mean the workspace's files.
	FromShell bool
}

// Command is exactly what would run.
type Command struct {
	Program string   `json:"program"` // absolute; a link stays one, as programs may go by their name
	Args    []string `json:"args"`
	Dir     string   `json:"dir"`
	User    string   `json:"user"`

	via string // the tool that the request named
}

const root = "root"

// Resolve turns a request into a command, or says why it may never run.
func Resolve(request Request, workspace string) (Command, error) {
	if err := checkSize(request); err != nil {
		return Command{}, err
	}
	c := Command{Dir: "/", User: root}
	argv, err := c.takeTool(request.Argv)
	if err != nil {
		return Command{}, err
	}
	switch {
	case request.Dir != "":
		c.Dir, err = filepath.EvalSymlinks(under(workspace, request.Dir))
		if err != nil {
			return Command{}, fmt.Errorf("cannot use the folder %s: %w", quote(request.Dir), err)
		}
	case request.FromShell && namesRelativePath(argv, workspace):
		c.Dir = workspace
	}
	if !sandbox.IsFolder(c.Dir) {
		return Command{}, fmt.Errorf("%s is not a folder", quote(c.Dir))
	}
	c.Program, err = lookUp(argv[0], c.Dir)
	if err != nil {
		return Command{}, err
	}
	c.Args = argv[1:]
	_, err = c.script()
	return c, err
}

func checkSize(request Request) error {
	text := strings.Join(request.Argv, " ") + request.Dir
	switch {
	case len(request.Argv) > maxArguments || len(text) > maxArgvBytes:
		return fmt.Errorf("the command is too long to review; the limit is %d arguments and %d KiB", maxArguments, maxArgvBytes>>10)
	case strings.Contains(text, "\x00") || !utf8.ValidString(text):
		return errors.New("the command holds a NUL or bytes that are not UTF-8")
	}
	return nil
}

// IsTool reports whether a command's first word is sudo, doas or pkexec.
func IsTool(word string) bool {
	return slices.Contains([]string{"sudo", "doas", "pkexec"}, filepath.Base(word))
}

// takeTool strips a leading sudo, doas or pkexec and its options.
func (c *Command) takeTool(argv []string) ([]string, error) {
	if len(argv) > 0 && IsTool(argv[0]) {
		c.via, argv = filepath.Base(argv[0]), argv[1:]
	}
	for c.via != "" && len(argv) > 0 && strings.HasPrefix(argv[0], "-") {
		option := argv[0]
		argv = argv[1:]
		if option == "--" {
			break
		}
		switch {
		case (option == "-u" || option == "--user") && len(argv) > 0:
			c.User, argv = cmp.Or(argv[0], root), argv[1:]
		case slices.Contains([]string{"-n", "--non-interactive", "-A", "--askpass", "-H", "--set-home"}, option):
			// How to authenticate is the broker's business, and HOME is set anyway.
		default:
			return nil, fmt.Errorf("%s %s is refused; give one program and its arguments, with -u USER at most", c.via, quote(option))
		}
	}
	if len(argv) == 0 || argv[0] == "" {
		return nil, errors.New("no program was named")
	}
	if name, _, assigns := strings.Cut(argv[0], "="); assigns && !strings.Contains(name, "/") {
		return nil, fmt.Errorf("an elevated command has a clean environment; leave out %s", quote(argv[0]))
	}
	return argv, nil
}

// namesRelativePath keeps "sudo rm -r lib" from meaning /lib.
func namesRelativePath(argv []string, workspace string) bool {
	paths := operands(argv[1:])
	if strings.Contains(argv[0], "/") {
		paths = append(paths, argv[0])
	}
	return slices.ContainsFunc(paths, func(path string) bool {
		return !filepath.IsAbs(path) && (startsAt(workspace, path) || startsAt("/", path))
	})
}

// startsAt reports whether a relative path's first name exists in dir.
func startsAt(dir, path string) bool {
	first, _, _ := strings.Cut(path, "/")
	return sandbox.Exists(under(dir, first))
}

// operands are the parts of the arguments that may be paths: all of x, and the
// end of --file=x, -fx and file://x.
func operands(args []string) (paths []string) {
	for _, arg := range args {
		parts := strings.FieldsFunc(arg, func(r rune) bool { return strings.ContainsRune("=:,@", r) })
		if strings.HasPrefix(arg, "-") && len(arg) > 2 && arg[1] != '-' {
			parts = append(parts, arg[2:])
		}
		for _, part := range append(parts, arg) {
			if part != "" && !slices.Contains(paths, part) {
				paths = append(paths, part)
			}
		}
	}
	return paths
}

// under does not clean the path: ".." after a link is the kernel's to resolve.
func under(dir, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return strings.TrimSuffix(dir, "/") + "/" + strings.TrimPrefix(path, "./")
}

func lookUp(name, dir string) (string, error) {
	dirs, hint := filepath.SplitList(systemPath), "is not in the system's folders; give its full path"
	if strings.Contains(name, "/") {
		dirs, hint = []string{dir}, "is not an executable file in "+quote(dir)
	}
	for _, dir := range dirs {
		if info, err := os.Stat(under(dir, name)); err == nil && info.Mode().IsRegular() && info.Mode()&0o111 != 0 {
			return under(dir, name), nil
		}
	}
	return "", fmt.Errorf("%s %s", quote(name), hint)
}

// quote shows where an argument begins and ends, and every character in it.
func quote(text string) string {
	const plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=.,:/@%"
	if text != "" && strings.Trim(text, plain) == "" {
		return text
	}
	return strconv.QuoteToASCII(text)
}

func (c Command) argv() []string { return append([]string{c.Program}, c.Args...) }

func (c Command) String() string {
	var words []string
	for _, arg := range c.argv() {
		words = append(words, quote(arg))
	}
	if c.User != root {
		words = append(words, "(as "+quote(c.User)+")")
	}
	if c.Dir != "/" {
		words = append(words, "(in "+quote(c.Dir)+")")
	}
	return strings.Join(words, " ")
}

// ShellLine is what a user would type for the argv.
func ShellLine(argv []string) string {
	words := slices.Clone(argv)
	for i, word := range words {
		if quote(word) != word {
			words[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
	}
	return strings.Join(words, " ")
}
