package guard

import (
	"crypto/sha1"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"nullray/sandbox/safefile"
)

const (
	// maxHashed is the size above which a file is known by its inode and times instead.
	maxHashed = 4 << 20
	// maxKnown keeps commands from flooding the record.
	maxKnown  = 50_000
	maxRecord = 64 << 20
	// maxWriting is how long a command may take to write a file. The user could be filling in one that it holds open.
	maxWriting  = 10 * time.Second
	knownPrefix = "known "
)

// Known is the content that commands have written or could read, which is no secret from
// them under any name. It lasts from run to run. Its methods may be called at any time.
type Known struct {
	record      *os.File
	mayBeSecret func(path string) bool

	mu      sync.Mutex
	names   map[string]bool
	writing []openFile
}

// openFile is one that a command has yet to close.
type openFile struct {
	*os.File
	since time.Time
}

// namesOf gives a file's names as a git object, by SHA-1 and by SHA-256. An empty file says
// nothing by its content, and may be one that the user is about to fill.
func namesOf(file *os.File) []string {
	var stat unix.Statx_t
	if unix.Statx(int(file.Fd()), "", unix.AT_EMPTY_PATH, unix.STATX_BASIC_STATS|unix.STATX_BTIME, &stat) != nil || stat.Mode&unix.S_IFMT != unix.S_IFREG {
		return nil
	}
	if stat.Size == 0 || stat.Size > maxHashed {
		return []string{fmt.Sprintf("%d-%d-%d.%d-%d.%d", stat.Ino, stat.Size, stat.Btime.Sec, stat.Btime.Nsec, stat.Mtime.Sec, stat.Mtime.Nsec)}
	}
	short, long := sha1.New(), sha256.New()
	both := io.MultiWriter(short, long)
	_, _ = fmt.Fprintf(both, "blob %d\x00", stat.Size)
	buffer := make([]byte, 32<<10)
	_, err := io.CopyBuffer(both, io.NewSectionReader(file, 0, int64(stat.Size)), buffer)
	clear(buffer)
	var names []string
	for _, digest := range [...]hash.Hash{short, long} {
		names = append(names, hex.EncodeToString(digest.Sum(nil)))
		// The file may be a secret, and a digest keeps its last block, as does Sum on the stack. Zeros take its place.
		digest.Reset()
		_, _ = digest.Write(buffer[:digest.BlockSize()-1])
		digest.Sum(nil)
	}
	if err != nil {
		return nil
	}
	return names
}

func openToRead(path string) (*os.File, error) {
	return os.OpenFile(path, os.O_RDONLY|unix.O_NOFOLLOW|unix.O_NONBLOCK|unix.O_NOCTTY, 0)
}

func namesAt(path string) []string {
	file, err := openToRead(path)
	if err != nil {
		return nil
	}
	defer file.Close()
	return namesOf(file)
}

// IsBlob reports whether a file has the content of the git object of that name.
func IsBlob(path, name string) bool { return slices.Contains(namesAt(path), name) }

func (k *Known) add(names []string) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.addLocked(names)
}

func (k *Known) addLocked(names []string) {
	if len(names) == 0 || k.names[names[0]] {
		return
	}
	k.names[names[0]] = true
	if k.record != nil && len(k.names) < maxKnown {
		_, _ = k.record.WriteString(knownPrefix + names[0] + "\n")
	}
}

// holds reports whether a file's content is known, or a command is writing it.
func (k *Known) holds(path string) bool {
	k.settle()
	k.mu.Lock()
	defer k.mu.Unlock()
	now, _ := os.Lstat(path)
	isWritten := slices.ContainsFunc(k.writing, func(open openFile) bool {
		info, _ := open.Stat()
		return os.SameFile(info, now)
	})
	return isWritten || len(k.names) > 0 && slices.ContainsFunc(namesAt(path), func(name string) bool { return k.names[name] })
}

// KnownIn gives a test, for use outside the cell, of whether a file is known by a cell's record.
func KnownIn(record string) func(path string) bool {
	var mu sync.Mutex
	var read stamp
	k := &Known{names: map[string]bool{}}
	return func(path string) bool {
		mu.Lock()
		defer mu.Unlock()
		if now := stampOf(record); now != read || !now.settled() {
			text, _ := safefile.ReadStart(record, maxRecord)
			read = now
			k.load(string(text))
		}
		return k.holds(path)
	}
}

func (k *Known) load(record string) {
	for line := range strings.Lines(record) {
		if name, isKnown := strings.CutPrefix(line, knownPrefix); isKnown {
			k.names[strings.TrimSpace(name)] = true
		}
	}
}

// Continues reports whether a command is about to change a file that has a secret's name and is known.
func (k *Known) Continues(path string) bool { return k.mayBeSecret(path) && k.holds(path) }

// Writes is told of a file that a command has made, or Continues, while that is still open.
func (k *Known) Writes(fd int, path string) {
	if !k.mayBeSecret(path) {
		return
	}
	if own, err := Reopen(fd, unix.O_RDONLY|unix.O_NONBLOCK); err == nil {
		k.addOnceClosed(os.NewFile(uintptr(own), path))
	}
}

// Moves is told before a command gives a file or a folder another name.
func (k *Known) Moves(from Object, to string) {
	if from.Is(unix.S_IFDIR) {
		to += "/any"
	}
	if !k.mayBeSecret(to) || from.Is(unix.S_IFDIR) && k.mayBeSecret(from.Path+"/any") {
		return
	}
	_ = filepath.WalkDir(from.Path, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() && !k.mayBeSecret(path) {
			if file, err := openToRead(path); err == nil {
				k.addOnceClosed(file)
			}
		}
		return nil
	})
}

// addOnceClosed takes the file over.
func (k *Known) addOnceClosed(file *os.File) {
	k.mu.Lock()
	k.writing = append(k.writing, openFile{file, time.Now()})
	isFirst := len(k.writing) == 1
	k.mu.Unlock()
	if k.settle() && isFirst {
		go func() {
			for k.settle() {
				time.Sleep(2 * time.Millisecond)
			}
		}()
	}
}

// settle takes the content of the files that have been closed, and reports whether any is open still.
func (k *Known) settle() (pending bool) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.writing = slices.DeleteFunc(k.writing, func(open openFile) bool {
		switch age := time.Since(open.since); {
		case age > maxWriting:
		case mayBeWritten(open.File, age):
			return false
		default:
			k.addLocked(namesOf(open.File))
		}
		_ = open.Close()
		return true
	})
	return len(k.writing) > 0
}

// mayBeWritten asks for a read lease, which the kernel refuses while anyone has the file open
// for writing. Where there are no leases, a writer gets a tenth of a second.
func mayBeWritten(file *os.File, age time.Duration) bool {
	_, err := unix.FcntlInt(file.Fd(), unix.F_SETLEASE, unix.F_RDLCK)
	_, _ = unix.FcntlInt(file.Fd(), unix.F_SETLEASE, unix.F_UNLCK)
	return errors.Is(err, unix.EAGAIN) || err != nil && age < 100*time.Millisecond
}
