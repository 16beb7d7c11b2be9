package worktree

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"nullray/agent/internal/tree"
	"nullray/agent/store/checkpoint"
	"nullray/jail/cell/inside"
	"nullray/jail/wire"
	"nullray/sandbox"
	"nullray/sandbox/safefile"
)

// Serve answers the calls in a cell. It keeps nothing between them, so a cell that dies loses nothing.
func Serve(mux wire.Mux, files *inside.Files) {
	handle(mux, files, beginMethod, (*site).begin)
	handle(mux, files, populateMethod, (*site).populate)
	handle(mux, files, resetMethod, (*site).reset)
	handle(mux, files, collectMethod, (*site).collect)
	handle(mux, files, rebaseMethod, (*site).rebase)
	handle(mux, files, openMethod, (*site).stillOpen)
	handle(mux, files, presenceMethod, (*site).presence)
	handle(mux, files, landMethod, (*site).land)
	handle(mux, files, spareMethod, (*site).spare)
	handlePatch(mux, files, patchMethod, (*site).patch)
	handlePatch(mux, files, adaptMethod, (*site).adaptedPatch)
}

type placed interface{ at() place }

func (r beginRequest) at() place    { return r.At }
func (r populateRequest) at() place { return r.At }
func (r spanRequest) at() place     { return r.At }
func (r spareRequest) at() place    { return r.At }
func (r rebaseRequest) at() place   { return r.At }
func (r openRequest) at() place     { return r.At }
func (r landRequest) at() place     { return r.At }

func handle[Request placed, Reply any](mux wire.Mux, files *inside.Files, method wire.Method[Request, Reply], serve func(*site, context.Context, Request) (Reply, error)) {
	method.HandleFiles(mux, func(ctx context.Context, request Request, given wire.Files) (reply Reply, _ wire.Files, err error) {
		defer given.Close()
		s, err := openSite(files, request.at(), given)
		if err != nil {
			return reply, nil, err
		}
		defer s.close()
		reply, err = serve(s, ctx, request)
		return reply, nil, err
	})
}

// site is one tree, the workspace or a worktree, and its run's snapshots.
type site struct {
	files *inside.Files
	dir   string
	top   *os.File
	store *checkpoint.Store
}

// openSite takes the snapshots from the run's folder, unless it is given their pack.
func openSite(files *inside.Files, at place, pack wire.Files) (_ *site, err error) {
	store := checkpoint.NewStore(files.Abs(at.Run), "run", math.MaxInt64)
	if len(pack) > 0 {
		store, err = checkpoint.StoreIn(pack[0])
		if err != nil {
			return nil, err
		}
	}
	top, err := safefile.OpenFolderBeneath(files.Root(), at.Tree)
	if err != nil {
		return nil, err
	}
	s := &site{files, files.Abs(at.Tree), top, store}
	s.store.Excluded = at.Excluded
	if prefix := sandbox.Prefix(files.Top(), files.Root()); prefix != "" {
		s.store.Within = tree.SubfolderOf(strings.TrimSuffix(s.dir+"/", "/"+prefix), s.dir)
	}
	s.store.Hidden = func(path string, stat *unix.Stat_t) bool { return files.Hides(s.dir+"/"+path, stat) }
	return s, nil
}

func (s *site) close() { _, _ = s.store.Close(), s.top.Close() }

// openRoot follows no symlink below base, and is for work that must stay inside the folder.
func openRoot(base, path string) (*os.Root, error) {
	folder, err := safefile.OpenFolderBeneath(base, path)
	if err != nil {
		return nil, err
	}
	defer folder.Close()
	root, err := os.OpenRoot(filepath.Join(base, path))
	if err != nil {
		return nil, err
	}
	want, _ := folder.Stat()
	if got, _ := root.Stat("."); !os.SameFile(want, got) {
		return nil, errors.Join(fmt.Errorf("%s was replaced while it was opened", path), root.Close())
	}
	return root, nil
}

// changes leaves out build output, and what is missing only because it was never copied.
func (s *site) changes(span Span) ([]checkpoint.Change, error) {
	changes, err := s.store.Changes(span.From, span.To)
	return slices.DeleteFunc(changes, func(c checkpoint.Change) bool {
		return c.New.Incidental() || c.Old.Omitted() && (!c.New.Exists() || c.Old.Incidental() && c.New.IsFolder())
	}), err
}
