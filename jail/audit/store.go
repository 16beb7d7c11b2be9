package audit

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"
)

const (
	segmentSize = 16 << 20
	segments    = 4
	// headSize is fixed so that one write replaces the whole head.
	headSize = 256
	// lockPatience keeps a stopped run that holds the lock from hanging the others.
	lockPatience = 10 * time.Second
)

// store is the log's folder: a few segments, and a head file that is also their lock.
type store struct {
	dir         string
	segmentSize int64
}

func storeIn(stateDir string) store { return store{filepath.Join(stateDir, "audit"), segmentSize} }

// head says where the chain begins and ends, so that cutting either end off shows.
type head struct {
	Version int      `json:"v"`
	Seq     uint64   `json:"seq"`
	Hash    string   `json:"hash"`
	Size    int64    `json:"size"`   // of the newest segment
	Starts  []uint64 `json:"starts"` // each segment's first record, oldest first
}

// segment is the path of the newest segment at age 0, and of older ones above.
func (s store) segment(age int) string {
	if age == 0 {
		return filepath.Join(s.dir, "log.jsonl")
	}
	return filepath.Join(s.dir, fmt.Sprintf("log.%d.jsonl", age))
}

func (s store) lock(flags, how int) (*os.File, error) {
	file, err := os.OpenFile(filepath.Join(s.dir, "head"), flags, 0o600)
	if err != nil {
		return nil, err
	}
	for start := time.Now(); ; time.Sleep(time.Millisecond) {
		err := unix.Flock(int(file.Fd()), how|unix.LOCK_NB)
		if err == nil {
			return file, nil
		}
		if !errors.Is(err, unix.EWOULDBLOCK) || time.Since(start) > lockPatience {
			return nil, errors.Join(fmt.Errorf("cannot lock %s: %w", file.Name(), err), file.Close())
		}
	}
}

// readHead gives the zero head for an empty or damaged file; the log itself then
// says where the chain ends.
func readHead(file *os.File) (head, error) {
	data := make([]byte, headSize)
	n, err := file.ReadAt(data, 0)
	if err != nil && !errors.Is(err, io.EOF) {
		return head{}, err
	}
	var h head
	damaged := json.Unmarshal(data[:n], &h) != nil
	if h.Version > version {
		return head{}, fmt.Errorf("%s was %w", file.Name(), errNewer)
	}
	if damaged {
		h = head{}
	}
	return h, nil
}

func writeHead(file *os.File, h head) error {
	h.Version = version
	data, err := json.Marshal(h)
	if err == nil {
		_, err = file.WriteAt(fmt.Appendf(nil, "%-*s\n", headSize-1, data), 0)
	}
	return err
}

// append chains the records to the log, whichever process wrote last.
func (s store) append(records []Record) error {
	lock, err := s.lock(os.O_RDWR|os.O_CREATE, unix.LOCK_EX)
	if errors.Is(err, fs.ErrNotExist) {
		if err = os.MkdirAll(s.dir, 0o700); err == nil {
			lock, err = s.lock(os.O_RDWR|os.O_CREATE, unix.LOCK_EX)
		}
	}
	if err != nil {
		return err
	}
	defer lock.Close()
	h, err := readHead(lock)
	if err != nil {
		return err
	}
	if err := s.extend(&h, records); err != nil {
		return err
	}
	if h.Size >= s.segmentSize {
		err = s.rotate(&h)
	}
	return errors.Join(err, writeHead(lock, h))
}

func (s store) extend(h *head, records []Record) error {
	file, err := os.OpenFile(s.segment(0), os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer file.Close()
	size, err := file.Seek(0, io.SeekEnd)
	if err != nil {
		return err
	}
	var out []byte
	if size != h.Size {
		if out, err = catchUp(h, file); err != nil {
			return err
		}
	}
	if len(h.Starts) == 0 {
		h.Starts = []uint64{1}
	}
	for _, r := range records {
		r.Version, r.Seq, r.Prev = version, h.Seq+1, h.Hash
		line, hash, err := seal(r)
		if err != nil {
			return err
		}
		out, h.Seq, h.Hash = append(out, line...), r.Seq, hash
	}
	if _, err := file.Write(out); err != nil {
		// A full disk must not leave half a record.
		return errors.Join(err, file.Truncate(size))
	}
	h.Size = size + int64(len(out))
	return nil
}

// catchUp moves the head past records whose writer died before it could. It never
// moves it back, so a gap stays visible. It returns the newline that a torn line lacks.
func catchUp(h *head, file *os.File) ([]byte, error) {
	data, err := io.ReadAll(io.NewSectionReader(file, 0, 2*segmentSize))
	if err != nil {
		return nil, err
	}
	for line := range bytes.Lines(data) {
		if r, intact, _ := parse(bytes.TrimSpace(line)); intact && r.Seq > h.Seq {
			h.Seq, h.Hash = r.Seq, r.Hash
		}
	}
	if len(data) > 0 && data[len(data)-1] != '\n' {
		return []byte("\n"), nil
	}
	return nil, nil
}

func (s store) rotate(h *head) error {
	for age := segments - 1; age > 0; age-- {
		if err := os.Rename(s.segment(age-1), s.segment(age)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	h.Size, h.Starts = 0, append(h.Starts, h.Seq+1)
	h.Starts = h.Starts[max(0, len(h.Starts)-segments):]
	return nil
}
