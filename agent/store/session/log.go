package session

import (
	"errors"
	"fmt"
	"os"
)

// log is a transcript that is open for appending.
type log struct {
	file    *os.File
	size    int64  // up to the end of the last whole record
	pending []byte // records that the disk has refused so far
}

// add writes the records, and those that are waiting, in one system call. They stay
// waiting if that fails, so a disk that has room again loses nothing.
func (l *log) add(records ...record) (err error) {
	for _, r := range records {
		l.pending, err = appendRecord(l.pending, r)
		if err != nil {
			return err
		}
	}
	// What a failed write leaves is a prefix of what the next one writes over it.
	if _, err := l.file.WriteAt(l.pending, l.size); err != nil {
		return err
	}
	l.size, l.pending = l.size+int64(len(l.pending)), nil
	return nil
}

// create starts an empty session.
func (s Store) create(name string) (*log, error) {
	if err := s.checkFree(name); err != nil {
		return nil, err
	}
	file, err := lock(name, s.path(name, nativeSuffix), os.O_CREATE|os.O_EXCL)
	if err != nil {
		return nil, err
	}
	return &log{file: file, pending: []byte(preamble)}, nil
}

// resume opens a saved session. note says what had to be left out, if anything.
func (s Store) resume(name string) (l *log, t Transcript, note string, err error) {
	path, err := s.find(name)
	if err != nil {
		return nil, t, "", err
	}
	file, err := lock(name, path, 0)
	if err != nil {
		return nil, t, "", err
	}
	data, d, err := load(file)
	if err != nil || !isNative(data) || path != s.path(name, nativeSuffix) {
		defer file.Close()
		if err == nil {
			l, err = s.convert(name, path, d.Transcript)
		}
		return l, d.Transcript, "", err
	}
	l = &log{file: file, size: int64(d.whole)}
	if d.whole == 0 {
		l.pending = []byte(preamble)
	}
	if d.damaged > 0 {
		note = fmt.Sprintf("; %d damaged records were left out", d.damaged)
	}
	if rest := data[d.whole:]; len(rest) > 0 {
		note += fmt.Sprintf("; its last %d bytes are no whole record", len(rest))
		if os.WriteFile(s.path(name, tornSuffix), rest, 0o600) == nil {
			note += ", and were moved to " + s.path(name, tornSuffix)
		}
		if err := file.Truncate(l.size); err != nil {
			return nil, t, "", errors.Join(err, file.Close())
		}
	}
	return l, d.Transcript, note, nil
}

// convert rewrites a plain transcript as one that can be appended to, and keeps the original.
func (s Store) convert(name, path string, t Transcript) (*log, error) {
	place := os.Link
	if path == s.path(name, nativeSuffix) {
		_ = os.Remove(s.path(name, originalSuffix))
		if err := os.Link(path, s.path(name, originalSuffix)); err != nil {
			return nil, err
		}
		place = os.Rename
	}
	data, err := encode(recordsOf(t.Messages, t.Workspace))
	if err != nil {
		return nil, err
	}
	file, err := s.install(name, data, place)
	if err != nil {
		return nil, err
	}
	return &log{file: file, size: int64(len(data))}, nil
}

// fork copies an open session under a new name.
func (s Store) fork(l *log, name string) (*log, error) {
	if err := s.checkFree(name); err != nil {
		return nil, err
	}
	data := make([]byte, l.size)
	if _, err := l.file.ReadAt(data, 0); err != nil {
		return nil, err
	}
	data = append(data, l.pending...)
	file, err := s.install(name, data, os.Link)
	if err != nil {
		return nil, err
	}
	return &log{file: file, size: int64(len(data))}, nil
}
