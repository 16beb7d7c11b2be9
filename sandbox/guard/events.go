package guard

import (
	"encoding/binary"
	"os"
	"path/filepath"
	"sync"

	"golang.org/x/sys/unix"
)

// maxWatches leaves most of the user's inotify watches to their editor. Other folders are polled.
const maxWatches = 2048

// Event is a name that has appeared in a watched folder, or a watched file that has changed.
type Event struct {
	Path     string
	IsFolder bool
}

// Events reports what appears in the folders that the guards know. The nil Events watches nothing.
type Events struct {
	fd   int
	file *os.File

	mu      sync.Mutex
	folders map[int32]string // by watch descriptor
}

// Listen starts to watch: first beside the guarded files, then the shallowest folders.
func (w *Watcher) Listen() (*Events, error) {
	fd, err := unix.InotifyInit1(unix.IN_CLOEXEC | unix.IN_NONBLOCK)
	if err != nil {
		return nil, err
	}
	events := &Events{fd: fd, file: os.NewFile(uintptr(fd), "inotify"), folders: map[int32]string{}}
	w.tree.events = events
	w.watchRules()
	for _, path := range w.tree.shallowest(maxWatches) {
		events.watchIfRoom(path)
	}
	w.denials.watch()
	for path := range w.secrets.harmless {
		events.watchContent(path)
	}
	return events, nil
}

func (w *Watcher) watchRules() {
	for _, rule := range w.rules.Rules {
		w.tree.events.watch(filepath.Dir(rule.Path))
	}
}

func (e *Events) isFull() bool {
	if e == nil {
		return true
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	return len(e.folders) >= maxWatches
}

func (e *Events) watchIfRoom(dir string) {
	if !e.isFull() {
		e.watch(dir)
	}
}

func (e *Events) watch(dir string) { e.add(dir, unix.IN_CREATE|unix.IN_MOVED_TO|unix.IN_ONLYDIR) }

// watchContent is for a file that is readable until the user writes a secret into it.
func (e *Events) watchContent(file string) {
	if !e.isFull() {
		e.add(file, unix.IN_MODIFY)
	}
}

func (e *Events) add(path string, mask uint32) {
	if e == nil {
		return
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	if id, err := unix.InotifyAddWatch(e.fd, path, mask|unix.IN_DONT_FOLLOW); err == nil {
		e.folders[int32(id)] = path
	}
}

// Next waits for events. Those that the kernel drops are left to polling. See inotify(7) for the layout.
func (e *Events) Next() (events []Event, err error) {
	var buffer [16 << 10]byte
	n, err := e.file.Read(buffer[:])
	e.mu.Lock()
	defer e.mu.Unlock()
	for rest := buffer[:n]; len(rest) >= unix.SizeofInotifyEvent; {
		id, mask := int32(binary.NativeEndian.Uint32(rest)), binary.NativeEndian.Uint32(rest[4:])
		end := unix.SizeofInotifyEvent + int(binary.NativeEndian.Uint32(rest[12:]))
		name := unix.ByteSliceToString(rest[unix.SizeofInotifyEvent:end])
		rest = rest[end:]
		if mask&unix.IN_IGNORED != 0 {
			delete(e.folders, id)
		} else if name != "" || mask&unix.IN_MODIFY != 0 {
			events = append(events, Event{filepath.Join(e.folders[id], name), mask&unix.IN_ISDIR != 0})
		}
	}
	return events, err
}

// At gives the rules on the events' very paths.
func (s *Set) At(events []Event) (rules []*Rule) {
	for _, event := range events {
		if rule := s.byPath[event.Path]; rule != nil {
			rules = append(rules, rule)
		}
	}
	return rules
}
