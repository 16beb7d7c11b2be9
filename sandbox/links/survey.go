package links

import (
	"io/fs"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"nullray/sandbox/guard"
)

// Finding says whether any file below the roots is shared.
type Finding int

// The findings.
const (
	Unknown Finding = iota
	NoneShared
	SomeShared
)

const (
	// Patience is how many names a caller of Look waits for.
	Patience = 2000
	// Every Look checks up to fewFolders, and the files too in a tree of up to fewNames.
	fewFolders, fewNames = 500, 250
)

// survey is what Look keeps from call to call.
type survey struct {
	looking sync.Mutex
	found   atomic.Bool
	// A link from outside to a file here changes no folder here, so only a full pass sees it.
	fullDue, foldersDue time.Time
	size                int // in names, at the last full pass
}

// Look says whether any file is shared now. It is quick: in a large tree the answer is
// Unknown while a pass goes on in the background, or when none is due. Each kind of pass
// gets a fiftieth of the time. Once a file was found, that stays the answer.
func (c *Census) Look() Finding { return c.patiently(c.look) }

// Prime makes the first full pass ahead of Look. It may run before the guards are known and
// while the root changes: Look checks the folders again, and all the files if any has two names.
func (c *Census) Prime() {
	c.patiently(func(step func()) Finding {
		c.passOverAll(step)
		if len(c.names) > 0 {
			c.fullDue = time.Time{}
		}
		return Unknown
	})
}

func (c *Census) passOverAll(step func()) {
	c.size = 0
	c.pass(true, func() { c.size++; step() })
	c.fullDue = c.nextDue()
}

func (c *Census) nextDue() time.Time { return c.began.Add(50 * time.Since(c.began)) }

func (c *Census) patiently(look func(step func()) Finding) Finding {
	c.looking.Lock()
	defer c.looking.Unlock()
	if c.found.Load() {
		return SomeShared
	}
	if !c.mu.TryLock() {
		return Unknown
	}
	answer := make(chan Finding, 2)
	go func() {
		steps := 0
		finding := look(func() {
			steps++
			if steps == Patience {
				answer <- Unknown
			}
		})
		c.found.Store(finding == SomeShared)
		c.mu.Unlock()
		answer <- finding
	}()
	return <-answer
}

// LookAtAll is Look for a caller that waits, however large the tree.
func (c *Census) LookAtAll() Finding {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.fullDue = time.Time{}
	return c.look(func() {})
}

func (c *Census) look(step func()) Finding {
	began := time.Now()
	switch {
	case c.size <= fewNames || began.After(c.fullDue):
		c.passOverAll(step)
	case len(c.folders) <= fewFolders || began.After(c.foldersDue):
		c.pass(false, step)
		c.foldersDue = c.nextDue()
	default:
		return Unknown
	}
	path, before := c.suspect()
	switch {
	case path == "" && c.blind:
		return Unknown
	case path == "":
		return NoneShared
	}
	// A command that links or moves files during a pass makes it miss names.
	steady := c.pass(false, step)
	var after unix.Stat_t
	if steady && unix.Lstat(path, &after) == nil && after.Ctim == before.Ctim && c.names[guard.IDOf(&after)] < linksOf(&after) {
		return SomeShared
	}
	return Unknown
}

// suspect gives a file that has more links than the last pass found names, or "".
func (c *Census) suspect() (path string, stat unix.Stat_t) {
	for _, f := range c.folders {
		for _, file := range f.linked {
			if c.names[file.id] >= file.links {
				continue
			}
			path = filepath.Join(f.path, file.name)
			if unix.Lstat(path, &stat) != nil || c.names[file.id] < linksOf(&stat) {
				return path, stat
			}
			f.changed = unix.Timespec{} // its other name was removed since
		}
	}
	return "", stat
}

// AnyBelow reports whether a file in a folder, at any depth, may have a second name.
func AnyBelow(dir string) bool {
	return filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		var stat unix.Stat_t
		if err == nil && !entry.IsDir() && (unix.Lstat(path, &stat) != nil || stat.Nlink > 1) {
			return unix.EMLINK
		}
		return err
	}) != nil
}
