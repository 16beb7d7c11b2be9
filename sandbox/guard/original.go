package guard

import (
	"os"
	"path/filepath"
	"strconv"

	"golang.org/x/sys/unix"

	"nullray/sandbox/safefile"
)

// Site is what the guards need of their cell to give commands copies of git's files.
type Site struct {
	// Own is the folder for the copies. Commands may be able to change it, so no link in it is followed.
	Own string
	// Mounts is nil without namespaces.
	Mounts Mounts
	// Mediated means that the mediator judges each write by the rules.
	Mediated bool
}

// Mounts are the guards of a cell with namespaces.
type Mounts interface {
	// Beneath gives work a view of an open folder in which nothing is covered.
	Beneath(dir int, work func(dir int) error) error
	// Lift takes the guard off a name in an open folder.
	Lift(dir int, name string)
}

// original is a file or folder of the user's, of which commands get a copy. It is known by its
// open folder, which a command may move.
type original struct {
	site *Site
	dir  *os.File
	name string
	own  string // the copy's folder, from Site.Own
}

// originalID is the same for an original wherever its folder has gone.
type originalID struct {
	dir  ID
	name string
}

func originalAt(path string) originalID {
	return originalID{idAt(filepath.Dir(path)), filepath.Base(path)}
}

func (r *repositories) openOriginal(path string) (original, error) {
	dir, err := openExactly(filepath.Dir(path))
	r.copiesMade++
	return original{&r.site, dir, filepath.Base(path), "git/" + strconv.Itoa(r.copiesMade)}, err
}

// openExactly follows no symlink.
func openExactly(path string) (*os.File, error) {
	fd, err := unix.Openat2(unix.AT_FDCWD, path, &unix.OpenHow{Flags: unix.O_PATH | unix.O_DIRECTORY | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_SYMLINKS})
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(fd), path), nil
}

func (o original) folder() string {
	dir, _ := PathOf(int(o.dir.Fd()))
	return dir
}

func (o original) path() string { return filepath.Join(o.folder(), o.name) }

func (o original) copyPath() string { return filepath.Join(o.site.Own, o.own, o.name) }

// isGone holds once the folder has been removed.
func (o original) isGone() bool {
	var stat unix.Stat_t
	return unix.Fstat(int(o.dir.Fd()), &stat) != nil || stat.Nlink == 0
}

// atOriginal gives work the folder that holds the user's file.
func (o original) atOriginal(work func(dir int) error) error {
	if o.site.Mounts == nil {
		return work(int(o.dir.Fd()))
	}
	return o.site.Mounts.Beneath(int(o.dir.Fd()), work)
}

// atCopy gives work the folder that holds the copy, under the same name.
func (o original) atCopy(work func(dir int) error) error {
	dir, err := safefile.MakeFolderBeneath(o.site.Own, o.own)
	if err != nil {
		return err
	}
	defer dir.Close()
	return work(int(dir.Fd()))
}

func readAt(dir int, name string, limit int64) (string, error) {
	file, err := safefile.OpenAt(dir, name, unix.O_RDONLY)
	if err != nil {
		return "", err
	}
	defer file.Close()
	text, err := safefile.ReadAll(file, limit)
	return string(text), err
}

// overwrite changes a file in place, since none can be renamed over a mount. Blank lines take
// the room first and fill what is left over, so that a full disk or a kill leaves a valid config.
func overwrite(dir int, name, text string) error {
	fd, err := unix.Openat(dir, name, unix.O_WRONLY|unix.O_CREAT|unix.O_NOFOLLOW|unix.O_NONBLOCK|unix.O_CLOEXEC, 0o666)
	if err != nil {
		return err
	}
	file := os.NewFile(uintptr(fd), name)
	defer file.Close()
	var stat unix.Stat_t
	if err := unix.Fstat(fd, &stat); err != nil || stat.Nlink != 1 {
		return unix.EMLINK // its other name may lie outside
	}
	padded := make([]byte, max(stat.Size, int64(len(text))))
	for i := range padded {
		padded[i] = '\n'
	}
	if _, err := file.WriteAt(padded[stat.Size:], stat.Size); err != nil {
		return err
	}
	copy(padded, text)
	if _, err := file.WriteAt(padded, 0); err != nil {
		return err
	}
	return file.Truncate(int64(len(text)))
}

func readBeneath(base, relative string, limit int64) (string, error) {
	dir, err := safefile.OpenFolderBeneath(base, filepath.Dir(relative))
	if err != nil {
		return "", err
	}
	defer dir.Close()
	return readAt(int(dir.Fd()), filepath.Base(relative), limit)
}
