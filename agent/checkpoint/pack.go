package checkpoint

import (
	"bufio"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"

	"golang.org/x/sys/unix"
)

// A pack starts with this line. Contents and listings follow, with nothing between them.
const (
	packMagic  = "nullray checkpoints "
	packHeader = packMagic + "1\n"
)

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
}

// pack is an append-only file that holds snapshots whole, so it can be dropped whole.
type pack struct {
	name string
	file *os.File
}

func (p *pack) checkHeader() error {
	line, _ := bufio.NewReader(io.NewSectionReader(p.file, 0, 64)).ReadString('\n')
	switch {
	case line == packHeader:
		return nil
	case strings.HasPrefix(line, packMagic):
		return fmt.Errorf("%s was written by a newer nullray; upgrade to use it", p.file.Name())
	}
	return errDamaged
}

// copyTo streams what r names, and fails if that is not what was stored.
func (p *pack) copyTo(w io.Writer, r ref) error {
	hash := sha256.New()
	buffer := buffers.Get().(*[smallFile]byte)
	defer buffers.Put(buffer)
	if _, err := io.CopyBuffer(io.MultiWriter(w, hash), io.NewSectionReader(p.file, r.offset, r.size), buffer[:]); err != nil {
		return err
	}
	if sum(hash.Sum(nil)) != r.sum {
		return errDamaged
	}
	return nil
}

func (p *pack) read(r ref) ([]byte, error) {
	if r.size < 0 || r.size > MaxFile {
		return nil, errDamaged
	}
	data := make([]byte, r.size)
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
}

func (p *pack) beginAppend(limit int64) (*appender, error) {
	if err := unix.Flock(int(p.file.Fd()), unix.LOCK_EX); err != nil {
		return nil, err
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

// put stores data, unless known already holds it.
func (a *appender) put(data []byte, known ref) (ref, error) {
	r := ref{size: int64(len(data)), sum: sumOf(data)}
	if r.sum == known.sum {
		return known, nil
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if r.offset, a.end = a.end, a.end+r.size; a.end > a.limit {
		return r, errFull
	}
	_, err := a.buffer.Write(data)
	return r, err
}

// putStream stores up to size bytes without holding them in memory.
func (a *appender) putStream(source io.Reader, size int64) (ref, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.end+size > a.limit {
		return ref{}, errFull
	}
	hash := sha256.New()
	n, err := io.Copy(io.MultiWriter(a.buffer, hash), io.LimitReader(source, size))
	a.end += n
	return ref{a.end - n, n, sum(hash.Sum(nil))}, err
}
