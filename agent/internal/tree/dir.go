// Package tree walks a folder tree quickly, follows no symlink, and knows what
// git would ignore. Search and checkpoints share it.
package tree

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"nullray/sandbox"
	"nullray/sandbox/safefile"
)

// MaxDepth bounds nesting, and with it the descriptors that a walk holds.
const MaxDepth = 256

// Kind is the type of an entry.
type Kind uint8

// The kinds. Special is a FIFO, socket or device.
const (
	Special Kind = iota
	File
	Folder
	Link
)

// Entry is a name in a folder.
type Entry struct {
	Name string
	Kind Kind
}

// Dir is an open folder. Everything below it is reached by descriptor, one name at
// a time, so a symlink that is swapped in during a walk leads nowhere.
type Dir struct {
	Path    string  // from the top, with a final slash; empty for the top
	Entries []Entry // by name

	fd    int
	depth int
	rules *ignoreFile
}

// Open lists the top of a tree. The caller keeps top.
func Open(top *os.File) (*Dir, error) {
	d := &Dir{}
	if err := d.open(int(top.Fd()), "."); err != nil {
		return nil, err
	}
	d.StartRepository()
	return d, nil
}

// OpenBare lists the folder name in dir, and reads no ignore rules.
func OpenBare(dir int, name string) (*Dir, error) {
	d := &Dir{}
	if err := d.open(dir, name); err != nil {
		return nil, err
	}
	return d, nil
}

// Subfolder is where a tree lies in a larger repository. The zero Subfolder is for one that lies in none.
type Subfolder struct {
	Top    string
	Prefix string // the way from there, with a final slash
}

// SubfolderOf is for a folder below top, which may be "".
func SubfolderOf(top, dir string) Subfolder { return Subfolder{top, sandbox.Prefix(top, dir)} }

// Open lists the top of the tree, under the ignore rules of the folders above it.
func (s Subfolder) Open(top *os.File) (*Dir, error) {
	if s.Top == "" {
		return Open(top)
	}
	outer, err := os.Open(s.Top)
	if err != nil {
		return Open(top)
	}
	defer outer.Close()
	d, err := Open(outer)
	if err == nil {
		d, err = d.Descend(s.Prefix)
	}
	if err != nil {
		return nil, err
	}
	for file := d.rules; file != nil; file = file.parent {
		file.folder, file.above = "", s.Prefix[len(file.folder):]
	}
	d.Path = ""
	return d, nil
}

// StartRepository makes d the top of a repository, where the ignore rules from above end.
func (d *Dir) StartRepository() {
	d.rules = nil
	if info, err := OpenBeneath(d.fd, ".git/info"); err == nil {
		d.addRules(info, "exclude")
		_ = unix.Close(info)
	}
	d.addOwnRules()
}

// Sub lists a folder in d.
func (d *Dir) Sub(name string) (*Dir, error) {
	if d.depth >= MaxDepth {
		return nil, &fs.PathError{Op: "open", Path: d.Path + name, Err: unix.ENAMETOOLONG}
	}
	sub := &Dir{Path: d.Path + name + "/", depth: d.depth + 1, rules: d.rules}
	if err := sub.open(d.fd, name); err != nil {
		return nil, err
	}
	sub.addOwnRules()
	return sub, nil
}

// Descend opens the folder at a clean relative path, with the ignore rules of the
// folders on the way. It closes d unless it returns d.
func (d *Dir) Descend(path string) (*Dir, error) {
	for name := range strings.SplitSeq(path, "/") {
		if name == "." || name == "" {
			continue
		}
		sub, err := d.Sub(name)
		d.Close()
		if err != nil {
			return nil, err
		}
		d = sub
	}
	return d, nil
}

// Close releases the folder.
func (d *Dir) Close() { _ = unix.Close(d.fd) }

// FD is the folder's descriptor, for the *at calls.
func (d *Dir) FD() int { return d.fd }

// Find looks a name up in the listing.
func (d *Dir) Find(name string) (Entry, bool) {
	at, found := slices.BinarySearchFunc(d.Entries, name, func(e Entry, name string) int { return strings.Compare(e.Name, name) })
	if !found {
		return Entry{}, false
	}
	return d.Entries[at], true
}

// OpenFile opens a regular file in d and fills in stat.
func (d *Dir) OpenFile(name string, stat *unix.Stat_t) (Reader, error) {
	return OpenFile(d.fd, name, stat)
}

// OpenFile opens the regular file name in the folder dir and fills in stat.
func OpenFile(dir int, name string, stat *unix.Stat_t) (Reader, error) {
	fd, err := safefile.OpenDescriptor(dir, name, unix.O_RDONLY|unix.O_NOFOLLOW, stat)
	return Reader(fd), err
}

// OpenBeneath opens the folder at a clean relative path below dir, through no symlink.
func OpenBeneath(dir int, path string) (int, error) {
	fd, err := openFolder(dir, ".")
	for name := range strings.SplitSeq(path, "/") {
		if err != nil {
			break
		}
		parent := fd
		fd, err = openFolder(parent, name)
		_ = unix.Close(parent)
	}
	return fd, err
}

// Reader is a bare descriptor. An os.File would double the system calls of a walk.
type Reader int

func (r Reader) Read(p []byte) (int, error) {
	n, err := retry(func() (int, error) { return unix.Read(int(r), p) })
	if err == nil && n == 0 && len(p) > 0 {
		err = io.EOF
	}
	return max(n, 0), err
}

// Close releases the descriptor.
func (r Reader) Close() { _ = unix.Close(int(r)) }

func openFolder(dir int, name string) (int, error) {
	return retry(func() (int, error) {
		return unix.Openat(dir, name, unix.O_DIRECTORY|unix.O_RDONLY|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	})
}

// retry hides the runtime's own signals, which network file systems pass on.
func retry(call func() (int, error)) (int, error) {
	for {
		if n, err := call(); !errors.Is(err, unix.EINTR) {
			return n, err
		}
	}
}

func (d *Dir) open(parent int, name string) (err error) {
	d.fd, err = openFolder(parent, name)
	if err == nil {
		err = d.list()
		if err != nil {
			d.Close()
		}
	}
	if err != nil {
		return &fs.PathError{Op: "open", Path: "./" + d.Path, Err: err}
	}
	return nil
}

var listings = sync.Pool{New: func() any { return new([32 << 10]byte) }}

func (d *Dir) list() error {
	buffer := listings.Get().(*[32 << 10]byte)
	defer listings.Put(buffer)
	for {
		n, err := retry(func() (int, error) { return unix.Getdents(d.fd, buffer[:]) })
		if err != nil {
			return err
		}
		if n == 0 {
			slices.SortFunc(d.Entries, func(a, b Entry) int { return strings.Compare(a.Name, b.Name) })
			return nil
		}
		d.addEntries(buffer[:n])
	}
}

// addEntries reads linux_dirent64 records: inode, offset, length, type, name.
func (d *Dir) addEntries(records []byte) {
	const lengthAt, typeAt, nameAt = 16, 18, 19
	d.Entries = slices.Grow(d.Entries, len(records)/32)
	text := string(records) // one allocation for all the names
	for at := 0; at < len(records); at += int(binary.NativeEndian.Uint16(records[at+lengthAt:])) {
		name := text[at+nameAt:][:bytes.IndexByte(records[at+nameAt:], 0)]
		if name != "." && name != ".." {
			d.Entries = append(d.Entries, Entry{name, d.kindOf(name, records[at+typeAt])})
		}
	}
}

func (d *Dir) kindOf(name string, direntType byte) Kind {
	var stat unix.Stat_t
	if direntType == unix.DT_UNKNOWN && unix.Fstatat(d.fd, name, &stat, unix.AT_SYMLINK_NOFOLLOW) == nil {
		direntType = byte(stat.Mode >> 12)
	}
	switch direntType {
	case unix.DT_REG:
		return File
	case unix.DT_DIR:
		return Folder
	case unix.DT_LNK:
		return Link
	}
	return Special
}
