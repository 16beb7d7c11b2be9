package checkpoint

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/vmihailenco/msgpack/v5"
	"golang.org/x/sys/unix"
)

// Turn is a stretch of work on the tree: a prompt's, or an undo's. Its tags are a format.
type Turn struct {
	Began  int64    `msgpack:"began"` // Unix milliseconds; it names the turn
	Prompt string   `msgpack:"prompt,omitempty"`
	Before Snapshot `msgpack:"before"`
	After  Snapshot `msgpack:"after,omitempty"` // empty if it never ended
	// Saved is what the user wrote in its course.
	Saved []Saved `msgpack:"saved,omitempty"`
	// Lingers is set if a background task ran on at its end.
	Lingers bool `msgpack:"lingers,omitempty"`
	// Moves say what it changed in a git folder that lies outside the tree.
	Moves []string `msgpack:"moves,omitempty"`
	// Unstored are the files that its file tools changed in folders that no snapshot holds.
	Unstored []string `msgpack:"unstored,omitempty"`
	// Undoes names the turns that an undo took back.
	Undoes []int64 `msgpack:"undoes,omitempty"`
	// Aside is what that undo moved out of its way, and a redo can copy back.
	Aside []SetAside `msgpack:"aside,omitempty"`
	// Redo is set if the first of those was an undo.
	Redo bool `msgpack:"redo,omitempty"`
}

// IsUndo holds for a turn that took a prompt's work back.
func (t Turn) IsUndo() bool { return len(t.Undoes) > 0 && !t.Redo }

// ErrRunning is returned for a turn that another nullray is still working on.
var ErrRunning = errors.New("another nullray is in the middle of a turn in this workspace; wait for it, or stop it")

// TurnFile records one turn, whatever session it is in, or none. Each state is appended
// whole, so a torn write leaves the one before. The file is locked while the turn lasts.
type TurnFile struct{ file *os.File }

func (s *Store) turnsDir(project string) string { return filepath.Join(s.dir, project+".turns") }

func (s *Store) turnPath(began int64) string {
	return filepath.Join(s.turnsDir(s.project), strconv.FormatInt(began, 10))
}

// BeginTurn records a turn's start.
func (s *Store) BeginTurn(turn Turn) (*TurnFile, error) {
	f, err := s.createTurn(turn.Began)
	if err != nil {
		return nil, err
	}
	if err := f.Update(turn); err != nil {
		f.Discard()
		return nil, err
	}
	return f, nil
}

// ReserveTurn takes the room for a record. Until that is written, there is no such turn.
func (s *Store) ReserveTurn(began int64) (*TurnFile, error) {
	const room = 16 << 10
	f, err := s.createTurn(began)
	if err != nil {
		return nil, err
	}
	if err := unix.Fallocate(int(f.file.Fd()), unix.FALLOC_FL_KEEP_SIZE, 0, room); err != nil && !errors.Is(err, unix.EOPNOTSUPP) {
		f.Discard()
		return nil, &fs.PathError{Op: "write", Path: s.dir, Err: err}
	}
	return f, nil
}

func (s *Store) createTurn(began int64) (*TurnFile, error) {
	if err := os.MkdirAll(s.turnsDir(s.project), 0o700); err != nil {
		return nil, err
	}
	file, err := os.OpenFile(s.turnPath(began), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	_ = unix.Flock(int(file.Fd()), unix.LOCK_EX) // without locks, a running turn passes for a killed one
	return &TurnFile{file}, nil
}

// Update records the turn's present state.
func (f *TurnFile) Update(turn Turn) error {
	data, err := msgpack.Marshal(&turn)
	if err == nil {
		_, err = f.file.Write(data)
	}
	return err
}

// Now gives a time that every later write to a file is stamped after. The kernel's clock for
// that lags by a tick, but from Linux 6.13 it catches up when a file changes twice under a watch.
func (f *TurnFile) Now() time.Time {
	now := time.Now()
	for range 2 {
		_ = unix.Fstat(int(f.file.Fd()), new(unix.Stat_t))
		_ = f.file.Chmod(0o600)
	}
	return now
}

// Close ends the record.
func (f *TurnFile) Close() error { return f.file.Close() }

// Discard drops the record, as of a turn that changed nothing.
func (f *TurnFile) Discard() {
	_ = os.Remove(f.file.Name())
	_ = f.file.Close()
}

// Turn reads the record of the turn that began then.
func (s *Store) Turn(began int64) (turn Turn, err error) {
	file, err := os.Open(s.turnPath(began))
	if err != nil {
		return turn, err
	}
	defer file.Close()
	if errors.Is(unix.Flock(int(file.Fd()), unix.LOCK_SH|unix.LOCK_NB), unix.EWOULDBLOCK) {
		return turn, ErrRunning
	}
	decoder := msgpack.NewDecoder(bufio.NewReader(file))
	for {
		var next Turn
		if decoder.Decode(&next) != nil {
			break
		}
		turn = next
	}
	if turn.Before == "" {
		return turn, fmt.Errorf("%s: %w", file.Name(), fs.ErrNotExist)
	}
	return turn, nil
}

// LastTurn gives the newest turn that no undo has taken back: a prompt's, or an undo's.
func (s *Store) LastTurn(ofUndo bool) (turn Turn, found bool, err error) {
	var undone []int64
	for _, began := range slices.Backward(s.beginnings()) {
		turn, err := s.Turn(began)
		switch {
		case errors.Is(err, fs.ErrNotExist), slices.Contains(undone, began):
		case err != nil:
			return turn, false, err
		case ofUndo && turn.IsUndo(), !ofUndo && len(turn.Undoes) == 0:
			return turn, true, nil
		default:
			undone = append(undone, turn.Undoes...)
		}
	}
	return Turn{}, false, nil
}

// WithUndos adds to turns, which are in order, the undos of them that other runs have made.
// Their changes would otherwise pass for the user's.
func (s *Store) WithUndos(turns []Turn) []Turn {
	isListed := func(began int64) bool {
		return slices.ContainsFunc(turns, func(t Turn) bool { return t.Began == began })
	}
	for _, began := range s.beginnings() {
		if began < turns[0].Began || isListed(began) {
			continue
		}
		if other, err := s.Turn(began); err == nil && slices.ContainsFunc(other.Undoes, isListed) {
			turns = append(turns, other)
		}
	}
	slices.SortStableFunc(turns, func(a, b Turn) int { return cmp.Compare(a.Began, b.Began) })
	return turns
}

// beginnings names the recorded turns, oldest first.
func (s *Store) beginnings() (times []int64) {
	entries, _ := os.ReadDir(s.turnsDir(s.project))
	for _, e := range entries {
		began, _ := strconv.ParseInt(e.Name(), 10, 64)
		times = append(times, began)
	}
	return times
}

// forgetTurns removes the records that were last written before a time.
func forgetTurns(dir string, before time.Time) {
	entries, _ := os.ReadDir(dir)
	for _, e := range entries {
		if info, err := e.Info(); err == nil && info.ModTime().Before(before) {
			_ = os.Remove(filepath.Join(dir, e.Name()))
		}
	}
	_ = os.Remove(dir) // if it is empty
}
