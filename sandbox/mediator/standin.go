package mediator

import (
	"compress/zlib"
	"io"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"nullray/sandbox"
	"nullray/sandbox/guard"
)

// openStandIn gives the same file each time, since cp refuses one that is not what stat has shown.
func (m *Mediator) openStandIn(rule *guard.Rule) (int, error) {
	const most = 64
	if !rule.HasStandIn() {
		return rule.OpenStandIn() // which says why not
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if kept, ok := m.standInFiles[rule.StandIn]; ok {
		return guard.Reopen(kept, unix.O_RDONLY)
	}
	made, err := rule.OpenStandIn()
	if err != nil {
		return -1, err
	}
	if len(m.standInFiles) >= most {
		for _, kept := range m.standInFiles {
			_ = unix.Close(kept)
		}
		clear(m.standInFiles)
	}
	m.standInFiles[rule.StandIn] = made
	return guard.Reopen(made, unix.O_RDONLY)
}

// standInAt opens what a read gets in place of the file that a path argument names: its stand-in, or a config's copy. start is a glance at it.
// It is no boundary: where it misses, the caller learns the hidden file's size and times, as it can by its folder.
func (c *call) standInAt(address uint64, start string, flags int) (fd int, ok bool) {
	if _, name := split(start); len(start) < glanceSize && !c.m.Guards().HidesName(name) && !mayHaveCopy(name) {
		return -1, false
	}
	c.onlyLooks = true
	file, err := c.object(target{at: at{dir: unix.AT_FDCWD, address: address}, flags: flags & noFollow})
	if err != nil || !file.Is(unix.S_IFREG) {
		return -1, false
	}
	if copied := c.differingCopy(file); copied != "" {
		fd, err = c.keep(unix.Open(copied, unix.O_PATH|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0))
		return fd, err == nil
	}
	rule := c.m.Guards().Hiding(file.Object)
	if rule == nil || rule.Copy != "" {
		return -1, false
	}
	fd, err = c.keep(c.m.openStandIn(rule))
	return fd, err == nil
}

// judgeObject keeps a stand-in out of git, whatever its name and whichever command adds it, and a commit that undoes
// what is held back. Git writes an object to a temporary file, and links that into place. This guards against a mishap and no attack.
func (c *call) judgeObject(from at) error {
	_, path, err := c.path(from)
	if err != nil || !strings.HasPrefix(filepath.Base(path), "tmp_obj") {
		return nil //nolint:nilerr // the call itself meets that error
	}
	e, err := c.entry(from)
	if err != nil || !e.Is(unix.S_IFREG) || c.mayMove(e) != nil {
		return nil //nolint:nilerr // as above
	}
	kind, start := startOfObject(e)
	switch {
	case kind == "commit":
		return c.refuseUndoing(e, start)
	case kind == "blob" && c.m.isStandIn(start[:min(len(start), len(sandbox.StandIn))]):
		return c.refuseObject(e, "git was kept from storing the stand-in of a hidden secret, or a copy of one, which begins \"# hidden by nullray\"; "+
			"leave that file out, or name the secret in NULLRAY_SECRETS_ALLOW")
	}
	return nil
}

// isStandIn counts a part of one too where reads are mediated: git may then read only as many bytes as the real file has.
func (m *Mediator) isStandIn(start string) bool {
	return start == sandbox.StandIn || start != "" && m.Guards().Hides() && start == sandbox.StandIn[:min(len(start), len(sandbox.StandIn))]
}

// startOfObject reads as much of a loose object as would show a stand-in, or a commit's parents.
func startOfObject(e entry) (kind, start string) {
	fd, err := unix.Openat(e.dir, e.name, unix.O_RDONLY|unix.O_NOFOLLOW|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	if err != nil {
		return "", ""
	}
	file := os.NewFile(uintptr(fd), e.name)
	defer file.Close()
	inflated, err := zlib.NewReader(file)
	if err != nil {
		return "", ""
	}
	object, _ := io.ReadAll(io.LimitReader(inflated, 1<<10))
	header, start, _ := strings.Cut(string(object), "\x00")
	kind, _, _ = strings.Cut(header, " ")
	return kind, start
}
