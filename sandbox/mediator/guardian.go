package mediator

import (
	"golang.org/x/sys/unix"

	"nullray/sandbox/guard"
)

// Guardian keeps the guards. Judge, Discard and Undoes may wait for git, whose calls the mediator must go on answering.
type Guardian interface {
	// SignalOutsider answers a thread's kill, if that is for a process outside the cell.
	SignalOutsider(thread, pid, signal int) (isOutsider bool, answer error)
	// MayBeNewSecret says by a file's name whether Judge must see it before a command does.
	MayBeNewSecret(path string) bool
	Judge(path string, thread int)
	// Known is told what commands write.
	Known() *guard.Known
	// JudgesLinks is false while the kernel alone may judge a new hard link.
	JudgesLinks() bool
	// Travels and Discard are those of guard.Set and guard.Watcher.
	Travels(guard.Object) guard.Kind
	Discard(gitDir string)
	// IsRemovable and Remove are those of guard.Set and guard.Watcher.
	IsRemovable(guard.Object) bool
	Remove(dir int, o guard.Object, flags int) error
	// MayHaveLeftovers and Undoes are those of guard.Watcher.
	MayHaveLeftovers(top string) bool
	Undoes(top, tree string, parents []string) (why string)
	// GitChecker gives the program and first arguments to run in place of another, or nil.
	GitChecker(program string, args func() []string) []string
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

// removeWithRepository lets "rm -rf" take a nested repository, whose control files must never go
// alone. Their removal succeeds and does nothing; they go with their git folder, if that has nothing else left.
func (c *call) removeWithRepository(e entry, kind guard.Kind, flags int) error {
	if err := checkKind(e, flags); err != nil {
		return err
	}
	if kind >= guard.ReadOnly {
		c.m.Guardian.LeftInPlace(e.Path)
		return nil
	}
	if retry := c.refer(e.Object, func() { c.m.Guardian.Discard(e.Path) }); retry != nil {
		return retry
	}
	return unix.ENOTEMPTY
}
