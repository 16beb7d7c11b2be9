package auditlog

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"golang.org/x/sys/unix"

	"nullray/jail/audit"
)

type store struct {
	audit.Store
	segmentSize int64
}

func writeHead(file *os.File, h audit.Head) error {
	h.Version = audit.Version
	data, err := json.Marshal(h)
	if err == nil {
		_, err = file.WriteAt(fmt.Appendf(nil, "%-*s\n", audit.HeadSize-1, data), 0)
	}
	return err
}

// append chains the records to the log, whichever process wrote last.
func (s store) append(records []audit.Record) error {
	lock, err := s.Lock(os.O_RDWR|os.O_CREATE, unix.LOCK_EX)
	if errors.Is(err, fs.ErrNotExist) {
		err = os.MkdirAll(s.Dir, 0o700)
		if err == nil {
			lock, err = s.Lock(os.O_RDWR|os.O_CREATE, unix.LOCK_EX)
		}
	}
	if err != nil {
		return err
	}
	defer lock.Close()
	h, err := audit.ReadHead(lock)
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

func (s store) extend(h *audit.Head, records []audit.Record) error {
	file, err := os.OpenFile(s.Segment(0), os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o600)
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
		out, err = catchUp(h, file)
		if err != nil {
			return err
		}
	}
	if len(h.Starts) == 0 {
		h.Starts = []uint64{1}
	}
	for _, r := range records {
		r.Version, r.Seq, r.Prev = audit.Version, h.Seq+1, h.Hash
		line, hash, err := audit.Seal(r)
		if err != nil {
			return err
		}
		out = append(out, line...)
		h.Seq, h.Hash = r.Seq, hash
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
func catchUp(h *audit.Head, file *os.File) ([]byte, error) {
	data, err := io.ReadAll(io.NewSectionReader(file, 0, 2*audit.SegmentSize))
	if err != nil {
		return nil, err
	}
	for line := range bytes.Lines(data) {
		if r, intact, _ := audit.Parse(bytes.TrimSpace(line)); intact && r.Seq > h.Seq {
			h.Seq, h.Hash = r.Seq, r.Hash
		}
	}
	if len(data) > 0 && data[len(data)-1] != '\n' {
		return []byte("\n"), nil
	}
	return nil, nil
}

func (s store) rotate(h *audit.Head) error {
	for age := audit.Segments - 1; age > 0; age-- {
		if err := os.Rename(s.Segment(age-1), s.Segment(age)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	h.Size, h.Starts = 0, append(h.Starts, h.Seq+1)
	h.Starts = h.Starts[max(0, len(h.Starts)-audit.Segments):]
	return nil
}
