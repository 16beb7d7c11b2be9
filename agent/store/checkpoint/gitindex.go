package checkpoint

import (
	"bufio"
	"crypto/sha1"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"nullray/agent/internal/gitpack"
	"nullray/agent/internal/tree"
)

// tracked is git's index, by path. Git does not ignore these files, whatever .gitignore says.
type tracked []trackedFile

type trackedFile struct {
	path string
	blob gitpack.Name
	size uint32
	// seen is the stamp of the stat that git found the blob's content under. Zero is none.
	seen uint64
}

// find gives the file at path or, when path ends in a slash, the first one below it.
func (t tracked) find(path string) (trackedFile, bool) {
	at, found := slices.BinarySearchFunc(t, path, func(f trackedFile, path string) int { return strings.Compare(f.path, path) })
	if found || strings.HasSuffix(path, "/") && at < len(t) && strings.HasPrefix(t[at].path, path) {
		return t[at], true
	}
	return trackedFile{}, false
}

// blobName is git's name for a file's content.
func blobName(content []byte) [sha1.Size]byte {
	hash := sha1.New()
	fmt.Fprintf(hash, "blob %d\x00", len(content))
	hash.Write(content)
	return [sha1.Size]byte(hash.Sum(nil))
}

// index is what is known of a repository's index.
type index struct {
	tracked
	// opaque is set if there is one that cannot be read: it lies elsewhere, is split, or has SHA-256 names.
	opaque  bool
	stamp   uint64
	written time.Time
}

// vouchesFor holds if a file is as git saw it. A change in the same tick would have left its stat alone.
func (x index) vouchesFor(f trackedFile, stat *unix.Stat_t) bool {
	return f.seen == seenStamp(stat.Ctim.Nano(), stat.Mtim.Nano(), uint32(stat.Ino), uint32(stat.Size)) && isSettled(stat.Ctim, x.written)
}

func seenStamp(changed, modified int64, inode, size uint32) uint64 {
	return mix(changed, modified, int64(inode), int64(size))
}

// borrowable gives the sizes of the files below a folder that the index may vouch for, by their blobs.
func (x index) borrowable(folder string) map[gitpack.Name]int64 {
	sizes := make(map[gitpack.Name]int64, len(x.tracked))
	for _, f := range x.tracked {
		if f.seen != 0 && f.size <= largestBorrowed && strings.HasPrefix(f.path, folder) {
			sizes[f.blob] = int64(f.size)
		}
	}
	return sizes
}

// indexCache keeps indexes from one snapshot to the next, by their repository's path.
type indexCache struct {
	mu     sync.Mutex
	loaded map[string]index
}

func openGitDir(top *tree.Dir, gitDir string) (int, error) {
	return unix.Openat(top.FD(), gitDir, unix.O_PATH|unix.O_DIRECTORY|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
}

func (c *indexCache) load(top *tree.Dir, gitDir string) index {
	git, err := openGitDir(top, gitDir)
	if err != nil {
		return index{opaque: true}
	}
	defer unix.Close(git)
	var stat unix.Stat_t
	file, err := tree.OpenFile(git, "index", &stat)
	if err != nil {
		return index{opaque: !errors.Is(err, unix.ENOENT)}
	}
	defer file.Close()
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.loaded == nil {
		c.loaded = map[string]index{}
	}
	if stamp := stampOf(&stat); stamp != c.loaded[top.Path].stamp {
		paths := parseIndex(io.LimitReader(file, 256<<20))
		c.loaded[top.Path] = index{paths, paths == nil, stamp, time.Unix(stat.Mtim.Unix())}
	}
	return c.loaded[top.Path]
}

// parseIndex reads versions 2 to 4 of gitformat-index(5), with SHA-1 names. Of any other it gives nothing.
func parseIndex(source io.Reader) (paths tracked) {
	const fixedPart, extended = 62, 0x40
	in := bufio.NewReaderSize(source, 64<<10)
	var fixed [fixedPart]byte
	if _, err := io.ReadFull(in, fixed[:12]); err != nil || string(fixed[:4]) != "DIRC" {
		return nil
	}
	compressed, previous, room := fixed[7] == 4, "", 256<<20
	for range binary.BigEndian.Uint32(fixed[8:]) {
		size, err := io.ReadFull(in, fixed[:fixedPart])
		if fixed[fixedPart-2]&extended != 0 {
			size += 2
			_, _ = in.Discard(2)
		}
		shared := 0
		if compressed {
			shared = len(previous) - int(gitpack.ReadOffset(in))
		}
		rest, restErr := in.ReadSlice(0)
		room -= shared + len(rest)
		if err != nil || restErr != nil || shared < 0 || shared > len(previous) || room < 0 {
			return nil
		}
		previous = previous[:shared] + string(rest[:len(rest)-1])
		const lengthBits = 0xfff
		if previous == "" || min(len(previous), lengthBits) != int(binary.BigEndian.Uint16(fixed[fixedPart-2:])&lengthBits) {
			return nil
		}
		paths = append(paths, parseEntry(previous, fixed[:]))
		if !compressed {
			_, _ = in.Discard(-(size + len(rest)) & 7)
		}
	}
	return paths
}

// parseEntry reads an entry's fixed part: ten numbers from its stat, its blob, and flags.
func parseEntry(path string, fixed []byte) trackedFile {
	const changedAt, modifiedAt, inodeAt, modeAt, sizeAt, blobAt, flagsAt = 0, 8, 20, 24, 36, 40, 60
	// These are set for a file in conflict, one that is only to be added, and one that git is told not to look at.
	const specialFlags = 0xf0
	number := func(at int) uint32 { return binary.BigEndian.Uint32(fixed[at:]) }
	moment := func(at int) int64 { return int64(number(at))*int64(time.Second) + int64(number(at+4)) }
	f := trackedFile{path: path, blob: gitpack.Name(fixed[blobAt:]), size: number(sizeAt)}
	if fixed[flagsAt]&specialFlags == 0 && number(modeAt)&unix.S_IFMT == unix.S_IFREG {
		f.seen = seenStamp(moment(changedAt), moment(modifiedAt), number(inodeAt), f.size)
	}
	return f
}
