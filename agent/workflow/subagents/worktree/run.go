package worktree

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"nullray/agent/internal/git"
	"nullray/agent/internal/tree"
	"nullray/agent/store/statedir"
	"nullray/jail/cell"
	"nullray/jail/cell/capture"
	"nullray/profiles"
	"nullray/sandbox"
	"nullray/sandbox/safefile"
)

// Workspace is the user's tree.
type Workspace struct {
	Dir  string
	Top  string          // the work tree that Dir is a subfolder of, or ""
	Cell *capture.Client // the main edit cell
	// Excluded are the paths that hold nullray's own state.
	Excluded []string
	Landed   *Landed
}

func (w Workspace) prefix() string { return sandbox.Prefix(w.Top, w.Dir) }

// Run is a set of worktrees that start from one state of the workspace. Its folder
// is locked while it lives, which tells it from what a killed process left.
type Run struct {
	workspace  Workspace
	number     int
	folders    *os.Root // of all runs
	lock       *os.File
	origin     origin
	repository repository
	user       status
	overwrites pathSet // of all work so far
	// stranded is set when some work could not be saved, so the folder must stay.
	stranded atomic.Bool
}

var errNoGit = errors.New("subagents that write need a git repository; run git init in the workspace")

// Begin notes the workspace as it is now, uncommitted files too.
func (w Workspace) Begin(ctx context.Context) (*Run, error) {
	user, err := w.readRepository(ctx)
	if err != nil {
		return nil, err
	}
	r, err := w.newRun()
	if err != nil {
		return nil, fmt.Errorf("%s: %w", profiles.Worktrees, err)
	}
	r.repository = user
	r.origin, err = beginMethod.Call(ctx, w.Cell, beginRequest{r.at("."), user.GitDir})
	if err != nil {
		return nil, errors.Join(fmt.Errorf("copy the workspace: %w", err), r.Close())
	}
	r.user, err = w.readStatus(ctx)
	if err != nil {
		return nil, errors.Join(fmt.Errorf("find the uncommitted files: %w", err), r.Close())
	}
	return r, nil
}

func (w Workspace) readRepository(ctx context.Context) (user repository, err error) {
	if _, err := os.Lstat(filepath.Join(w.Dir, ".git")); err != nil && w.Top == "" {
		return user, errNoGit
	}
	repo, err := git.Open(ctx, w.Cell, ".")
	if err != nil {
		return user, err
	}
	dirs, err := repo.Line(ctx, "rev-parse", "--absolute-git-dir", "--git-common-dir")
	if err != nil {
		return user, fmt.Errorf("%w (%w)", errNoGit, err)
	}
	user.GitDir, user.CommonDir, _ = strings.Cut(dirs, "\n")
	if !filepath.IsAbs(user.CommonDir) {
		user.CommonDir = filepath.Join(w.Dir, user.CommonDir)
	}
	user.Refs, err = repo.Output(ctx, "show-ref", "--head")
	if git.Status(err) == 1 { // no commit yet
		err = nil
	}
	if head, refs, found := strings.Cut(user.Refs, " HEAD\n"); found {
		user.Head, user.Refs = head, refs
	}
	return user, repo.Explain(ctx, err)
}

func (w Workspace) newRun() (*Run, error) {
	for number := 1; number <= profiles.MaxWorktrees; number++ {
		if _, err := os.Lstat(filepath.Join(w.Dir, runPath(number))); err == nil {
			continue
		}
		// This makes the folders, and hides them from git.
		marker, err := statedir.Under(w.Dir, runPath(number)).Create(lockFile)
		if errors.Is(err, fs.ErrExist) {
			continue
		} else if err != nil {
			return nil, err
		}
		_ = marker.Close()
		// Another start may have swept it away by now.
		if r := w.lockRun(number); r != nil {
			return r, nil
		}
	}
	return nil, errors.New("too many runs are left there; remove the numbered folders")
}

const lockFile = "lock"

func runPath(number int) string { return profiles.Worktrees + "/" + strconv.Itoa(number) }

// lockRun gives nil for a run that is alive, and for a folder that is no run.
func (w Workspace) lockRun(number int) *Run {
	lock, err := statedir.Under(w.Dir, runPath(number)).Open(lockFile)
	if err != nil {
		return nil
	}
	var stat unix.Stat_t
	if unix.Flock(int(lock.Fd()), unix.LOCK_EX|unix.LOCK_NB) == nil && unix.Fstat(int(lock.Fd()), &stat) == nil && stat.Nlink > 0 {
		if folders, err := openRoot(w.Dir, profiles.Worktrees); err == nil {
			return &Run{workspace: w, number: number, folders: folders, lock: lock}
		}
	}
	_ = lock.Close()
	return nil
}

func (r *Run) at(folder string) place {
	return place{Run: runPath(r.number), Tree: folder, Excluded: slices.Concat(r.workspace.Excluded, r.origin.Lent, r.origin.Copied)}
}

// Land applies work to the workspace in place of undo, which may be zero. Once
// begun it runs to its end, so that an interrupt cannot leave a half.
func (r *Run) Land(ctx context.Context, undo, work Span) (Landing, error) {
	if ctx.Err() != nil {
		return Landing{}, ctx.Err()
	}
	overwrites := r.overwrites.sorted()
	if len(overwrites) > 0 {
		if err := r.hideSaved(); err != nil {
			return Landing{}, err
		}
	}
	request := landRequest{r.at("."), undo, work, overwrites}
	landing, err := landMethod.Call(context.WithoutCancel(ctx), r.workspace.Cell, request)
	for _, c := range landing.Applied {
		// Work that was rebased may hold what the user has changed meanwhile.
		if c.Created || work.From == r.origin.Base && (r.user.committed[c.Path] || r.user.landed[c.Path]) {
			r.workspace.Landed.note(r.workspace.Dir, c.Path)
		}
	}
	return landing, err
}

// Close removes the run with its snapshots.
func (r *Run) Close() (err error) {
	if !r.stranded.Load() {
		err = r.remove(strconv.Itoa(r.number))
	}
	return errors.Join(err, r.folders.Close(), r.lock.Close())
}

// remove copes with read-only folders, and with processes that have not died yet.
func (r *Run) remove(name string) (err error) {
	if top, err := safefile.OpenFolderBeneath(r.workspace.Dir, profiles.Worktrees+"/"+name); err == nil {
		if dir, err := tree.Open(top); err == nil {
			dir.Clear(tree.NewWorkers())
			dir.Close()
		}
		_ = top.Close()
	}
	for range 10 {
		err = r.folders.RemoveAll(name)
		if err == nil {
			break
		}
		if errors.Is(err, fs.ErrPermission) { // the agent itself cannot chmod by name
			unlock := cell.Command{Argv: []string{"find", name, "-type", "d", "!", "-perm", "-700", "-exec", "chmod", "u+rwx", "{}", ";"}, Dir: profiles.Worktrees}
			_, _ = r.workspace.Cell.Run(context.Background(), unlock, cell.Stdio{})
		}
		time.Sleep(100 * time.Millisecond)
	}
	return err
}
