package mediator

import (
	"time"

	"golang.org/x/sys/unix"

	"nullray/sandbox/guard"
)

// Guardian keeps the guards. Judge and Discard may wait for git, whose calls the mediator must go on answering.
type Guardian interface {
	// MayBeNewSecret says by a file's name whether Judge must see it before a command does.
	MayBeNewSecret(path string) bool
	Judge(path string, thread int)
	// Travels and Discard are those of guard.Set and guard.Watcher.
	Travels(guard.Object) guard.Kind
	Discard(gitDir string)
	// LeftInPlace is told of a file whose removal waits for that of its repository.
	LeftInPlace(path string)
}

// retryAfter is a handler's result for a call that is handled anew once this has run. Other calls go on meanwhile.
type retryAfter func()

func (retryAfter) Error() string { return "the call waits for the guards" }

// refer gives a retryAfter, unless the call has waited for this very file before.
func (c *call) refer(o guard.Object, work func()) error {
	if c.referred == guard.IDOf(&o.Stat) {
		return nil
	}
	c.referred = guard.IDOf(&o.Stat)
	return retryAfter(work)
}

// judged holds a call back from a file that the user may have saved since the guards last looked.
func (c *call) judged(o guard.Object) error {
	if !o.Is(unix.S_IFREG) || !c.m.Guardian.MayBeNewSecret(o.Path) {
		return nil
	}
	return c.refer(o, func() { c.m.Guardian.Judge(o.Path, int(c.thread)) })
}

func (m *Mediator) noteMade(e entry) {
	var stat unix.Statx_t
	if m.Guardian.MayBeNewSecret(e.Path) && unix.Statx(e.dir, e.name, noFollow, unix.STATX_BTIME, &stat) == nil {
		m.mu.Lock()
		defer m.mu.Unlock()
		m.made[guard.BirthOf(&stat)] = true
	}
}

// Made reports whether a command made a file that may be a secret. One that was changed
// after its first second may have been filled in by the user, and does not count.
func (m *Mediator) Made(path string) bool {
	look := call{m: m}
	defer look.closeOpened()
	defer look.endTurn()
	// The call that makes a file has its turn until it has noted that.
	fd, err := look.keep(unix.Open(path, openPath|unix.O_NOFOLLOW, 0))
	var stat unix.Statx_t
	if err != nil || look.takeTurn(fd) != nil || unix.Statx(fd, "", unix.AT_EMPTY_PATH, unix.STATX_BTIME|unix.STATX_CTIME, &stat) != nil {
		return false
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	born, changed := time.Unix(stat.Btime.Sec, int64(stat.Btime.Nsec)), time.Unix(stat.Ctime.Sec, int64(stat.Ctime.Nsec))
	return m.made[guard.BirthOf(&stat)] && changed.Sub(born) < time.Second
}

// removeWithRepository lets "rm -rf" take a nested repository, whose control files must never go
// alone. Their removal succeeds and does nothing; they go with their git folder, if that has nothing else left.
func (c *call) removeWithRepository(e entry, kind guard.Kind, flags int) error {
	switch asFolder := flags&unix.AT_REMOVEDIR != 0; {
	case e.Is(unix.S_IFDIR) && !asFolder:
		return unix.EISDIR
	case !e.Is(unix.S_IFDIR) && asFolder:
		return unix.ENOTDIR
	case kind == guard.ReadOnly:
		c.m.Guardian.LeftInPlace(e.Path)
		return nil
	}
	if retry := c.refer(e.Object, func() { c.m.Guardian.Discard(e.Path) }); retry != nil {
		return retry
	}
	return unix.ENOTEMPTY
}
