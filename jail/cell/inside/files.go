package inside

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"nullray/jail/cell/capture"
	"nullray/sandbox"
	"nullray/sandbox/confine"
	"nullray/sandbox/guard"
	"nullray/sandbox/safefile"
)

// Files is how handlers in a cell reach files. The kernel confines them to the
// grants. Files adds the guards inside the grants, judging the object that was
// opened, and errors that name the setting to change.
type Files struct {
	jail *confine.Cell
	// Commands runs programs in this very cell.
	Commands *capture.Client
}

// Root is the workspace.
func (f *Files) Root() string { return f.jail.Policy.Workspace }

// Top is the repository of which the workspace is only a subfolder, or "".
func (f *Files) Top() string { return f.jail.Policy.Top }

// AllowedSecrets are the secret files, and folders of them, that the user has opened.
func (f *Files) AllowedSecrets() []string { return f.jail.Policy.SecretsAllow }

// ListeningPorts lists those on which the cell's commands listen.
func (f *Files) ListeningPorts() []uint16 { return f.jail.ListeningPorts() }

// Abs makes a path absolute: from the workspace, or from the user's home after ~/.
func (f *Files) Abs(path string) string {
	if rest, ok := strings.CutPrefix(path, "~/"); ok && f.jail.Policy.UserHome != "" {
		return filepath.Join(f.jail.Policy.UserHome, rest)
	}
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(f.Root(), path)
}

// Conceals reports whether an open file is one that reads as a stand-in.
func (f *Files) Conceals(stat *unix.Stat_t) bool { return f.jail.Guards().Conceals(stat) }

// Open opens a regular file or a folder for reading. A secret reads as its stand-in.
func (f *Files) Open(path string) (*os.File, error) {
	fd, err := open(f.jail.Actual(f.Abs(path)), unix.O_RDONLY|unix.O_NONBLOCK|unix.O_NOCTTY)
	if err != nil {
		return nil, f.refusal(path, sandbox.Read, err)
	}
	object, err := guard.Identify(fd)
	if kind := object.Stat.Mode & unix.S_IFMT; err == nil && kind != unix.S_IFREG && kind != unix.S_IFDIR {
		err = errors.New("not a regular file or a folder")
	}
	if err != nil {
		_ = unix.Close(fd)
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	if rule := f.jail.Guards().Hiding(object); rule != nil {
		_ = unix.Close(fd)
		fd, err = rule.OpenStandIn()
		if err != nil {
			return nil, f.refusal(path, sandbox.Read, err)
		}
	}
	return os.NewFile(uintptr(fd), f.Abs(path)), nil
}

// The links under /proc lead to the server's own descriptors, so none is followed.
func open(path string, flags uint64) (int, error) {
	return unix.Openat2(unix.AT_FDCWD, path, &unix.OpenHow{Flags: flags | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_MAGICLINKS})
}

// Replace gives a file new content in one step. It writes through a symlink, keeps
// the mode and owner unless like gives others, and makes missing folders.
func (f *Files) Replace(path string, data []byte, like fs.FileInfo) error {
	target := sandbox.RealPath(f.jail.Actual(f.Abs(path)))
	if err := f.replace(target, data, like); err != nil {
		return f.refusal(path, sandbox.Write, err)
	}
	f.jail.Authored(target)
	return nil
}

// writableEntry opens path's folder, made if missing, and checks that the name may change.
func (f *Files) writableEntry(path string) (dir int, entry guard.Object, err error) {
	parent := filepath.Dir(path)
	dir, err = open(parent, unix.O_PATH|unix.O_DIRECTORY)
	if errors.Is(err, unix.ENOENT) {
		var above int
		above, _, err = f.writableEntry(parent)
		if err != nil {
			return -1, entry, err
		}
		err = unix.Mkdirat(above, filepath.Base(parent), 0o777)
		_ = unix.Close(above)
		if err == nil || errors.Is(err, unix.EEXIST) {
			dir, err = open(parent, unix.O_PATH|unix.O_DIRECTORY)
		}
	}
	if err != nil {
		return -1, entry, err
	}
	entry, err = guard.IdentifyEntry(dir, filepath.Base(path))
	if err == nil {
		err = f.jail.Guards().CheckWrite(entry)
	}
	if err != nil {
		_ = unix.Close(dir)
	}
	return dir, entry, err
}

func (f *Files) replace(path string, data []byte, like fs.FileInfo) error {
	dir, old, err := f.writableEntry(path)
	if err != nil {
		return err
	}
	defer unix.Close(dir)
	name := filepath.Base(path)
	if old.Exists() {
		// Opening it asks the kernel whether this file, not just its folder, may change.
		if old.Stat.Mode&unix.S_IFMT != unix.S_IFREG {
			return errors.New("not a regular file")
		}
		fd, err := unix.Openat(dir, name, unix.O_WRONLY|unix.O_NOFOLLOW|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
		if err != nil && !errors.Is(err, unix.ETXTBSY) {
			return err
		}
		_ = unix.Close(fd)
	}
	if like != nil {
		if stat, ok := like.Sys().(*syscall.Stat_t); ok {
			old.Stat.Uid, old.Stat.Gid, old.Stat.Mode = stat.Uid, stat.Gid, stat.Mode
		}
	}
	return safefile.ReplaceAt(dir, name, 0o666, func(file *os.File) error {
		if old.Exists() || like != nil {
			_ = file.Chown(int(old.Stat.Uid), int(old.Stat.Gid))
			_ = file.Chmod(os.FileMode(old.Stat.Mode & 0o777))
		}
		_, err := file.Write(data)
		return err
	})
}

// refusal adds to an error what the jail has to do with it.
func (f *Files) refusal(path string, access sandbox.Access, err error) error {
	if _, guarded := errors.AsType[*guard.Refusal](err); guarded {
		return err
	}
	if errors.Is(err, fs.ErrPermission) || errors.Is(err, fs.ErrNotExist) || errors.Is(err, unix.EROFS) {
		if note := explainPath(f.jail, sandbox.RealPath(f.jail.Actual(f.Abs(path))), access); note != "" {
			return &denial{note}
		}
	}
	return fmt.Errorf("%s: %w", path, err)
}

type denial struct{ note string }

func (d *denial) Error() string { return d.note }
func (d *denial) Unwrap() error { return unix.EACCES }
