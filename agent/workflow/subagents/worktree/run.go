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
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"nullray/agent/internal/git"
	"nullray/agent/internal/tree"
	"nullray/agent/store/statedir"
	"nullray/jail/cell"
	"nullray/jail/cell/capture"
	"nullray/jail/wire"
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
	Pool     Pool
}

func (w Workspace) prefix() string { return sandbox.Prefix(w.Top, w.Dir) }

// Run is a set of worktrees that start from one state of the workspace.
type Run struct {
	*runFolder
	workspace  Workspace
	origin     origin
	repository repository
	user       status
	overwrites pathSet // of all work so far
}

// runFolder holds worktrees and their snapshots. It is locked while a Run uses it, which tells it
// from what a killed process left.
type runFolder struct {
	number  int
	folders *os.Root // of all runs
	lock    *os.File
	depot   *depot // if there is none, the snapshots lie in this folder
	// stranded is set when some work could not be saved, so the folder must stay.
	stranded atomic.Bool

	mu    sync.Mutex
	users int
}

var errNoGit = errors.New("subagents that write need a git repository; run git init in the workspace")

// Begin notes the workspace as it is now, uncommitted files too. finished may be a Run
// that has no worktrees any more but is still open: its copies of the files are used again.
func (w Workspace) Begin(ctx context.Context, finished *Run) (*Run, error) {
	user, err := w.readRepository(ctx)
	if err != nil {
		return nil, err
	}
	r, err := w.openRun(finished)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", profiles.Worktrees, err)
	}
	r.repository = user
	request := beginRequest{At: r.at("."), GitDir: user.GitDir, CommonDir: user.CommonDir}
	if r.depot != nil {
		request.Earlier = r.depot.stock.Base
	}
	if request.Earlier == "" {
		request.Converted, err = git.Converted(ctx, w.Cell)
		request.KnowsConverted = err == nil
	}
	r.origin, err = call(ctx, r, beginMethod, request)
	if err != nil {
		return nil, errors.Join(fmt.Errorf("copy the workspace: %w", err), r.Close())
	}
	if r.depot != nil {
		r.depot.stock.Base = r.origin.Base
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

func (w Workspace) openRun(finished *Run) (*Run, error) {
	if finished != nil && finished.join() {
		return &Run{runFolder: finished.runFolder, workspace: w}, nil
	}
	r, err := w.newRun()
	if err == nil {
		r.depot = w.Pool.depotFor(r.number, filepath.Join(w.Dir, runPath(r.number)))
	}
	return r, err
}

// join lets one more Run use the folder, unless it holds work, or no copies.
func (f *runFolder) join() bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.users != 1 || f.depot == nil || f.stranded.Load() {
		return false
	}
	f.users++
	return true
}

// leave reports whether that was the last user.
func (f *runFolder) leave() bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.users--
	return f.users == 0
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
			return &Run{runFolder: &runFolder{number: number, folders: folders, lock: lock, users: 1}, workspace: w}
		}
	}
	_ = lock.Close()
	return nil
}

func (r *Run) at(folder string) place {
	return place{Run: runPath(r.number), Tree: folder, Excluded: slices.Concat(r.workspace.Excluded, r.origin.Lent, r.origin.Copied)}
}

// call makes a request of the main cell. The depot's pack goes with it, after the other files.
func call[Request, Reply any](ctx context.Context, r *Run, method wire.Method[Request, Reply], request Request, files ...*os.File) (none Reply, _ error) {
	if r.depot != nil {
		pack, err := r.depot.pool.openPack(r.depot.name)
		if err != nil {
			return none, err
		}
		defer pack.Close()
		files = append(files, pack)
	}
	return method.CallWith(ctx, r.workspace.Cell, request, files)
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
	landing, err := call(context.WithoutCancel(ctx), r, landMethod, request)
	for _, c := range landing.Applied {
		// Work that was rebased may hold what the user has changed meanwhile.
		if c.Created || work.From == r.origin.Base && (r.user.committed[c.Path] || r.user.landed[c.Path]) {
			r.workspace.Landed.note(r.workspace.Dir, c.Path)
		}
	}
	return landing, err
}

// Presence says how much of some work the workspace holds now.
func (r *Run) Presence(ctx context.Context, work Span) (Presence, error) {
	return call(ctx, r, presenceMethod, spanRequest{r.at("."), work})
}

func (f *runFolder) name() string { return strconv.Itoa(f.number) }

// Close takes the run out of the workspace, with its snapshots.
func (r *Run) Close() (err error) {
	if !r.leave() {
		return nil
	}
	stranded := r.stranded.Load()
	switch {
	case r.depot != nil && stranded:
		err = r.depot.lock.Close()
	case r.depot != nil:
		r.depot.giveBack() // while the run's number, which names it, is still taken
	}
	if !stranded {
		err = r.remove(r.name())
	}
	return errors.Join(err, r.folders.Close(), r.lock.Close())
}

// remove copes with read-only folders, and with processes that have not died yet.
func (r *Run) remove(name string) (err error) {
	clearFolder(r.workspace.Dir, profiles.Worktrees+"/"+name)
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

// clearFolder deletes what it can in a folder below base.
func clearFolder(base, path string) {
	top, err := safefile.OpenFolderBeneath(base, path)
	if err != nil {
		return
	}
	defer top.Close()
	if dir, err := tree.Open(top); err == nil {
		dir.Clear(tree.NewWorkers())
		dir.Close()
	}
}
