package guard

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"nullray/sandbox/gitrepo"
)

// fact is a line of the ledger.
type fact struct{ kind, path, value string }

// The kinds of fact. All but the last three are about a control file.
const (
	had        = "had"      // the user had this version of it
	linked     = "linked"   // it was a symlink to this control file
	searched   = "searched" // git's history was searched for it
	leftTip    = "tip"      // commands left this commit at a ref of the repository
	leftBehind = "leftover" // the work tree has this leftover
	state      = "state"    // commands may be changing the repository's refs, or have ended
)

const busy, ended = "busy", "ended"

// ledger knows which versions of the control files in work trees the user has had: on disk, or in a commit
// that no command made or fetched. Commands can commit anything, so it lasts from run to run, out of their reach.
type ledger struct {
	record *os.File // may be nil

	mu     sync.Mutex
	read   int64
	values map[fact][]string // under the fact with no value
	open   []gitrepo.Repository
}

// all gives the values of a kind in order, those that other runs have added included.
func (l *ledger) all(kind, path string) []string {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.record != nil {
		text, _ := io.ReadAll(io.NewSectionReader(l.record, l.read, 64<<20))
		whole := string(text[:strings.LastIndexByte(string(text), '\n')+1])
		l.read += int64(len(whole))
		for line := range strings.Lines(whole) {
			var f fact
			if _, err := fmt.Sscanf(line, "%s %q %q", &f.kind, &f.path, &f.value); err == nil {
				l.keep(f)
			}
		}
	}
	return l.values[fact{kind: kind, path: path}]
}

func (l *ledger) keep(f fact) {
	key := fact{kind: f.kind, path: f.path}
	if f.kind == state {
		l.values[key] = nil
	}
	l.values[key] = append(l.values[key], f.value)
}

func (l *ledger) add(kind, path string, values ...string) {
	known := map[string]bool{}
	for _, value := range l.all(kind, path) {
		known[value] = true
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	var lines []byte
	for _, value := range values {
		if !known[value] {
			known[value] = true
			lines = fmt.Appendf(lines, "%s %q %q\n", kind, path, value)
			if l.record == nil {
				l.keep(fact{kind, path, value})
			}
		}
	}
	if l.record != nil && len(lines) > 0 {
		_, _ = l.record.Write(lines)
	}
}

func (l *ledger) has(path string, v Version) bool {
	names := v.names()
	return slices.ContainsFunc(l.all(had, path), func(name string) bool { return name == names[0] || name == names[1] })
}

// isAlone reports whether no other cell's commands are running. Each cell holds a shared lock while its own are.
func (l *ledger) isAlone() bool { return l.lock(unix.LOCK_EX | unix.LOCK_NB) }

func (l *ledger) lock(how int) bool {
	return l.record == nil || unix.Flock(int(l.record.Fd()), how) == nil
}

// begin comes before commands start. It learns from the commits that have appeared since the last ones ended.
func (l *ledger) begin(git Git, controls map[gitrepo.Repository][]string) {
	if len(controls) == 0 || len(l.open) > 0 {
		return
	}
	isAlone := l.isAlone()
	for repository, paths := range controls {
		if isAlone && !slices.Contains(l.all(state, repository.Common()), busy) {
			l.learn(git, repository, paths)
		}
		l.open = append(l.open, repository)
	}
	for _, repository := range l.open {
		l.add(state, repository.Common(), busy)
	}
	l.lock(unix.LOCK_SH)
}

// end comes when no command is left. If it fails or is never reached, the next begin learns nothing.
func (l *ledger) end(git Git) {
	for _, repository := range l.open {
		tips, err := git("/", []string{"--git-dir", repository.Common(), "rev-list", "--no-walk", "--all"})
		l.add(leftTip, repository.Common(), strings.Fields(string(tips))...)
		if err == nil && l.isAlone() {
			l.add(state, repository.Common(), ended)
		}
	}
	if len(l.open) > 0 {
		l.lock(unix.LOCK_UN)
	}
	l.open = nil
}

const (
	maxTips    = 20_000 // what a command line holds with ease
	maxCommits = "20000"
)

func (l *ledger) learn(git Git, repository gitrepo.Repository, paths []string) {
	args := []string{"--git-dir", repository.Common(), "--literal-pathspecs", "log", "--all", "--ignore-missing", "--full-history", "--sparse",
		"--max-count=" + maxCommits, "--format=", "--raw", "-m", "--root", "--no-renames", "--no-abbrev", "-z", "--not"}
	// A file that has only now become a control is looked for in all of the history.
	if !slices.ContainsFunc(paths, func(path string) bool { return l.all(searched, path) == nil }) {
		tips := l.all(leftTip, repository.Common())
		args = append(args, tips[max(0, len(tips)-maxTips):]...)
	}
	args = append(args, "--")
	for _, path := range paths {
		args = append(args, strings.TrimPrefix(path, repository.Top+"/"))
	}
	out, err := git("/", args)
	if err != nil {
		return
	}
	// Each change is ":MODE MODE NAME NAME STATUS" and a path.
	versions := map[string][]string{}
	for fields := strings.Split(string(out), "\x00"); len(fields) >= 2; fields = fields[2:] {
		if change := strings.Fields(strings.TrimLeft(fields[0], "\n:")); len(change) == 5 {
			path := filepath.Join(repository.Top, fields[1])
			versions[path] = append(versions[path], change[0]+" "+change[2], change[1]+" "+change[3])
		}
	}
	for path, names := range versions {
		l.add(had, path, names...)
	}
	for _, path := range paths {
		l.add(searched, path, "yes")
	}
}
