package worktree

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"

	"nullray/agent/internal/git"
	"nullray/jail/cell/capture"
)

// status is what git knows of the user's files. Whatever it does not vouch for counts as uncommitted.
type status struct {
	committed map[string]bool     // the file is as in HEAD
	blobs     map[string][]string // the earlier versions of a changed file, in the index and in HEAD
	landed    map[string]bool     // all that is uncommitted in it is earlier subagents' work
}

// readStatus follows the snapshot that it describes. A file that the user changes
// between the two is a conflict at the landing, which reads the status anew.
func (w Workspace) readStatus(ctx context.Context) (status, error) {
	s := status{committed: map[string]bool{}, blobs: map[string][]string{}, landed: w.Landed.untouched(w.Dir)}
	repo, err := git.Open(ctx, w.Cell, ".")
	if err != nil {
		return s, err
	}
	index, err := repo.Output(ctx, "ls-files", "-z", "-v", "--stage")
	if err != nil {
		return s, err
	}
	for _, entry := range git.Fields(index) {
		head, path, _ := strings.Cut(entry, "\t")
		const blob = 2
		if strings.HasPrefix(head, "H ") {
			s.committed[path] = true
		} else if fields := strings.Fields(head); len(fields) > blob { // in conflict, or git was told not to look at it
			s.blobs[path] = append(s.blobs[path], fields[blob])
		}
	}
	changes, err := repo.Output(ctx, "status", "--porcelain=v2", "-z", "--untracked-files=no", "--no-renames", "--", ".")
	for _, entry := range git.Fields(changes) {
		const inHead, inIndex, path = 6, 7, 8
		if fields := strings.SplitN(entry, " ", path+1); fields[0] == "1" && len(fields) > path {
			fields[path] = strings.TrimPrefix(fields[path], w.prefix())
			delete(s.committed, fields[path])
			s.blobs[fields[path]] = []string{fields[inHead]}
			if allStaged := strings.HasSuffix(fields[1], "."); !allStaged && fields[inIndex] != fields[inHead] {
				s.blobs[fields[path]] = []string{fields[inIndex], fields[inHead]}
			}
		}
	}
	return s, err
}

// refreshStatus adds what has become uncommitted. What the user has committed since the
// start stays at stake, as the worktree's HEAD lacks it.
func (t *Tree) refreshStatus(ctx context.Context) error {
	now, err := t.run.workspace.readStatus(ctx)
	maps.DeleteFunc(now.committed, func(path string, _ bool) bool { return !t.user.committed[path] })
	maps.Copy(now.blobs, t.user.blobs)
	t.user = now
	return err
}

// isNoBlob holds for git's name for a file that is not there.
func isNoBlob(name string) bool { return strings.Trim(name, "0") == "" }

// Landed remembers the files that hold only subagents' work, so that a later batch of
// the same turn may take that back.
type Landed struct {
	mu    sync.Mutex
	times map[string]syscall.Timespec
}

// Forget makes all of it the user's.
func (l *Landed) Forget() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.times = nil
}

func (l *Landed) note(workspace, path string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.times == nil {
		l.times = map[string]syscall.Timespec{}
	}
	l.times[path] = changeTime(workspace, path)
}

func (l *Landed) untouched(workspace string) map[string]bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	paths := map[string]bool{}
	for path, then := range l.times {
		paths[path] = changeTime(workspace, path) == then
	}
	return paths
}

func changeTime(workspace, path string) (at syscall.Timespec) {
	if info, err := os.Lstat(filepath.Join(workspace, path)); err == nil {
		at = info.Sys().(*syscall.Stat_t).Ctim
	}
	return at
}

// pathSet is safe for concurrent use.
type pathSet struct {
	mu    sync.Mutex
	paths map[string]bool
}

func (s *pathSet) add(paths ...string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.paths == nil {
		s.paths = map[string]bool{}
	}
	for _, path := range paths {
		s.paths[path] = true
	}
}

func (s *pathSet) has(path string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.paths[path]
}

func (s *pathSet) sorted() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Sorted(maps.Keys(s.paths))
}

// Edited notes that the subagent has changed a file on purpose, with a file tool.
func (t *Tree) Edited(path string) {
	if filepath.IsAbs(path) {
		path = strings.TrimPrefix(path, t.Dir()+"/")
	}
	t.edited.add(filepath.Clean(path))
}

// atStake picks the uncommitted files out of those that the work touches.
func (t *Tree) atStake(ctx context.Context, touched []touch) (files []uncommitted, err error) {
	touched = slices.DeleteFunc(touched, func(c touch) bool {
		return t.user.committed[c.Path] || c.Created && t.user.blobs[c.Path] == nil
	})
	if len(touched) == 0 {
		return nil, nil
	}
	repo, err := git.Open(ctx, t.run.workspace.Cell, ".")
	if err != nil {
		return nil, err
	}
	checkedOut, stashed, room := t.checkedOut(ctx, repo), t.hasStash(), 64<<20
	for _, c := range touched {
		file := uncommitted{Path: c.Path, Reset: stashed || slices.Contains(t.user.blobs[c.Path], checkedOut[c.Path])}
		if t.user.landed[c.Path] && !file.Reset {
			continue
		}
		file.Edited = t.edited.has(c.Path)
		for _, blob := range t.user.blobs[c.Path] {
			// Without this version, all of the file counts as the user's work.
			text := capture.Buffer{Limit: min(room, 8<<20)}
			if isNoBlob(blob) || repo.Run(ctx, nil, &text, "cat-file", "--filters", "--path="+t.run.workspace.prefix()+c.Path, blob) == nil && !text.Cut {
				file.Earlier, room = append(file.Earlier, string(text.Kept)), room-len(text.Kept)
			}
		}
		files = append(files, file)
	}
	return files, nil
}

// checkedOut gives the blob of each file that git has written or staged in the worktree,
// as the times in its index show. A subagent that has broken its repository leaves none.
func (t *Tree) checkedOut(ctx context.Context, repo git.Repo) map[string]string {
	blobs := map[string]string{}
	made, err := t.run.folders.Lstat(t.name() + "/.git/objects/info/alternates")
	if err != nil {
		return blobs
	}
	rest, _ := repo.With("GIT_INDEX_FILE="+t.root()+"/.git/index").Output(ctx, "ls-files", "-z", "--stage", "--debug")
	for rest != "" {
		entry, stat, _ := strings.Cut(rest, "\x00")
		stat, rest, _ = strings.Cut(stat, "flags: ")
		_, rest, _ = strings.Cut(rest, "\n")
		head, path, _ := strings.Cut(entry, "\t")
		var written syscall.Timespec
		_, _ = fmt.Sscanf(stat, " ctime: %d:%d", &written.Sec, &written.Nsec)
		if fields := strings.Fields(head); len(fields) == 3 && written.Nano() >= made.ModTime().UnixNano() {
			blobs[path] = fields[1]
		}
	}
	return blobs
}

func (t *Tree) hasStash() bool {
	log, err := t.run.folders.Lstat(t.name() + "/.git/logs/refs/stash")
	return err == nil && log.Size() > 0
}
