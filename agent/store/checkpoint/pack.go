package checkpoint

import (
	"bufio"
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"nullray/sandbox/safefile"
)

// A pack starts with a line of packMagic and its version. Contents and listings follow,
// with nothing between them.
const (
	packMagic   = "nullray checkpoints "
	packVersion = 3
)

// maxListing bounds what a damaged reference can make a reader allocate.
const maxListing = 1 << 30

func packHeader(version int) string { return fmt.Sprint(packMagic, version, "\n") }

var (
	errFull    = errors.New("the pack is full")
	errDamaged = errors.New("its copy in the checkpoint store is damaged")
)

// sum is the first half of a SHA-256.
type sum [16]byte

func sumOf(data []byte) sum {
	full := sha256.Sum256(data)
	return sum(full[:])
}

// ref is a stretch of a pack.
type ref struct {
	offset, size int64
	sum          sum
	borrowed     bool // it is a blob in a copy of git's pack; see lender
}

// pack is an append-only file that holds snapshots whole, so it can be dropped whole.
type pack struct {
	name    string
	file    *os.File
	version int
}

// packIn writes the header of a new pack, or reads it. If that fails it closes the file.
func packIn(file *os.File, name string, isNew bool) (p *pack, err error) {
	p = &pack{name, file, packVersion}
	if isNew {
		_, err = file.WriteString(packHeader(packVersion))
	} else {
		err = p.readHeader()
	}
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return p, nil
}

func (p *pack) readHeader() error {
	line, _ := bufio.NewReader(io.NewSectionReader(p.file, 0, 64)).ReadString('\n')
	for version := 1; version <= packVersion; version++ {
		if line == packHeader(version) {
			p.version = version
			return nil
		}
	}
	if strings.HasPrefix(line, packMagic) {
		return fmt.Errorf("%s was written by a newer nullray; upgrade to use it", p.file.Name())
	}
	return errDamaged
}

func (p *pack) exists() bool {
	_, err := os.Stat(p.file.Name())
	return err == nil
}

// read gives what lies in one stretch: a listing, or a symlink's target. It uses room if that is enough.
func (p *pack) read(r ref, room []byte) ([]byte, error) {
	if r.size < 0 || r.size > maxListing {
		return nil, errDamaged
	}
	data := slices.Grow(room, int(r.size))[:r.size]
	if _, err := p.file.ReadAt(data, r.offset); err != nil || sumOf(data) != r.sum {
		return nil, errDamaged
	}
	return data, nil
}

// appender adds to a pack, under a lock that keeps other processes out.
type appender struct {
	pack         *pack
	start, limit int64

	mu     sync.Mutex
	buffer *bufio.Writer
	end    int64
	chunks map[uint32]int64 // where the chunk with a checksum lies; nil until a large file needs it
	base   Version          // whose chunks those are, at first
}

func (p *pack) beginAppend(ctx context.Context, limit int64) (*appender, error) {
	if p.version == 1 { // its listings differ; version 3 adds only what a new pack borrows
		return nil, errFull
	}
	if err := safefile.Lock(ctx, p.file, unix.LOCK_EX); err != nil {
		return nil, cmp.Or(ctx.Err(), err)
	}
	end, err := p.file.Seek(0, io.SeekEnd)
	if err != nil {
		return nil, errors.Join(err, p.unlock())
	}
	return &appender{pack: p, start: end, end: end, limit: limit, buffer: bufio.NewWriterSize(p.file, 256<<10)}, nil
}

func (p *pack) unlock() error { return unix.Flock(int(p.file.Fd()), unix.LOCK_UN) }

// finish keeps what was added, or with a failure gives the space back.
func (a *appender) finish(failure error) error {
	if failure == nil {
		failure = a.buffer.Flush()
	}
	if failure != nil {
		_ = a.pack.file.Truncate(a.start)
	}
	return errors.Join(failure, a.pack.unlock())
}

// put stores data in one stretch, unless known already holds it.
func (a *appender) put(data []byte, known ref) (r ref, err error) {
	r = ref{size: int64(len(data)), sum: sumOf(data)}
	if r.sum == known.sum {
		return known, nil
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	r.offset, err = a.write(data)
	return r, err
}

// write needs a.mu.
func (a *appender) write(data []byte) (offset int64, err error) {
	offset = a.end
	if offset+int64(len(data)) > a.limit {
		return 0, errFull
	}
	a.end += int64(len(data))
	_, err = a.buffer.Write(data)
	return offset, err
}
