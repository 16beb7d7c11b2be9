package guard

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"nullray/sandbox"
	"nullray/sandbox/gitrepo"
	"nullray/sandbox/procs"
)

// The kernel does not say who made a file. A repository that appears while commands run is the
// user's if the mediator has judged no write to it, or if the cell's processes all slept meanwhile.

// touches are the folders that the cell has moved, or in whose .git it has changed a control file.
type touches struct {
	mu      sync.Mutex
	folders map[string]bool
}

const maxTouches = 10_000

func (t *touches) add(folder string) {
	if t == nil {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.folders == nil {
		t.folders = map[string]bool{}
	}
	if len(t.folders) >= maxTouches {
		folder = "/"
	}
	t.folders[strings.ToLower(folder)] = true
}

func (t *touches) noteWrite(path string) {
	lower := strings.ToLower(path) + "/"
	at := strings.LastIndex(lower, "/.git/")
	if at < 0 {
		return
	}
	name, _, _ := strings.Cut(lower[at+len("/.git/"):], "/")
	if name == "" || name == "hooks" || name == "commondir" || strings.HasPrefix(name, "config") {
		t.add(lower[:at] + "/.git")
	}
}

func (t *touches) reach(path string) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	for path = strings.ToLower(path); !t.folders[path]; path = filepath.Dir(path) {
		if path == "/" {
			return false
		}
	}
	return true
}

// span is a time in Unix nanoseconds.
type span struct{ from, to int64 }

// sleeps are the spans in which no process of the cell ran.
type sleeps struct {
	usage string
	spans []span // the last one is still growing
}

// look is called at intervals while the cell holds a process.
func (s *sleeps) look() {
	const maxSpans = 4096
	before := time.Now().UnixNano()
	usage := processorUsage()
	if usage == s.usage {
		s.spans[len(s.spans)-1].to = before
		return
	}
	s.spans = slices.DeleteFunc(s.spans[max(0, len(s.spans)-maxSpans):], func(s span) bool { return s.to == 0 })
	s.usage, s.spans = usage, append(s.spans, span{from: time.Now().UnixNano()})
}

// processorUsage changes whenever one of the cell's processes has run.
func processorUsage() string {
	var usage []byte
	for _, pid := range procs.Descendants(os.Getpid()) {
		var used unix.Timespec
		_ = unix.ClockGettime(int32(^pid<<3|2), &used) // clock_getcpuclockid(3)
		usage = fmt.Append(usage, pid, used)
	}
	var reaped unix.Rusage
	_ = unix.Getrusage(unix.RUSAGE_CHILDREN, &reaped)
	return string(fmt.Append(usage, reaped))
}

// hold leaves a margin, since both a file's time and a process's lag by a tick.
func (s *sleeps) hold(changed int64) bool {
	return slices.ContainsFunc(s.spans, func(s span) bool { return s.from < changed && changed < s.to-int64(20*time.Millisecond) })
}

// isByUser reports whether a new repository's control files were all written outside the cell.
func (r *repositories) isByUser(repository gitrepo.Repository) bool {
	if repository.GitDir != filepath.Join(repository.Top, ".git") || r.touches.reach(repository.GitDir) || repository.Redirected() {
		return false
	}
	paths := r.reader.Inspect(repository).Paths()
	for _, path := range paths {
		paths = append(paths, gitrepo.ActiveHooks(path)...)
	}
	return !slices.ContainsFunc(paths, func(path string) bool {
		resolved, links, _ := sandbox.Resolve(path)
		if len(links) > 0 && r.policy.Writable(path) {
			return true
		}
		changed, isInside := stampOf(resolved).Changed, sandbox.Within(resolved, repository.GitDir)
		switch {
		case changed == 0 || !r.policy.Writable(resolved):
			return false
		case isInside && r.site.Mediated:
			return changed < r.startedAt.UnixNano() // an earlier run may have left it where no search goes
		}
		return !isInside || !r.sleeps.hold(changed)
	})
}
