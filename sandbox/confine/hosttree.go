package confine

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"nullray/sandbox"
)

// canKeepHostTree reports whether Landlock keeps commands from what is not granted.
// Before version 9 it does not judge sockets, and it leaves inotify to the mediator. And its rules are
// on inodes, so they also open a grant through a second mount of it, where the guards are not mounted.
func (c *Cell) canKeepHostTree() bool {
	if c.ABI < sandbox.ABIUnixSockets || c.NoListener || !isFolder("/tmp") {
		return false
	}
	table, err := os.ReadFile("/proc/self/mountinfo")
	if err != nil {
		return false
	}
	mounts := parseMounts(string(table))
	return !slices.ContainsFunc(c.Policy.Grants, func(g sandbox.Grant) bool { return g.Access != sandbox.Device && hasSecondPath(g.Path, mounts) })
}

// sealHostTree makes all read-only but the stage. Landlock does not judge a change of mode, owner, times or xattrs.
func (r *root) sealHostTree() error {
	return errors.Join(
		unix.MountSetattr(unix.AT_FDCWD, "/", unix.AT_RECURSIVE, &unix.MountAttr{Attr_set: readOnly}),
		unix.MountSetattr(r.stage, "", unix.AT_EMPTY_PATH, &unix.MountAttr{Attr_clr: unix.MOUNT_ATTR_RDONLY}))
}

// hostMount shows the folder root of a file system at point.
type hostMount struct{ device, root, point string }

// parseMounts reads the format of proc_pid_mountinfo(5).
func parseMounts(table string) (mounts []hostMount) {
	unescape := strings.NewReplacer(`\040`, " ", `\011`, "\t", `\012`, "\n", `\134`, `\`).Replace
	for line := range strings.Lines(table) {
		if fields := strings.SplitN(line, " ", 6); len(fields) == 6 {
			mounts = append(mounts, hostMount{fields[2], unescape(fields[3]), unescape(fields[4])})
		}
	}
	return mounts
}

// hasSecondPath may err towards yes, since it also counts mounts that others cover.
func hasSecondPath(path string, mounts []hostMount) bool {
	rebase := func(path, from, to string) string { return filepath.Join(to, strings.TrimPrefix(path, from)) }
	for _, own := range mounts {
		if !sandbox.Within(path, own.point) {
			continue
		}
		onDisk := rebase(path, own.point, own.root)
		for _, other := range mounts {
			if other.device == own.device && other != own && sandbox.Within(onDisk, other.root) && rebase(onDisk, other.root, other.point) != path {
				return true
			}
		}
	}
	return false
}
