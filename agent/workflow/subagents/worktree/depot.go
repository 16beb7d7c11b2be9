package worktree

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"sync"

	"golang.org/x/sys/unix"

	"nullray/agent/store/checkpoint"
	"nullray/agent/store/statedir"
	"nullray/profiles/userfile"
	"nullray/sandbox/safefile"
)

// depot is the folder in the pool that a run is using. Its pack and its idle worktrees hold files
// that the user may since have deleted or made secret, so they stay out of the workspace.
type depot struct {
	pool Pool
	name string
	lock *os.File // the folder itself

	mu    sync.Mutex
	stock stock
}

// stock is what a depot has for the next run.
type stock struct {
	Base      checkpoint.Snapshot `json:"base"`
	PackBytes int64               `json:"pack_bytes"`
	Idle      []idleTree          `json:"idle"`
	Made      int                 `json:"made"` // the number of the latest
}

// idleTree is a worktree that holds the user's files as they once were, and nothing of its subagent's.
type idleTree struct {
	Number int                 `json:"number"`
	Of     checkpoint.Snapshot `json:"of"` // the workspace then
	Copy   checkpoint.Copy     `json:"copy"`
}

const (
	stockFile = "stock.json"
	packFile  = "pack"
	// packSlack is how far a pack may outgrow two worktrees. It keeps every version, so at some point it starts anew.
	packSlack = 256 << 20
)

func (t idleTree) name() string { return "idle-" + strconv.Itoa(t.Number) }

func (s stock) idleBytes() (total int64) {
	for _, idle := range s.Idle {
		total += idle.Copy.Bytes
	}
	return total
}

func (p Pool) readStock(name string) (stock, error) {
	file, err := statedir.Under(p.dir, name).Open(stockFile)
	if err != nil {
		return stock{}, err
	}
	defer file.Close()
	text, _ := userfile.DecodeText(file.Name(), file)
	return userfile.DecodeJSON[stock](file.Name(), text)
}

func (d *depot) path(name string) string { return filepath.Join(d.pool.dir, d.name, name) }

// takeIdle gives the zero idleTree if there is none.
func (d *depot) takeIdle() (idle idleTree) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if last := len(d.stock.Idle) - 1; last >= 0 {
		idle, d.stock.Idle = d.stock.Idle[last], d.stock.Idle[:last]
	}
	return idle
}

// moveOut puts an idle worktree in place of an empty folder of the workspace, and gives its
// snapshot. It then holds only files that base has too. Without one, it does nothing.
func (d *depot) moveOut(base checkpoint.Snapshot, workspace, folder string) checkpoint.Snapshot {
	idle := d.takeIdle()
	if idle.Number == 0 {
		return ""
	}
	err := d.removeOutdated(idle, base)
	if err == nil {
		err = inParent(workspace, folder, func(dir int, name string) error { return unix.Renameat(int(d.lock.Fd()), idle.name(), dir, name) })
	}
	if err != nil {
		d.pool.discard(d.name + "/" + idle.name())
		return ""
	}
	return idle.Copy.Snapshot
}

func (d *depot) removeOutdated(idle idleTree, base checkpoint.Snapshot) error {
	store, err := d.pool.openStore(d.name)
	if err != nil {
		return err
	}
	defer store.Close()
	root, err := os.OpenRoot(d.path(idle.name()))
	if err != nil {
		return err
	}
	defer root.Close()
	changes, err := store.Changes(idle.Of, base)
	for _, c := range changes {
		if c.Old.Exists() && (!c.Old.IsFolder() || !c.New.IsFolder()) {
			err = errors.Join(err, root.RemoveAll(c.Path))
		}
	}
	return err
}

// moveIn takes a folder of the workspace that has been reset to base.
func (d *depot) moveIn(base checkpoint.Snapshot, copied checkpoint.Copy, workspace, folder string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.stock.Made++
	idle := idleTree{d.stock.Made, base, copied}
	err := inParent(workspace, folder, func(dir int, name string) error { return unix.Renameat(dir, name, int(d.lock.Fd()), idle.name()) })
	if err == nil {
		d.stock.Idle = append(d.stock.Idle, idle)
	}
}

func inParent(base, path string, work func(dir int, name string) error) error {
	dir, err := safefile.OpenFolderBeneath(base, filepath.Dir(path))
	if err != nil {
		return err
	}
	defer dir.Close()
	return work(int(dir.Fd()), filepath.Base(path))
}

// giveBack leaves the next run the pack, and as many idle worktrees as there is room for.
func (d *depot) giveBack() {
	d.stock.PackBytes = d.pool.packBytes(d.name)
	for len(d.stock.Idle) > 0 && !d.pool.hasRoomFor(d.stock.PackBytes+d.stock.idleBytes()) {
		d.pool.discard(d.name + "/" + d.takeIdle().name())
	}
	isWorthKeeping := len(d.stock.Idle) > 0 && d.stock.PackBytes <= 2*d.stock.Idle[0].Copy.Bytes+packSlack
	record, _ := json.Marshal(d.stock)
	_ = os.Remove(d.path(stockFile)) // so that the folder's time is that of its last use
	if !isWorthKeeping || os.WriteFile(d.path(stockFile), record, 0o600) != nil || !d.pool.replaceWith(d.name) {
		d.pool.discard(d.name)
	}
	_ = d.lock.Close()
	d.pool.Prune()
}
