package mediator

import (
	"bytes"
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"nullray/sandbox/guard"
	"nullray/sandbox/safefile"
)

// Git changes two kinds of its own control files. For a config, commands get the cell's copy.
// For a file in a work tree, they get a draft, which is judged once they have closed it.

func mayHaveCopy(path string) bool {
	_, name := split(path)
	return name == "config" || name == "config.worktree"
}

// mayReadCopy holds for the opens by which git reads a config.
func (c *call) mayReadCopy(arg at, o opening) bool {
	if o.has(unix.O_DIRECTORY) || o.has(unix.O_CLOEXEC) {
		return false
	}
	path, _ := c.string(arg.address)
	return mayHaveCopy(path)
}

// openControl gives a copy or a draft in the place of a file, if it has one.
func (c *call) openControl(file place, o opening) (handled bool, err error) {
	if !file.Is(unix.S_IFREG) || !o.changes() && !mayHaveCopy(file.Path) {
		return false, nil
	}
	if copied := c.m.Guards().CopyOf(file.Object); copied != "" {
		if !o.changes() && c.differingCopy(file) == "" {
			return false, nil
		}
		fd, err := c.keep(unix.Open(copied, o.flags|unix.O_CREAT|unix.O_CLOEXEC, 0o644))
		if err != nil {
			return true, err
		}
		return true, c.give(fd, o.has(unix.O_CLOEXEC))
	}
	renewal := c.m.Guards().Renewable(file.Object)
	if renewal == nil || !o.changes() {
		return false, nil
	}
	e, err := c.entryAt(unix.AT_FDCWD, file.Path)
	if err == nil {
		err = c.unlessMoved(unix.Faccessat(e.dir, e.name, unix.W_OK, 0))
	}
	if err != nil {
		return true, err
	}
	return true, c.giveDraft(e, renewal, o)
}

// differingCopy gives the path of a config's copy, or "" if the file itself says the same.
// stat and open both go by it, since cp refuses a file that is not the one which stat has shown.
func (c *call) differingCopy(file place) string {
	copied := c.m.Guards().CopyOf(file.Object)
	if copied == "" || haveSameText(copied, guard.FDPath(file.fd)) {
		return ""
	}
	return copied
}

func haveSameText(a, b string) bool {
	first, _ := safefile.Read(a, guard.MaxVersionBytes)
	second, _ := safefile.Read(b, guard.MaxVersionBytes)
	return bytes.Equal(first, second)
}

// createControl leaves an empty file, which runs nothing, until the draft is judged.
func (c *call) createControl(e entry, renewal *guard.Renewal, o opening) error {
	if _, err := c.createIn(e.dir, e.name, opening{unix.O_CREAT | unix.O_EXCL, o.mode}); err != nil {
		return err
	}
	return c.giveDraft(e, renewal, o)
}

// renameOntoCopy is how git ends a change to a config: the lock file holds the new text.
func (c *call) renameOntoCopy(source, destination entry, copied string) error {
	if err := cmp.Or(c.mayRemove(source), c.judged(source.Object)); err != nil {
		return err
	}
	text, err := guard.VersionAt(source.dir, source.name)
	if err != nil || !source.Is(unix.S_IFREG) {
		return unix.EACCES
	}
	if err := safefile.ReplaceUnsynced(copied, []byte(text.Content), 0o644); err != nil {
		return err
	}
	if !destination.Exists() {
		// Git reads no config.worktree that access(2) does not find.
		_, _ = c.createIn(destination.dir, destination.name, opening{unix.O_CREAT | unix.O_EXCL, 0o666})
	}
	return unix.Unlinkat(source.dir, source.name, 0)
}

func isRefusal(err error) bool {
	_, is := errors.AsType[*guard.Refusal](err)
	return is
}

// removeGuarded waits for the guards, whose git makes calls of its own.
func (c *call) removeGuarded(e entry, flags int) error {
	if err := checkKind(e, flags); err != nil {
		return err
	}
	return c.aside(func() error { return c.m.Guardian.Remove(e.dir, e.Object, flags) })
}

// checkKind gives the error of a removal that takes a folder for a file, or a file for a folder.
func checkKind(e entry, flags int) error {
	switch asFolder := flags&unix.AT_REMOVEDIR != 0; {
	case e.Is(unix.S_IFDIR) && !asFolder:
		return unix.EISDIR
	case !e.Is(unix.S_IFDIR) && asFolder:
		return unix.ENOTDIR
	}
	return nil
}

// draft is what a command is writing for a control file.
type draft struct {
	dir, content *os.File
	name         string
	renewal      *guard.Renewal
}

type drafts struct {
	count atomic.Int32
	// settling is held while any are judged. The list is under the mediator's mutex.
	settling sync.Mutex
	list     []draft
}

func (c *call) giveDraft(e entry, renewal *guard.Renewal, o opening) error {
	const maxDrafts = 64
	if c.m.drafts.count.Load() >= maxDrafts {
		return unix.ENFILE
	}
	was, err := guard.VersionAt(e.dir, e.name)
	if err != nil {
		return err
	}
	if e.Exists() {
		renewal.Remember(e.Path, was)
	} else {
		renewal.Remember(e.Path, guard.Version{})
	}
	content, contentErr := unix.MemfdCreate("draft", unix.MFD_CLOEXEC)
	dir, dirErr := unix.FcntlInt(uintptr(e.dir), unix.F_DUPFD_CLOEXEC, 0)
	d := draft{os.NewFile(uintptr(dir), ""), os.NewFile(uintptr(content), ""), filepath.Base(e.Path), renewal}
	_, err = d.content.WriteString(was.Content)
	given, openErr := c.keep(reopen(content, opening{flags: o.flags &^ unix.O_EXCL}))
	// The lock goes with the last of the command's descriptors.
	if err = errors.Join(contentErr, dirErr, err, openErr, unix.Flock(given, unix.LOCK_EX)); err != nil {
		d.close()
		return err
	}
	c.m.mu.Lock()
	c.m.drafts.list = append(c.m.drafts.list, d)
	c.m.drafts.count.Add(1)
	c.m.mu.Unlock()
	return c.give(given, o.has(unix.O_CLOEXEC))
}

func (d draft) close() {
	_ = d.dir.Close()
	_ = d.content.Close()
}

// SettleDrafts judges those that commands have closed. It comes before each call, so that none sees a file without its draft.
func (m *Mediator) SettleDrafts() {
	if m.drafts.count.Load() == 0 {
		return
	}
	m.drafts.settling.Lock()
	defer m.drafts.settling.Unlock()
	m.mu.Lock()
	var open, closed []draft
	for _, d := range m.drafts.list {
		if unix.Flock(int(d.content.Fd()), unix.LOCK_EX|unix.LOCK_NB) == nil {
			closed = append(closed, d)
		} else {
			open = append(open, d)
		}
	}
	m.drafts.list = open
	m.mu.Unlock()
	for _, d := range closed {
		if err := m.submit(d); err != nil {
			m.Denied(d.name + " is run or read by the user's git, and what was written to it was not kept: " + err.Error())
		}
		d.close()
		m.drafts.count.Add(-1)
	}
}

func (m *Mediator) submit(d draft) error {
	look := call{m: m}
	defer look.endTurn()
	e, err := look.describe(entry{dir: int(d.dir.Fd()), name: d.name}, nil)
	if err != nil || !e.Is(unix.S_IFREG) {
		return err // it was removed while it was open
	}
	var stat unix.Stat_t
	content, err := safefile.Read(guard.FDPath(int(d.content.Fd())), guard.MaxVersionBytes)
	err = errors.Join(err, unix.Fstat(int(d.content.Fd()), &stat))
	if err != nil {
		return err
	}
	return d.renewal.Submit(e.dir, e.Path, guard.Version{Mode: e.Stat.Mode, Content: string(content), Modified: stat.Mtim})
}
