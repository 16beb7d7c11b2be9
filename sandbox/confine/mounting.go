package confine

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"nullray/sandbox/guard"
	"nullray/sandbox/restrict"
)

func newMount(kind string, attributes int, options ...string) (int, error) {
	context, err := newContext(kind, options...)
	if err != nil {
		return -1, err
	}
	defer unix.Close(context)
	return unix.Fsmount(context, unix.FSMOUNT_CLOEXEC, attributes)
}

// newContext makes a file system that is not mounted yet.
func newContext(kind string, options ...string) (int, error) {
	context, err := unix.Fsopen(kind, unix.FSOPEN_CLOEXEC)
	if err != nil {
		return -1, err
	}
	for _, option := range options {
		if key, value, hasValue := strings.Cut(option, "="); hasValue {
			err = errors.Join(err, unix.FsconfigSetString(context, key, value))
		} else {
			err = errors.Join(err, unix.FsconfigSetFlag(context, key))
		}
	}
	if err = errors.Join(err, unix.FsconfigCreate(context)); err != nil {
		return -1, errors.Join(err, unix.Close(context))
	}
	return context, nil
}

// clone makes a detached bind mount of an open path, with all that is mounted below it.
func clone(fd int, attributes uint64) (int, error) {
	const whole = unix.AT_EMPTY_PATH | unix.AT_RECURSIVE
	tree, err := unix.OpenTree(fd, "", unix.OPEN_TREE_CLONE|unix.OPEN_TREE_CLOEXEC|whole)
	if err != nil {
		return -1, err
	}
	if err := unix.MountSetattr(tree, "", whole, &unix.MountAttr{Attr_set: attributes}); err != nil {
		return -1, errors.Join(err, unix.Close(tree))
	}
	return tree, nil
}

func cloneAt(dir int, path string, attributes uint64) (int, error) {
	fd, err := restrict.OpenExact(dir, path)
	if err != nil {
		return -1, err
	}
	defer unix.Close(fd)
	return clone(fd, attributes)
}

func clonePath(path string, attributes uint64) (int, error) {
	return cloneAt(unix.AT_FDCWD, path, attributes)
}

func (r *root) newName() string {
	r.made++
	return strconv.Itoa(r.made)
}

func (r *root) onStage(name string) string { return guard.FDPath(r.stage) + "/" + name }

// makeFolder makes one on the stage, whatever the umask.
func (r *root) makeFolder(name string, mode uint32) error {
	return errors.Join(unix.Mkdirat(r.stage, name, 0o700), unix.Fchmodat(r.stage, name, mode, 0))
}

// newFolder gives a detached mount of an empty folder.
func (r *root) newFolder(mode uint32) (int, error) {
	name := r.newName()
	if err := r.makeFolder(name, mode); err != nil {
		return -1, err
	}
	return cloneAt(r.stage, name, writable)
}

// standIn gives a detached, read-only mount of a regular file with this content.
func (r *root) standIn(content string) (int, error) {
	if r.standIns[content] == "" {
		name := r.newName()
		fd, err := unix.Openat(r.stage, name, unix.O_WRONLY|unix.O_CREAT|unix.O_EXCL|unix.O_CLOEXEC, 0o644)
		if err != nil {
			return -1, err
		}
		file := os.NewFile(uintptr(fd), name)
		_, err = file.WriteString(content)
		if err = errors.Join(err, file.Close()); err != nil {
			return -1, fmt.Errorf("write a stand-in: %w", err)
		}
		r.standIns[content] = name
	}
	return cloneAt(r.stage, r.standIns[content], readOnly)
}

// emptyFolder is the other layer of each view: with no upper layer, an overlay needs two lower ones. It
// comes first, since in all layers but the last the overlay must be able to read a folder's xattrs.
const emptyFolder = "empty"

// viewOf gives a detached, read-only overlay of dir. It reads dir with the rights of the calling thread.
func (r *root) viewOf(dir string) (int, error) {
	lower, err := unix.Open(dir, unix.O_PATH|unix.O_DIRECTORY|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		return -1, err
	}
	defer unix.Close(lower)
	context, err := newContext("overlay", "ro", "userxattr", "lowerdir="+r.onStage(emptyFolder)+":"+guard.FDPath(lower))
	if err != nil {
		return -1, err
	}
	r.views = append(r.views, context)
	return unix.Fsmount(context, unix.FSMOUNT_CLOEXEC, readOnly)
}

// refreshViews has the overlays forget what they have looked up, so that they show what has changed since.
func (r *root) refreshViews() {
	for _, context := range r.views {
		_ = unix.FsconfigSetFlag(context, "ro")
		_ = unix.FsconfigReconfigure(context)
	}
}

// ready is the entry for a mount that is made already.
func ready(path string, fd int, shows showing) mount {
	return mount{path: path, shows: shows, source: func() (int, error) { return fd, nil }}
}

// detached is a mount that waits to be attached at path.
type detached struct {
	path string
	fd   int
}

func detach(mounts []mount) (all []detached, err error) {
	for _, m := range mounts {
		fd, err := m.source()
		switch {
		case err == nil:
			all = append(all, detached{m.path, fd})
		case m.path != "/" && (errors.Is(err, unix.ENOENT) || errors.Is(err, errNoOverlay)):
			// It has gone since the policy was made, which grants less.
		default:
			return nil, fmt.Errorf("mount %s: %w", m.path, err)
		}
	}
	return all, nil
}

// attachAll attaches and closes mounts, each of which comes after those that it lies in.
func attachAll(top int, mounts []detached) error {
	for _, m := range mounts {
		folder, err := openFolder(top, filepath.Dir(m.path))
		if err == nil {
			err = errors.Join(attachAt(m.fd, folder, filepath.Base(m.path)), unix.Close(folder), unix.Close(m.fd))
		}
		if err != nil {
			return fmt.Errorf("mount %s: %w", m.path, err)
		}
	}
	return nil
}

func attach(source, target int) error {
	return unix.MoveMount(source, "", target, "", unix.MOVE_MOUNT_F_EMPTY_PATH|unix.MOVE_MOUNT_T_EMPTY_PATH)
}

// attachAt mounts on a name in a folder, which is made if it is missing and not followed if it is a symlink.
func attachAt(source, folder int, name string) error {
	var stat unix.Stat_t
	err := unix.Fstat(source, &stat)
	if err == nil && stat.Mode&unix.S_IFMT == unix.S_IFDIR {
		err = unix.Mkdirat(folder, name, 0o755)
	} else if err == nil {
		err = unix.Mknodat(folder, name, unix.S_IFREG|0o644, 0)
	}
	if err != nil && !errors.Is(err, unix.EEXIST) {
		return err
	}
	return unix.MoveMount(source, "", folder, name, unix.MOVE_MOUNT_F_EMPTY_PATH)
}

// openFolder opens a path below top, and makes it if it is missing.
func openFolder(top int, path string) (int, error) {
	fd, err := restrict.OpenExact(top, "./"+path)
	if !errors.Is(err, unix.ENOENT) {
		return fd, err
	}
	parent, err := openFolder(top, filepath.Dir(path))
	if err != nil {
		return -1, err
	}
	defer unix.Close(parent)
	if err := unix.Mkdirat(parent, filepath.Base(path), 0o755); err != nil {
		return -1, err
	}
	return restrict.OpenExact(parent, filepath.Base(path))
}
