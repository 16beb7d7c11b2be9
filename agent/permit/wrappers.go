package permit

import (
	"path"
	"slices"
	"strings"
)

// wrapper is a program that runs its arguments as a command.
type wrapper struct {
	name     string
	valued   string // the options that take the next word
	operands int    // words between the options and the command
	// plain wrappers change nothing that matters, so they need no rule of their own.
	plain bool
}

var wrappers = [...]wrapper{
	{name: "timeout", valued: "-k -s --kill-after --signal", operands: 1, plain: true},
	{name: "nice", valued: "-n --adjustment", plain: true},
	{name: "stdbuf", valued: "-i -o -e --input --output --error", plain: true},
	{name: "env", valued: "-u -C -a --unset --chdir --argv0"},
	{name: "xargs", valued: "-a -d -E -I -L -n -P -s --arg-file --delimiter --max-args --max-procs --max-chars"},
	{name: "sudo", valued: "-C -D -g -h -p -R -r -t -T -U -u --user --group --chdir --prompt"},
	{name: "doas", valued: "-C -u"},
	{name: "pkexec", valued: "--user"},
	{name: "time", valued: "-f -o --format --output"},
	{name: "exec", valued: "-a"},
	{name: "ionice", valued: "-c -n --class --classdata"},
	{name: "strace", valued: "-e -o -p -s -u -E -P"},
	{name: "taskset", operands: 1},
	{name: "chrt", operands: 1},
	{name: "flock", valued: "-w -E --timeout --conflict-exit-code", operands: 1},
	{name: "command"}, {name: "builtin"}, {name: "nohup"}, {name: "setsid"}, {name: "busybox"},
}

func findWrapper(name string) (wrapper, bool) {
	at := slices.IndexFunc(wrappers[:], func(w wrapper) bool { return w.name == name })
	if at < 0 {
		return wrapper{}, false
	}
	return wrappers[at], true
}

// program is the command's name without its folder.
func (c command) program() string { return path.Base(c[0].text) }

// add records a command, and those that it would start.
func (s *script) add(c command, depth int) {
	if c[0].kind != literal || depth > maxNesting {
		s.hide("a program's name is known only when it runs")
		return
	}
	s.commands = append(s.commands, c)
	switch name := c.program(); name {
	case "sh", "bash", "dash", "zsh", "ksh", "ash":
		s.addShell(c[1:], depth)
	case "cd", "pushd":
		s.noteFolder(c[1:])
	case "eval":
		s.addInline(c[1:], depth)
	case "trap":
		s.addInline(operands(c[1:]).first(), depth)
	case "find":
		s.addFind(c[1:], depth)
	case "alias", "hash", "enable", "watch", "parallel", "script", "su":
		s.hide(name + " runs or renames commands")
	case "printf", "test", "[", "read", "unset", "mapfile", "readarray", "getopts", "wait":
		s.addVariableUse(c)
	default:
		if w, wraps := findWrapper(name); wraps {
			s.addWrapped(w, c[1:], depth)
		}
	}
}

// addVariableUse doubts the builtins that take a variable's name, since a subscript in it is code.
func (s *script) addVariableUse(c command) {
	args := c[1:]
	switch c.program() {
	case "printf":
		args = args.first()
	case "test", "[":
	default:
		s.doubt("it sets a variable")
	}
	if slices.ContainsFunc(args, func(w word) bool { return w.kind != literal || strings.HasPrefix(w.text, "-v") }) {
		s.doubt("it may name a variable")
	}
}

func (s *script) addWrapped(w wrapper, args command, depth int) {
	for skip := w.operands; len(args) > 0; args = args[1:] {
		text := args[0].text
		switch {
		case args[0].kind != literal,
			w.name == "env" && (strings.HasPrefix(text, "--s") || args.first().hasFlag("-S")),
			w.name == "flock" && (text == "-c" || text == "--command"):
			s.hide("what " + w.name + " runs is known only then")
			return
		case w.name == "command" && (text == "-v" || text == "-V"):
			return
		case strings.HasPrefix(text, "-"):
			if w.name == "env" {
				s.doubt("it changes the environment")
			}
			if w.takesValue(text) && len(args) > 1 {
				args = args[1:]
			}
		case strings.Contains(text, "=") && (w.name == "env" || w.name == "sudo"):
			s.doubt("it sets a variable")
		case skip > 0:
			skip--
		default:
			if w.name == "xargs" {
				args = append(slices.Clip(args), word{kind: dynamic})
			}
			s.add(args, depth+1)
			return
		}
	}
}

// takesValue reads an option as getopt does: long ones may be shortened, and short ones joined.
func (w wrapper) takesValue(option string) bool {
	valued := strings.Fields(w.valued)
	if strings.HasPrefix(option, "--") {
		return len(option) > 2 && slices.ContainsFunc(valued, func(name string) bool { return strings.HasPrefix(name, option) })
	}
	for i := 1; i < len(option); i++ {
		if slices.Contains(valued, "-"+option[i:i+1]) {
			return i == len(option)-1
		}
	}
	return false
}

func (s *script) addShell(args command, depth int) {
	options := args
	for len(args) > 0 && args[0].kind == literal && strings.IndexAny(args[0].text, "-+") == 0 {
		if option := args[0].text; len(args) > 1 && !strings.HasPrefix(option, "--") && strings.ContainsAny(option, "oO") {
			args = args[1:]
		}
		args = args[1:]
	}
	options = options[:len(options)-len(args)]
	switch {
	case options.hasFlag("-c"):
		s.addInline(args.first(), depth)
	case options.hasFlag("--version"):
	case len(args) == 0 || args[0].kind != literal || options.hasFlag("-s") || strings.HasPrefix(args[0].text, "/dev/"):
		s.hide("a shell reads its commands from a pipe")
	}
}

// addInline reads words that a shell would join and run.
func (s *script) addInline(words command, depth int) {
	if !words.isLiteral() {
		s.hide("it runs text that is known only then")
		return
	}
	s.read(strings.Join(words.texts(), " "), depth+1)
}
