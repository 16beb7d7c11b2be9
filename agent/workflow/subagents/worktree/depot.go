package worktree

import (
	"context"
	"encoding/json"
	"os"
	"strconv"

	"golang.org/x/sys/unix"

	"nullray/agent/store/checkpoint"
	"nullray/agent/store/statedir"
	"nullray/profiles/userfile"
	"nullray/sandbox/safefile"
)

// idleTree is a worktree that holds the user's files as they once were, and nothing of its subagent's.
type idleTree struct {
	Number   int                 `json:"number"`
	Snapshot checkpoint.Snapshot `json:"snapshot"`
	Bytes    int64               `json:"bytes"`
}

// stock is what a run's folder has for the next run.
type stock struct {
	Base      checkpoint.Snapshot `json:"base"`
	PackBytes int64               `json:"pack_bytes"`
	Idle      []idleTree          `json:"idle"`
	Made      int                 `json:"made"` // the number of the latest
}

const stockFile = "stock.json"

func (s stock) bytes() int64 {
	total := s.PackBytes
	for _, idle := range s.Idle {
		total += idle.Bytes
	}
	return total
}

func readStock(base, path string) (stock, error) {
	file, err := statedir.Under(base, path).Open(stockFile)
	if err != nil {
		return stock{}, err
	}
	defer file.Close()
	text, _ := userfile.DecodeText(file.Name(), file)
	return userfile.DecodeJSON[stock](file.Name(), text)
}

func (t idleTree) name() string { return "idle-" + strconv.Itoa(t.Number) }

func (f *runFolder) idlePath(idle idleTree) string { return f.name() + "/" + idle.name() }

// moveStock may miss a part, which then costs only its copying.
func (f *runFolder) moveStock(from, to string) {
	names := []string{f.stock.Base.Pack()}
	for _, idle := range f.stock.Idle {
		names = append(names, idle.name())
	}
	for _, name := range names {
		_ = f.folders.Rename(from+"/"+name, to+"/"+name)
	}
}

// takeIdle gives the zero idleTree if there is none.
func (f *runFolder) takeIdle() (idle idleTree) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if last := len(f.stock.Idle) - 1; last >= 0 {
		idle, f.stock.Idle = f.stock.Idle[last], f.stock.Idle[:last]
	}
	return idle
}

// makeIdle takes the subagent's work out of the worktree, and puts the rest in stock. If that fails, it is only removed.
func (t *Tree) makeIdle() {
	r := t.run
	copied, err := resetMethod.Call(context.Background(), r.workspace.Cell, spanRequest{t.at(), t.Span})
	if err != nil {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.stock.Made++
	idle := idleTree{r.stock.Made, copied.Snapshot, copied.Bytes}
	if r.folders.Rename(t.files(), r.idlePath(idle)) == nil {
		r.stock.Idle = append(r.stock.Idle, idle)
	}
}

// restock moves the project's folder in the pool into a new run's.
func (r *Run) restock() {
	info, err := os.Lstat(r.pool.path())
	if err != nil || r.pool.quota == 0 || !isFresh(info) {
		return
	}
	// One rename takes all of it, ahead of any other nullray.
	const taken = "pooled"
	if r.withFolder(func(dir int) error { return unix.Renameat(unix.AT_FDCWD, r.pool.path(), dir, taken) }) != nil {
		return
	}
	held, err := readStock(r.workspace.Dir, runPath(r.number)+"/"+taken)
	if err != nil {
		return
	}
	r.stock = held
	r.moveStock(r.name()+"/"+taken, r.name())
}

// moveToPool keeps the snapshots, and as many idle worktrees as there is room for. What stays behind is the caller's to remove.
func (r *Run) moveToPool() {
	const leaving = "leaving"
	folder := r.name() + "/" + leaving
	info, err := r.folders.Lstat(r.name() + "/" + r.stock.Base.Pack())
	if err != nil || len(r.stock.Idle) == 0 {
		return
	}
	r.stock.PackBytes = info.Size()
	for len(r.stock.Idle) > 0 && !r.pool.hasRoomFor(r.stock.bytes()) {
		r.takeIdle()
	}
	record, _ := json.Marshal(r.stock)
	if len(r.stock.Idle) == 0 || r.folders.Mkdir(folder, 0o700) != nil {
		return
	}
	r.moveStock(r.name(), folder)
	if r.folders.WriteFile(folder+"/"+stockFile, record, 0o600) == nil && os.MkdirAll(r.pool.dir, 0o700) == nil {
		r.pool.drop(r.pool.name)
		_ = r.withFolder(func(dir int) error { return unix.Renameat(dir, leaving, unix.AT_FDCWD, r.pool.path()) })
		r.pool.Prune()
	}
}

func (r *Run) withFolder(work func(dir int) error) error {
	dir, err := safefile.OpenFolderBeneath(r.workspace.Dir, runPath(r.number))
	if err != nil {
		return err
	}
	defer dir.Close()
	return work(int(dir.Fd()))
}
