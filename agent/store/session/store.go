package session

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"unicode"

	"nullray/profiles/setting"
	"nullray/sandbox/safefile"
)

// A session's files, by what follows its name.
const (
	nativeSuffix   = ".msgpack"
	linesSuffix    = ".jsonl"
	metaSuffix     = ".meta.json"
	originalSuffix = ".msgpack.orig"
	tornSuffix     = ".msgpack.torn"
)

const maxName = 100

// Store is the folder of saved sessions.
type Store struct{ dir string }

// NewStore is the user's sessions. Without a config folder, every use of it fails.
func NewStore(dirs setting.Dirs) Store {
	if dirs.Config == "" {
		return Store{}
	}
	return Store{filepath.Join(dirs.Config, "sessions")}
}

func (s Store) path(name, suffix string) string { return filepath.Join(s.dir, name+suffix) }

func (s Store) check(name string) error {
	if s.dir == "" {
		return errors.New("sessions have no folder; set HOME or XDG_CONFIG_HOME")
	}
	return checkName(name)
}

func checkName(name string) error {
	odd := func(r rune) bool {
		return !unicode.In(r, unicode.L, unicode.N, unicode.M) && !strings.ContainsRune("-_. +@", r)
	}
	if name == "" || len(name) > maxName || strings.ContainsFunc(name, odd) || strings.ContainsAny(name[:1], ".- ") || strings.HasSuffix(name, " ") {
		return fmt.Errorf("%q cannot name a session; use up to %d letters, digits, spaces and -_.+@, with a letter or digit first", headline(name), maxName)
	}
	return nil
}

// Exists says whether a session is saved under the name.
func (s Store) Exists(name string) bool {
	_, _, err := s.locate(name)
	return err == nil
}

// locate finds a session's transcript: the msgpack one, else the JSON lines.
func (s Store) locate(name string) (string, fs.FileInfo, error) {
	if err := s.check(name); err != nil {
		return "", nil, err
	}
	for _, suffix := range [...]string{nativeSuffix, linesSuffix} {
		if info, err := os.Stat(s.path(name, suffix)); !errors.Is(err, fs.ErrNotExist) {
			return s.path(name, suffix), info, err
		}
	}
	return "", nil, fmt.Errorf("there is no session %q", name)
}

// find is locate for a name that the user typed.
func (s Store) find(name string) (string, error) {
	path, _, err := s.locate(name)
	if err != nil && s.check(name) == nil {
		err = fmt.Errorf("%w%s", err, cmp.Or(setting.DidYouMean(name, s.Names()), "; see /sessions or --list-sessions"))
	}
	return path, err
}

// Names lists the saved sessions.
func (s Store) Names() (names []string) {
	entries, _ := os.ReadDir(s.dir)
	for _, entry := range entries {
		suffix := filepath.Ext(entry.Name())
		if name := strings.TrimSuffix(entry.Name(), suffix); (suffix == nativeSuffix || suffix == linesSuffix) && checkName(name) == nil {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// Read gives a session as it is, even while another process writes it.
func (s Store) Read(name string) (Transcript, error) {
	path, err := s.find(name)
	if err != nil {
		return Transcript{}, err
	}
	return readFile(path)
}

func readFile(path string, readers ...func(record)) (Transcript, error) {
	file, err := safefile.Open(path)
	if err != nil {
		return Transcript{}, err
	}
	defer file.Close()
	_, d, err := load(file, readers...)
	return d.Transcript, err
}

func load(file *os.File, readers ...func(record)) (data []byte, d decoded, err error) {
	info, err := file.Stat()
	switch {
	case err != nil:
		return nil, d, err
	case !info.Mode().IsRegular():
		return nil, d, fmt.Errorf("%s is not a regular file", file.Name())
	case info.Size() > MaxTranscript:
		return nil, d, fmt.Errorf("%s is over the limit of %d GiB for a transcript", file.Name(), MaxTranscript>>30)
	}
	data = make([]byte, info.Size())
	n, err := file.ReadAt(data, 0)
	if err == nil || errors.Is(err, io.EOF) {
		d, err = decode(data[:n], readers...)
	}
	if err != nil {
		return nil, d, fmt.Errorf("%s: %w", file.Name(), err)
	}
	return data[:n], d, nil
}

// lock opens a transcript for this process alone. The kernel ends the lock with the process.
func lock(name, path string, create int) (*os.File, error) {
	file, err := os.OpenFile(path, os.O_RDWR|create, 0o600)
	if create != 0 && errors.Is(err, syscall.ENOENT) {
		return nil, fmt.Errorf("the folder %s could not be made; set XDG_CONFIG_HOME to one that can be written", filepath.Dir(path))
	}
	if err != nil {
		return nil, err
	}
	err = syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
	if err == nil {
		opened, _ := file.Stat()
		if named, _ := os.Stat(path); os.SameFile(opened, named) {
			return file, nil
		}
	} else if !errors.Is(err, syscall.EWOULDBLOCK) {
		return nil, errors.Join(fmt.Errorf("cannot lock %s: %w", path, err), file.Close())
	}
	_ = file.Close()
	return nil, fmt.Errorf("the session %q is open in another nullray; close it there, or use another name", name)
}

// install writes a whole transcript and gives it locked. place puts it under its name.
func (s Store) install(name string, data []byte, place func(from, to string) error) (*os.File, error) {
	temporary := s.path(".new-"+rand.Text(), "")
	file, err := lock(name, temporary, os.O_CREATE|os.O_EXCL)
	if err != nil {
		return nil, err
	}
	defer os.Remove(temporary)
	_, err = file.Write(data)
	if err == nil {
		err = file.Sync()
	}
	if err == nil {
		err = place(temporary, s.path(name, nativeSuffix))
	}
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

func (s Store) checkFree(name string) error {
	if s.Exists(name) {
		return fmt.Errorf("the session %q exists already; choose another name", name)
	}
	return s.check(name)
}

// Rename refuses a session that is open, and a name that is taken.
func (s Store) Rename(name, to string) error {
	return s.whileLocked(name, func() error { return s.move(name, to) })
}

// Delete refuses a session that is open.
func (s Store) Delete(name string) error {
	return s.whileLocked(name, func() error { return s.remove(name) })
}

func (s Store) whileLocked(name string, do func() error) error {
	path, err := s.find(name)
	if err != nil {
		return err
	}
	file, err := lock(name, path, 0)
	if err != nil {
		return err
	}
	defer file.Close()
	return do()
}

func suffixes() []string {
	return []string{nativeSuffix, linesSuffix, metaSuffix, originalSuffix, tornSuffix}
}

func (s Store) move(name, to string) error {
	if err := s.checkFree(to); err != nil {
		return err
	}
	_ = os.Remove(s.path(to, metaSuffix)) // left by a transcript that was removed by hand
	for _, suffix := range suffixes() {
		// Unlike a rename, a link never replaces what another process has just made.
		if err := os.Link(s.path(name, suffix), s.path(to, suffix)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return s.remove(name)
}

func (s Store) remove(name string) error {
	for _, suffix := range slices.Backward(suffixes()) {
		if err := os.Remove(s.path(name, suffix)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}
