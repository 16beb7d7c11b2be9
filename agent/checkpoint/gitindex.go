package checkpoint

import (
	"bufio"
	"crypto/sha1"
	"encoding/binary"
	"fmt"
	"io"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"nullray/agent/tree"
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

// indexCache keeps the index from one snapshot to the next.
type indexCache struct {
	stamp uint64
	paths tracked
}

// load gives nothing where there is no index that it can read.
func (c *indexCache) load(top int, gitDir string) tracked {
	git, err := unix.Openat(top, gitDir, unix.O_PATH|unix.O_DIRECTORY|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil
	}
	defer unix.Close(git)
	var stat unix.Stat_t
	file, err := tree.OpenFile(git, "index", &stat)
	if err != nil {
		return nil
	}
	defer file.Close()
	if stamp := stampOf(&stat); stamp != c.stamp {
		*c = indexCache{stamp, parseIndex(io.LimitReader(file, 256<<20))}
	}
	return c.paths
}

// parseIndex reads versions 2 to 4 of gitformat-index(5), with SHA-1 names.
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
		if room -= shared + len(rest); err != nil || restErr != nil || shared < 0 || room < 0 {
			return nil
		}
		previous = previous[:shared] + string(rest[:len(rest)-1])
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
		if n = n<<7 | int(b&0x7f); b&0x80 == 0 {
			break
		}
		n++
	}
	return n
}
