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

	"golang.org/x/sys/unix"

	"nullray/agent/internal/tree"
)

// tracked is git's index, by path. Git does not ignore these files, whatever .gitignore says.
type tracked []trackedFile

type trackedFile struct {
	path string
	blob [sha1.Size]byte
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
	opaque bool
	stamp  uint64
}

// indexCache keeps indexes from one snapshot to the next, by their repository's path.
type indexCache struct {
	mu     sync.Mutex
	loaded map[string]index
}

func (c *indexCache) load(top *tree.Dir, gitDir string) index {
	git, err := unix.Openat(top.FD(), gitDir, unix.O_PATH|unix.O_DIRECTORY|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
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
		c.loaded[top.Path] = index{paths, paths == nil, stamp}
	}
	return c.loaded[top.Path]
}

// parseIndex reads versions 2 to 4 of gitformat-index(5), with SHA-1 names. Of any other it gives nothing.
func parseIndex(source io.Reader) (paths tracked) {
	const blobAt, fixedPart, extended = 40, 62, 0x40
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
			shared = len(previous) - readOffset(in)
		}
		rest, restErr := in.ReadSlice(0)
		room -= shared + len(rest)
		if err != nil || restErr != nil || shared < 0 || room < 0 {
			return nil
		}
		previous = previous[:shared] + string(rest[:len(rest)-1])
		const lengthBits = 0xfff
		if previous == "" || min(len(previous), lengthBits) != int(binary.BigEndian.Uint16(fixed[fixedPart-2:])&lengthBits) {
			return nil
		}
		paths = append(paths, trackedFile{previous, [sha1.Size]byte(fixed[blobAt:])})
		if !compressed {
			_, _ = in.Discard(-(size + len(rest)) & 7)
		}
	}
	return paths
}

// readOffset reads git's own variable-length number.
func readOffset(in io.ByteReader) (n int) {
	for range 3 {
		b, _ := in.ReadByte()
		n = n<<7 | int(b&0x7f)
		if b&0x80 == 0 {
			break
		}
		n++
	}
	return n
}
