package guard

import (
	"crypto/sha1"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"nullray/sandbox"
	"nullray/sandbox/safefile"
)

// A control file in a work tree that is larger, or a folder of hooks with more files, cannot be made anew.
const (
	MaxVersionBytes = 16 << 20
	maxVersions     = 500
)

// Version is what a file holds or where a symlink leads. The zero Version is a name that is free.
type Version struct {
	Mode     uint32 // as in a stat
	Content  string
	Modified unix.Timespec
}

func (v Version) is(kind uint32) bool { return v.Mode&unix.S_IFMT == kind }

// gitMode is the mode as git records it.
func (v Version) gitMode() uint32 {
	switch {
	case !v.is(unix.S_IFREG):
		return v.Mode & unix.S_IFMT
	case v.Mode&0o100 != 0:
		return 0o100755
	}
	return 0o100644
}

func (v Version) same(other Version) bool {
	return v.gitMode() == other.gitMode() && v.Content == other.Content
}

// names are its mode and object name in each of git's two formats.
func (v Version) names() [2]string {
	blob := fmt.Appendf(nil, "blob %d\x00%s", len(v.Content), v.Content)
	return [2]string{fmt.Sprintf("%o %x", v.gitMode(), sha1.Sum(blob)), fmt.Sprintf("%o %x", v.gitMode(), sha256.Sum256(blob))}
}

// VersionAt reads a name in an open folder.
func VersionAt(dir int, name string) (v Version, err error) {
	var stat unix.Stat_t
	if err := unix.Fstatat(dir, name, &stat, unix.AT_SYMLINK_NOFOLLOW); err != nil {
		return v, withoutNotExist(err)
	}
	v = Version{Mode: stat.Mode, Modified: stat.Mtim}
	switch {
	case v.is(unix.S_IFREG):
		v.Content, err = readAt(dir, name, MaxVersionBytes)
	case v.is(unix.S_IFLNK):
		v.Content, err = sandbox.ReadLinkAt(dir, name)
	}
	return v, err
}

// versionsAt reads a file, or all the files in a folder, by their paths from dir.
func versionsAt(dir int, name string) (map[string]Version, error) {
	found := map[string]Version{}
	names, bytes := []string{name}, 0
	for i := 0; i < len(names); i++ {
		v, below, err := versionOrNames(dir, names[i])
		names, bytes = append(names, below...), bytes+len(v.Content)
		if err == nil && (len(names) > maxVersions || bytes > MaxVersionBytes) {
			err = safefile.ErrTooLarge
		}
		if err != nil {
			return nil, err
		}
		if v.Mode != 0 && !v.is(unix.S_IFDIR) {
			found[names[i]] = v
		}
	}
	return found, nil
}

func versionOrNames(top int, relative string) (v Version, below []string, err error) {
	dir, err := safefile.OpenFolderBeneath(FDPath(top), filepath.Dir(relative))
	if err != nil {
		return v, nil, err
	}
	defer dir.Close()
	v, err = VersionAt(int(dir.Fd()), filepath.Base(relative))
	if err != nil || !v.is(unix.S_IFDIR) {
		return v, nil, err
	}
	folder, err := safefile.OpenFolderBeneath(FDPath(top), relative)
	if err != nil {
		return v, nil, err
	}
	defer folder.Close()
	names, _ := folder.Readdirnames(maxVersions + 1)
	for _, name := range names {
		below = append(below, filepath.Join(relative, name))
	}
	return v, below, nil
}

// putVersion makes, replaces or removes a file below an open folder. As git does, it removes the folders
// that this empties, but for the topmost.
func putVersion(top int, relative string, v Version) error {
	dir := top
	if parent := filepath.Dir(relative); parent != "." {
		folder, err := safefile.MakeFolderBeneath(FDPath(top), parent)
		if err != nil {
			return err
		}
		defer folder.Close()
		dir = int(folder.Fd())
	}
	name := filepath.Base(relative)
	if v.is(unix.S_IFREG) {
		return safefile.ReplaceAt(dir, name, os.FileMode(v.Mode&0o755), func(file *os.File) error {
			_, err := file.WriteString(v.Content)
			if v.Modified.Sec != 0 {
				_ = unix.UtimesNano(FDPath(int(file.Fd())), []unix.Timespec{v.Modified, v.Modified})
			}
			return err
		})
	}
	err := withoutNotExist(unix.Unlinkat(dir, name, 0))
	if v.is(unix.S_IFLNK) {
		return errors.Join(err, unix.Symlinkat(v.Content, dir, name))
	}
	for parent := filepath.Dir(relative); filepath.Dir(parent) != "."; parent = filepath.Dir(parent) {
		_ = unix.Unlinkat(top, parent, unix.AT_REMOVEDIR)
	}
	return err
}
