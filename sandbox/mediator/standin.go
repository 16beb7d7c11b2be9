package mediator

import (
	"bufio"
	"compress/zlib"
	"io"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"nullray/sandbox"
)

// refuseStandIn keeps a stand-in out of git, whatever its name and whichever command adds it. Git writes
// an object to a temporary file, and links that into place. This guards against a mishap and no attack.
func (c *call) refuseStandIn(from at) error {
	_, path, err := c.path(from)
	if err != nil || !strings.HasPrefix(filepath.Base(path), "tmp_obj") {
		return nil //nolint:nilerr // the call itself meets that error
	}
	e, err := c.entry(from)
	if err != nil || !e.Is(unix.S_IFREG) || !c.m.isStandIn(startOfBlob(e)) || c.mayMove(e) != nil {
		return nil //nolint:nilerr // as above
	}
	// Git tries a rename next.
	_ = unix.Unlinkat(e.dir, e.name, 0)
	c.m.Denied("git was kept from storing the stand-in of a hidden secret, or a copy of one, which begins \"# hidden by nullray\"; " +
		"leave that file out, or name the secret in NULLRAY_SECRETS_ALLOW")
	return unix.EACCES
}

// isStandIn counts a part of one too where reads are mediated: git then reads as many bytes as the real file has.
func (m *Mediator) isStandIn(start string) bool {
	return start == sandbox.StandIn || start != "" && m.Guards().Hides() && start == sandbox.StandIn[:min(len(start), len(sandbox.StandIn))]
}

// startOfBlob reads as much of a loose object as would show a stand-in. It gives "" for one that is no blob.
func startOfBlob(e entry) string {
	fd, err := unix.Openat(e.dir, e.name, unix.O_RDONLY|unix.O_NOFOLLOW|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	if err != nil {
		return ""
	}
	file := os.NewFile(uintptr(fd), e.name)
	defer file.Close()
	inflated, err := zlib.NewReader(file)
	if err != nil {
		return ""
	}
	object := bufio.NewReaderSize(inflated, 256)
	header, err := object.ReadSlice(0)
	if err != nil || !strings.HasPrefix(string(header), "blob ") {
		return ""
	}
	start, _ := io.ReadAll(io.LimitReader(object, int64(len(sandbox.StandIn))))
	return string(start)
}
