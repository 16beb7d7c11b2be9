package permit

import (
	"slices"
	"strings"

	"nullray/agent"
	"nullray/sandbox"
)

// habit describes uses of a program that only read, build, test, or change files
// that a checkpoint holds. Building and testing run the project's code, in the jail.
type habit struct {
	programs    string
	subcommands string // empty for any
	unless      string // options that make it something else
	writes      bool   // its operands may be changed
}

var habits = [...]habit{
	{programs: "ls cat head tail wc pwd echo printf true false test [ cd diff cmp comm stat du df basename dirname realpath readlink " +
		"which type whoami id uname nproc seq sleep tr cut nl rev tac paste column fold od hexdump strings md5sum sha1sum sha256sum " +
		"grep egrep fgrep find jq"},
	{programs: "rg", unless: "--pre --hostname-bin"},
	{programs: "sort", unless: "-o --output --compress-program"},
	{programs: "tree", unless: "-o"},
	{programs: "file", unless: "-C --compile"},
	{programs: "date", unless: "-s --set"},
	{programs: "mkdir touch cp mv tee uniq rmdir", writes: true},
	{programs: "gofmt goimports rustfmt black isort prettier", writes: true},
	{programs: "pytest unittest mypy flake8 pylint ruff tsc eslint jest vitest shellcheck staticcheck ctest", unless: "--basetemp"},
	{programs: "golangci-lint", subcommands: "run fmt"},
	{programs: "go", subcommands: "build test vet fmt list doc version", unless: "-exec --exec -toolexec --toolexec -vettool --vettool"},
	{programs: "cargo", subcommands: "build check test clippy fmt doc bench tree metadata", unless: "--config"},
	{programs: "npm pnpm yarn", subcommands: "test t ls list", unless: "--script-shell --node-options"},
	{programs: "git", subcommands: "status diff log show blame shortlog describe rev-parse rev-list ls-files ls-tree merge-base cat-file grep add commit",
		unless: "--output --ext-diff -O --open-files-in-pager --amend --no-verify --force"},
}

// Targets and scripts by these names build or check. Any other could deploy.
const checkingTargets = "all build test tests check lint vet fmt format typecheck compile verify"

// isRoutine reports whether adaptive runs the script with no further thought.
func (t Tree) isRoutine(s *script) bool {
	return s.unclear == "" &&
		every(s.writes, func(w word) bool { return t.isOrdinaryFile(s, w) }) &&
		every(s.reads, func(w word) bool { return t.staysInside(s, w) }) &&
		every(s.commands, func(c command) bool { return c.isPlainWrapper() || t.isRoutineCommand(s, c) })
}

func (c command) isPlainWrapper() bool {
	w, _ := findWrapper(c[0].text)
	return w.plain
}

func (t Tree) isRoutineCommand(s *script, c command) bool {
	if len(c) > 2 && isOneOf(c[0].text, "python python3") && c[1].text == "-m" {
		c = c[2:]
	}
	name, args := c[0].text, c[1:]
	if c.isDynamic() || !every(args, func(w word) bool { return t.staysInside(s, w) }) {
		return false
	}
	subcommand := strings.Join(args.first().texts(), "")
	switch {
	case name == "cd":
		return t.isLocalChdir(s, c)
	case name == "make":
		return every(args, func(w word) bool { return isOneOf(w.text, checkingTargets+" -s -k") || strings.HasPrefix(w.text, "-j") })
	case isOneOf(name, "npm pnpm yarn") && subcommand == "run":
		return len(args) == 2 && isOneOf(args[1].text, checkingTargets)
	case name == "sed": // only the printing of a range of lines
		return len(args) == 3 && subcommand == "-n" && strings.Trim(args[1].text, "0123456789,$") == "p" && !args[2].isFlag()
	case len(args) == 1 && subcommand == "--version":
		return !strings.Contains(name, "/")
	case name == "git" && subcommand == "add" && args.hasFlag("-f"):
		return false
	case name == "git" && isOneOf(subcommand, "branch tag remote"):
		return every(args[1:], func(w word) bool { return isOneOf(w.text, "-a -r -v -vv --list --show-current") })
	}
	return slices.ContainsFunc(habits[:], func(h habit) bool {
		return isOneOf(name, h.programs) && (h.subcommands == "" || isOneOf(subcommand, h.subcommands)) && !args.hasFlag(h.unless) &&
			(!h.writes || every(operands(args), func(w word) bool { return t.isOrdinaryFile(s, w) }))
	})
}

func (t Tree) isLocalChdir(s *script, c command) bool {
	return len(c) == 2 && c[0].text == "cd" && c[1].kind == literal && c[1].text != "" && c[1].text[0] != '-' && every(t.places(s, c[1]), t.holds)
}

// staysInside reports whether the word, were it a path, names only the workspace, and no secret in it.
func (t Tree) staysInside(s *script, w word) bool {
	if at := strings.IndexAny(w.text, "=/~."); w.isFlag() && at >= 0 {
		w.text = strings.TrimPrefix(w.text[at:], "=")
	}
	return w.text == "/dev/null" || !sandbox.IsSecret(w.text) && every(t.places(s, w), t.holds)
}

// isOrdinaryFile leaves out dot files, which other tools obey, and ignored ones,
// which a checkpoint may have no room for.
func (t Tree) isOrdinaryFile(s *script, w word) bool {
	return every(t.places(s, w), func(name string) bool {
		relative, isInside := t.inside(followLinks(t.absolute(name)))
		return isInside && t.holds(name) && (relative == "." || !strings.Contains("/"+relative, "/.") && t.lossOf(relative, false) == "")
	})
}

// isPlainlyRisky reports whether adaptive prompts without asking the side model,
// which the text of a command could talk round.
func (t Tree) isPlainlyRisky(s *script) bool {
	return s.unclear != "" ||
		!every(s.pathsFor(agent.Edit), func(w word) bool { return t.isOrdinaryFile(s, w) }) ||
		slices.ContainsFunc(s.commands, func(c command) bool {
			subcommand, _ := c.subcommand()
			return isOneOf(c.program(), riskyPrograms) || isOneOf(subcommand, riskySubcommands) ||
				isOneOf(c.program(), "python python3 node perl ruby php") && c[1:min(2, len(c))].hasFlag("-c -e -p -r --eval") ||
				c.program() == "git" && isOneOf(subcommand, "config remote rebase checkout restore clean") ||
				!every(c[1:], func(w word) bool { return t.staysInside(s, w) })
		})
}

const (
	riskyPrograms = "sudo doas pkexec ssh scp sftp rsync curl wget nc ncat socat telnet ftp mail sendmail crontab at " +
		"systemctl mount umount chown kill pkill killall kubectl helm terraform aws gcloud az gh twine"
	riskySubcommands = "install push publish deploy release upload login"
)
