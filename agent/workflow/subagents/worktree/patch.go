package worktree

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"strings"

	"golang.org/x/sys/unix"

	"nullray/agent/store/checkpoint"
	"nullray/jail/cell/inside"
	"nullray/jail/wire"
)

// patcher writes a patch, and lists the paths in which it leaves a conflict.
type patcher = wire.Method[spanRequest, []string]

func handlePatch(mux wire.Mux, files *inside.Files, method patcher, write func(*site, context.Context, Span, io.Writer) ([]string, error)) {
	method.HandleFiles(mux, func(ctx context.Context, request spanRequest, given wire.Files) ([]string, wire.Files, error) {
		defer given.Close()
		if len(given) == 0 {
			return nil, nil, errors.New("a patch needs a file")
		}
		s, err := openSite(files, request.At, given[1:])
		if err != nil {
			return nil, nil, err
		}
		defer s.close()
		conflicts, err := write(s, ctx, request.Span, given[0])
		return conflicts, nil, err
	})
}

// patch is for the workspace as the work found it.
func (s *site) patch(_ context.Context, work Span, out io.Writer) ([]string, error) {
	changes, err := s.changes(work)
	if err != nil {
		return nil, err
	}
	return nil, checkpoint.WritePatch(out, s.store.FromTop(changes), checkpoint.ForGit)
}

// errNoPatch says that no patch can hold some work. It is an errno, which the wire keeps.
const errNoPatch = unix.ENOTSUP

// adaptedPatch is for the workspace as it is now. git apply cannot merge with files
// that are not committed, so the patch holds the merge, and its conflicts with both sides.
func (s *site) adaptedPatch(ctx context.Context, work Span, out io.Writer) (conflicts []string, err error) {
	now, err := s.store.Follow(ctx, s.top, work.From)
	if err != nil {
		return nil, err
	}
	changes, err := s.changes(work)
	if err != nil {
		return nil, err
	}
	plan, err := s.store.Plan(changes, now)
	if err != nil {
		return nil, err
	}
	before := versionsBefore(changes)
	for _, c := range plan.Conflicts {
		adapted, how, err := s.reconcile(before[c.Path], c)
		if errors.Is(err, unix.EISDIR) {
			return nil, errNoPatch
		} else if err != nil {
			return nil, err
		}
		plan.Clean = append(plan.Clean, adapted...)
		if how != "" {
			conflicts = append(conflicts, c.Path)
		}
	}
	if len(plan.Skipped) > 0 || len(touches(plan.Clean)) == 0 || s.obstructed(plan.Clean) {
		return nil, errNoPatch
	}
	return conflicts, checkpoint.WritePatch(out, s.store.FromTop(plan.Clean), checkpoint.ForGit)
}

// obstructed holds if a new file's place is taken by something that the changes do not remove.
func (s *site) obstructed(changes []checkpoint.Change) bool {
	removed := map[string]bool{}
	for _, c := range changes {
		removed[c.Path] = isFile(c.Old)
	}
	for _, c := range changes {
		if !isFile(c.New) || isFile(c.Old) {
			continue
		}
		blocked := false
		for dir := path.Dir(c.Path); dir != "."; dir = path.Dir(dir) {
			info, err := os.Lstat(s.dir + "/" + dir)
			blocked = blocked || err == nil && !info.IsDir() && !removed[dir]
		}
		if c.Old.IsFolder() || strings.HasSuffix(c.Path, otherSide) {
			_ = fs.WalkDir(os.DirFS(s.dir), c.Path, func(name string, entry fs.DirEntry, err error) error {
				blocked = blocked || err == nil && !entry.IsDir() && !removed[name]
				return nil
			})
		}
		if blocked {
			return true
		}
	}
	return false
}
