package audittrail

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"nullray/jail/audit"
	"nullray/sandbox/safetext"
)

// Line is a line of the log and where it stands.
type Line struct {
	Place  string // file:line
	Text   []byte
	Record audit.Record
	Err    error // why it is not a record
	intact bool
}

// walk visits every line, oldest first. The lock is held only while the files are
// read, so a slow visitor keeps no run waiting.
func walk(s audit.Store, visit func(Line) error) (audit.Head, error) {
	h, contents, err := snapshot(s)
	if err != nil {
		return h, err
	}
	for age := audit.Segments - 1; age >= 0; age-- {
		number := 0
		for text := range bytes.Lines(contents[age]) {
			number++
			line := Line{Place: fmt.Sprintf("%s:%d", s.Segment(age), number), Text: bytes.TrimRight(text, "\r\n")}
			line.Record, line.intact, line.Err = audit.Parse(line.Text)
			if errors.Is(line.Err, audit.ErrNewer) {
				return h, fmt.Errorf("%s: %w", line.Place, line.Err)
			}
			if err := visit(line); err != nil {
				return h, err
			}
		}
	}
	return h, nil
}

func snapshot(s audit.Store) (h audit.Head, contents [audit.Segments][]byte, err error) {
	lock, err := s.Lock(os.O_RDONLY, unix.LOCK_SH)
	if err == nil {
		defer lock.Close()
		h, err = audit.ReadHead(lock)
	}
	for age := 0; age < audit.Segments && (err == nil || errors.Is(err, fs.ErrNotExist)); age++ {
		contents[age], err = os.ReadFile(s.Segment(age))
	}
	if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	return h, contents, err
}

// Read visits every line of the log in stateDir, oldest first.
func Read(stateDir string, visit func(Line) error) error {
	_, err := walk(audit.StoreIn(stateDir), visit)
	return err
}

// Verdict is what Verify found.
type Verdict struct {
	Records int
	Hash    string   // of the last record; it vouches for all before it
	Faults  []string // empty when the chain is whole
}

// Verify finds records that were edited, removed, added or moved.
func Verify(stateDir string) (v Verdict, err error) {
	s := audit.StoreIn(stateDir)
	var first, last audit.Record
	fault := func(format string, args ...any) { v.Faults = append(v.Faults, fmt.Sprintf(format, args...)) }
	h, err := walk(s, func(line Line) error {
		r := line.Record
		switch {
		case line.Err != nil:
			fault("%s: %v", line.Place, line.Err)
			return nil //nolint:nilerr // a fault is the finding, and the walk goes on
		case !line.intact:
			fault("%s: record %d was edited", line.Place, r.Seq)
		case v.Records > 0 && r.Seq != last.Seq+1:
			fault("%s: record %d follows record %d", line.Place, r.Seq, last.Seq)
		case v.Records > 0 && r.Prev != last.Hash:
			fault("%s: record %d, or the one before it, was replaced", line.Place, r.Seq)
		}
		v.Records++
		if v.Records == 1 {
			first = r
		}
		last, v.Hash = r, r.Hash
		return nil
	})
	switch {
	case err != nil:
	case len(h.Starts) == 0 && v.Records > 0:
		fault("%s/head is missing or damaged, so the log's ends cannot be checked", s.Dir)
	case h.Seq > last.Seq:
		fault("records %d to %d are missing from the end", last.Seq+1, h.Seq)
	case h.Seq == last.Seq && h.Hash != last.Hash:
		fault("record %d, the last, was replaced", last.Seq)
	case v.Records > 0 && first.Seq > h.Starts[0]:
		fault("records %d to %d are missing from the start", h.Starts[0], first.Seq-1)
	}
	return v, err
}

// Describe is the record for a terminal: one line, and one more for each grant.
func Describe(r audit.Record) string {
	text := fmt.Sprintf("%s %s %-9s %-8s %s", r.Time.Local().Format(time.DateTime), r.Run, r.Kind, r.Outcome, r.Subject)
	if r.By != "" {
		text += "  [" + r.By + "]"
	}
	if r.Detail != "" {
		text += "  " + r.Detail
	}
	lines := []string{safetext.Line(text)}
	for _, grant := range r.Grants {
		lines = append(lines, safetext.Line(grant))
	}
	return strings.Join(lines, "\n    ")
}
