package mediator

import (
	"errors"
	"sync"

	"golang.org/x/sys/unix"
)

// Changes to one file system are judged and made one at a time, so that nothing is renamed or linked
// between a check and its act. A call takes its turn only once its paths are resolved, and one that
// only reads takes none. So a file system that hangs holds up no call on another.
type fileSystem struct {
	turn sync.Mutex
	// lending is read-locked while the mediator still holds a file that a command has been given.
	lending sync.RWMutex
}

// errAgain is a handler's result for a call that has had no effect, and must be judged anew.
var errAgain = errors.New("the files changed while the call was judged")

// fileSystemOf gives the file system of an open file on a device.
func (m *Mediator) fileSystemOf(fd int, device uint64) *fileSystem {
	m.mu.Lock()
	known := m.fileSystems[device]
	m.mu.Unlock()
	if known != nil {
		return known
	}
	// An overlay's files and folders may report different devices, so all overlays count as one.
	var stat unix.Statfs_t
	key := device
	if unix.Fstatfs(fd, &stat) != nil || stat.Type == unix.OVERLAYFS_SUPER_MAGIC {
		key = 0
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.fileSystems[key] == nil {
		m.fileSystems[key] = &fileSystem{}
	}
	m.fileSystems[device] = m.fileSystems[key]
	return m.fileSystems[key]
}

// takeTurn waits until the call is the only one that changes an open file's file system. It
// gives up a turn on another: the kernel refuses a rename or a link between two.
func (c *call) takeTurn(fd int) error {
	if c.onlyLooks {
		return nil
	}
	var stat unix.Stat_t
	if err := unix.Fstat(fd, &stat); err != nil {
		return err
	}
	if fs := c.m.fileSystemOf(fd, stat.Dev); fs != c.turn {
		c.endTurn()
		fs.turn.Lock()
		c.turn, c.folderMoves = fs, c.m.folderMoves.Load()
	}
	return nil
}

func (c *call) endTurn() {
	if c.turn != nil {
		c.turn.turn.Unlock()
		c.turn = nil
	}
}

// outOfTurn lets other calls go on during slow work.
func (c *call) outOfTurn(work func()) {
	c.turn.turn.Unlock()
	defer c.turn.turn.Lock()
	work()
}

// unlessMoved gives a verdict of the guards, unless a folder has been renamed since the
// call began or took its turn: guards travel with a folder, so the path that they judged may be an old one.
func (c *call) unlessMoved(verdict error) error {
	if c.m.folderMoves.Load() != c.folderMoves {
		return errAgain
	}
	return verdict
}

// lock lets flock and its kin through once the mediator holds no copy of the file, which would keep the lock.
func (c *call) lock() error {
	var stat unix.Stat_t
	if fd, err := c.base(c.int(0), ""); err == nil && unix.Fstat(fd, &stat) == nil {
		fs := c.m.fileSystemOf(fd, stat.Dev)
		fs.lending.Lock()
		defer fs.lending.Unlock()
	}
	return errLetThrough
}
