package elevate

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"sync"

	"golang.org/x/sys/unix"

	"nullray/sandbox/safefile"
)

// Record tells all of the user's runs what this one's cells could change, so that a ticket
// is judged by that too. Its file is locked for as long as the run lasts.
type Record struct {
	store Store

	mu    sync.Mutex
	file  *os.File
	areas Writable
}

// NewRecord touches no file yet.
func (s Store) NewRecord() *Record { return &Record{store: s} }

func (s Store) recordsDir() string { return filepath.Join(s.file.Dirs.State, "writable") }

// Add must come before a command can use the areas.
func (r *Record) Add(w Writable) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	all := r.areas.With(w)
	if len(all) == len(r.areas) || r.store.file.Dirs.State == "" {
		return nil
	}
	if err := r.open(); err != nil {
		return err
	}
	if err := json.NewEncoder(r.file).Encode(all[len(r.areas):]); err != nil {
		return err
	}
	r.areas = all
	return nil
}

func (r *Record) open() (err error) {
	if r.file != nil {
		return nil
	}
	if err := os.MkdirAll(r.store.recordsDir(), 0o700); err != nil {
		return err
	}
	r.file, err = safefile.OpenAt(unix.AT_FDCWD, filepath.Join(r.store.recordsDir(), rand.Text()), unix.O_WRONLY|unix.O_CREAT|unix.O_EXCL)
	if err != nil {
		return err
	}
	return unix.Flock(int(r.file.Fd()), unix.LOCK_EX)
}

// Close follows the end of the run's cells.
func (r *Record) Close() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.file != nil {
		_ = r.file.Close()
		_, _ = r.store.Running() // after a failure the file stays, and is taken up later
	}
}

// Running gives what the cells of all running nullrays can change, or could earlier. It first
// notes every record in the tickets, and removes those of the runs that have ended.
func (s Store) Running() (running Writable, err error) {
	if s.file.Dirs.State == "" {
		return nil, nil
	}
	entries, err := os.ReadDir(s.recordsDir())
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var all Writable
	var ended []string
	for _, entry := range entries {
		path := filepath.Join(s.recordsDir(), entry.Name())
		areas, live, err := readRecord(path)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		all = all.With(areas)
		if live {
			running = running.With(areas)
		} else if areas != nil { // an empty one may be about to be locked
			ended = append(ended, path)
		}
	}
	if err := s.noteOpened(all); err != nil {
		return nil, err
	}
	for _, path := range ended {
		_ = os.Remove(path)
	}
	return running, nil
}

func readRecord(path string) (areas Writable, live bool, err error) {
	file, err := safefile.OpenAt(unix.AT_FDCWD, path, unix.O_RDONLY)
	if err != nil {
		return nil, false, err
	}
	defer file.Close()
	live = unix.Flock(int(file.Fd()), unix.LOCK_SH|unix.LOCK_NB) != nil
	// A line that is cut short is of a cell that has not run anything yet.
	lines := json.NewDecoder(io.LimitReader(file, 16<<20))
	for {
		var more Writable
		if err := lines.Decode(&more); err != nil {
			return areas, live, nil //nolint:nilerr // see above
		}
		areas = areas.With(more)
	}
}

func (s Store) noteOpened(areas Writable) error {
	held, err := s.file.Read()
	held.prune(s.now())
	if err != nil || len(held.Tickets) == 0 || len(areas) == 0 {
		return err
	}
	return s.update(func(l *ledger) error {
		for i := range l.Tickets {
			l.Tickets[i].Opened = l.Tickets[i].Opened.With(areas)
		}
		return nil
	})
}
