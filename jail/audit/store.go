package audit

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"nullray/sandbox/safefile"
)

const (
	// SegmentSize is where a segment is closed.
	SegmentSize = 16 << 20
	// Segments is how many are kept.
	Segments = 4
	// HeadSize is fixed so that one write replaces the whole head.
	HeadSize = 256
	// lockPatience keeps a stopped run that holds the lock from hanging the others.
	lockPatience = 10 * time.Second
)

// Store is the log's folder: a few segments, and a head file that is also their lock.
type Store struct{ Dir string }

// StoreIn is the one in nullray's state folder.
func StoreIn(stateDir string) Store { return Store{filepath.Join(stateDir, "audit")} }

// Head says where the chain begins and ends, so that cutting either end off shows.
type Head struct {
	Version int      `json:"v"`
	Seq     uint64   `json:"seq"`
	Hash    string   `json:"hash"`
	Size    int64    `json:"size"`   // of the newest segment
	Starts  []uint64 `json:"starts"` // each segment's first record, oldest first
}

// Segment is the path of the newest segment at age 0, and of older ones above.
func (s Store) Segment(age int) string {
	if age == 0 {
		return filepath.Join(s.Dir, "log.jsonl")
	}
	return filepath.Join(s.Dir, fmt.Sprintf("log.%d.jsonl", age))
}

// Lock opens the head file, and locks it as flock's how says.
func (s Store) Lock(flags, how int) (*os.File, error) {
	file, err := os.OpenFile(filepath.Join(s.Dir, "head"), flags, 0o600)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(context.Background(), lockPatience)
	defer cancel()
	if err := safefile.Lock(ctx, file, how); err != nil {
		return nil, errors.Join(fmt.Errorf("cannot lock %s: %w", file.Name(), err), file.Close())
	}
	return file, nil
}

// ReadHead gives the zero head for an empty or damaged file; the log itself then
// says where the chain ends.
func ReadHead(file *os.File) (Head, error) {
	data := make([]byte, HeadSize)
	n, err := file.ReadAt(data, 0)
	if err != nil && !errors.Is(err, io.EOF) {
		return Head{}, err
	}
	var h Head
	damaged := json.Unmarshal(data[:n], &h) != nil
	if h.Version > Version {
		return Head{}, fmt.Errorf("%s was %w", file.Name(), ErrNewer)
	}
	if damaged {
		h = Head{}
	}
	return h, nil
}
