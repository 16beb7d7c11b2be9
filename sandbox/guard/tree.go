package guard

import (
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"nullray/sandbox"
	"nullray/sandbox/pem"
	"nullray/sandbox/safefile"
)

// stamp changes whenever a file does. No process can set a ctime.
type stamp struct {
	ID
	Changed int64
}

func stampOf(path string) stamp {
	var stat unix.Stat_t
	if unix.Lstat(path, &stat) != nil {
		return stamp{}
	}
	return stamp{IDOf(&stat), stat.Ctim.Nano()}
}

func anyChanged(stamps map[string]stamp) bool {
	for path, was := range stamps {
		if stampOf(path) != was {
			return true
		}
	}
	return false
}

// settled is false while a further change could still get the same timestamp.
func (s stamp) settled() bool { return time.Now().UnixNano()-s.Changed > int64(20*time.Millisecond) }

// folder is what matters in one folder of a grant.
type folder struct {
	stamp       stamp
	candidates  []string // files that are secrets unless git tracks them
	sockets     []string
	pidFiles    []string
	targets     []string // where its symlinks lead out of the grant
	automatic   []string // files that host tools run unasked
	markers     []string
	temporaries []string
	repository  bool // it has a .git
	bare        bool // it is a git folder itself
}

// tree is the folders of the grants. After the first walk, only those that changed are read.
type tree struct {
	policy *sandbox.Policy
	roots  map[string]sandbox.Search
	// unsearched are folders under a root that are shut, or hold only what was downloaded.
	unsearched map[string]bool
	stores     map[string][]string // the names of the policy's stores in each folder
	markers    []string
	folders    map[string]*folder
	events     *Events
	// reread are the folders that have changed since copies of stand-ins were last looked for.
	reread map[string]bool
	// near are the first few folders, which every refresh checks.
	near      []string
	checkedAt time.Time
	cost      time.Duration
}

const (
	maxFolders  = 2_000_000
	nearFolders = 200
)

// refresh reports whether a folder that matters has changed. In a large tree the
// folders beyond the near ones get a fiftieth of the time at most, unless all is set.
func (t *tree) refresh(all bool) (changed bool, err error) {
	if t.folders == nil {
		t.folders, t.reread = map[string]*folder{}, map[string]bool{}
		defer func() { t.checkedAt, t.cost = time.Now(), time.Duration(len(t.folders))*2*time.Microsecond }()
		return true, t.walk()
	}
	var stale []string
	check := func(path string) {
		if f := t.folders[path]; f != nil && stampOf(path) != f.stamp {
			stale = append(stale, path)
		}
	}
	if began := time.Now(); all || len(t.folders) <= nearFolders || began.Sub(t.checkedAt) > 50*t.cost {
		for path := range t.folders {
			check(path)
		}
		t.checkedAt, t.cost = time.Now(), time.Since(began)
	} else {
		for _, path := range t.near {
			check(path)
		}
	}
	return t.read(stale)
}

// walk reads the workspace first, so that its folders are the near ones.
func (t *tree) walk() error {
	if _, isRoot := t.roots[t.policy.Workspace]; isRoot {
		if _, err := t.read([]string{t.policy.Workspace}); err != nil {
			return err
		}
	}
	for _, root := range slices.Sorted(maps.Keys(t.roots)) {
		if t.folders[root] != nil {
			continue
		}
		if _, err := t.read([]string{root}); err != nil {
			return err
		}
	}
	return nil
}

// read reads folders, and those below them that are new, shallowest first.
func (t *tree) read(queue []string) (changed bool, err error) {
	for len(queue) > 0 {
		batch := queue[:min(len(queue), 4096)]
		queue = queue[len(batch):]
		for i, found := range t.readFolders(batch) {
			path, f := batch[i], found.folder
			old := t.folders[path]
			changed = changed || old.matters() || f.matters()
			if f == nil {
				delete(t.folders, path)
				continue
			}
			t.folders[path] = f
			if !t.checkedAt.IsZero() {
				t.reread[path] = true
			}
			if old == nil && len(t.near) < nearFolders {
				t.near = append(t.near, path)
			}
			queue = append(queue, slices.DeleteFunc(found.below, func(sub string) bool { return t.folders[sub] != nil })...)
		}
		if len(t.folders) > maxFolders {
			return false, fmt.Errorf("the workspace and the grants have more than %d folders to search for secrets; choose smaller ones", maxFolders)
		}
	}
	return changed, nil
}

type reading struct {
	folder *folder
	below  []string
}

// readFolders shares the work among threads until the lock-down, after which their rights differ.
func (t *tree) readFolders(paths []string) []reading {
	found := make([]reading, len(paths))
	var next atomic.Int64
	work := func() {
		for i := next.Add(1) - 1; i < int64(len(paths)); i = next.Add(1) - 1 {
			found[i].folder, found[i].below = t.readFolder(paths[i])
		}
	}
	var helpers sync.WaitGroup
	for n := 1; t.checkedAt.IsZero() && n < min(runtime.GOMAXPROCS(0), 8, len(paths)/16); n++ {
		helpers.Go(work)
	}
	work()
	helpers.Wait()
	return found
}

func (f *folder) matters() bool {
	return f != nil && (len(f.candidates)+len(f.sockets)+len(f.pidFiles)+len(f.targets)+len(f.markers) > 0 || f.repository || f.bare)
}

func (t *tree) readFolder(path string) (f *folder, below []string) {
	// Watched first, so that nothing appears between the two unseen.
	t.events.watchIfRoom(path)
	f = (&folder{stamp: stampOf(path)})
	if f.stamp == (stamp{}) {
		return nil, nil
	}
	if !f.stamp.settled() {
		f.stamp.Changed = 0
	}
	// A folder that cannot be read is kept, to be read when its mode changes.
	entries := t.list(path)
	if len(entries) == 0 && pem.IsNamed(path) {
		f.candidates = []string{path} // a grant of one file
	}
	holds := func(name string) bool {
		return slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return e.Name() == name })
	}
	root := t.rootOf(path)
	f.bare = holds("HEAD") && (holds("objects") && holds("refs") || holds("commondir")) && !t.isGitFolder(path)
	if isEnvironment(holds) && path != root {
		f.noteTarget(filepath.Join(path, "bin/python"), root)
	}
	entries = slices.DeleteFunc(entries, t.unsearchedIn(path, f.bare, holds))
	descends := t.searchOf(path) == sandbox.SearchAll && (!isDependencies(filepath.Base(path)) || path == t.policy.Workspace)
	relative := strings.TrimPrefix(path[len(root):]+"/", "/")
	inSecrets, inAutomatic := sandbox.IsSecret(relative) || t.inStore(path), isAutomaticFolder(relative)
	inWorkspace := sandbox.Within(path, t.policy.Workspace)
	for _, entry := range entries {
		name := entry.Name()
		full := func() string { return filepath.Join(path, name) }
		if entry.Type().IsRegular() && MayHoldPID(name) {
			f.pidFiles = append(f.pidFiles, full())
		}
		if inWorkspace && entry.Type() == fs.ModeSymlink {
			f.noteTarget(full(), root)
		}
		if entry.Type() == fs.ModeSymlink && (inSecrets || sandbox.IsSecretFolder(name)) {
			f.noteSecretsBehind(t, full())
		}
		if safefile.IsTemporary(name) {
			f.temporaries = append(f.temporaries, full())
		}
		f.repository = f.repository || name == ".git"
		switch {
		case name == ".git" && !entry.IsDir():
		case entry.IsDir():
			// A subagent's worktree is a copy that was made without the secrets.
			isCopies := name == "worktrees" && relative == ".nullray/"
			if descends && !isDependencies(name) && !isCopies && !t.unsearched[full()] {
				below = append(below, full())
			}
		case entry.Type()&fs.ModeSocket != 0:
			f.sockets = append(f.sockets, full())
		case inSecrets && t.isSecret(full()) || sandbox.IsSecretFile(name) || pem.IsNamed(name) || slices.Contains(t.stores[path], name):
			f.candidates = append(f.candidates, full())
		case inAutomatic || isAutomatic(path, name):
			f.automatic = append(f.automatic, full())
		case inWorkspace && slices.Contains(t.markers, name):
			f.markers = append(f.markers, name)
		}
	}
	return f, below
}
