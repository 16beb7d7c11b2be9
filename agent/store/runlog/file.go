package runlog

import (
	"bytes"
	"crypto/rand"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"nullray/agent/store/statedir"
)

const (
	maxSize  = 2 << 20
	maxFiles = 50 // in a folder
	// stamp begins each name, so that names sort by age.
	stamp = "20060102-150405"
)

// file is a log that drops its older half when it is full. It is safe for concurrent use.
type file struct {
	path string

	mu   sync.Mutex
	file *os.File
	size int64
}

func create(dir statedir.Dir, kind string) (*file, error) {
	if dir.Exposed() {
		return nil, fmt.Errorf("%s is a link, or its .gitignore was changed; remove it", dir.Path(""))
	}
	name := time.Now().Format(stamp) + "-" + strings.ToLower(rand.Text()[:4]) + "-" + kind
	prune(dir)
	opened, err := dir.Create(name)
	if err != nil {
		return nil, err
	}
	return &file{path: dir.Path(name), file: opened}, nil
}

// prune makes room for one more log. It leaves other people's files alone.
func prune(dir statedir.Dir) {
	files := slices.DeleteFunc(dir.List(), func(f statedir.File) bool {
		_, err := time.Parse(stamp, f.Name[:min(len(f.Name), len(stamp))])
		return err != nil || !strings.HasSuffix(f.Name, ".log") && !strings.HasSuffix(f.Name, ".jsonl")
	})
	for _, old := range statedir.NewestFirst(files)[min(len(files), maxFiles-1):] {
		_ = dir.Remove(old.Name)
	}
}

// Write never fails, so that a full disk does not end the command that is logged.
func (f *file) Write(text []byte) (int, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	kept := text
	if f.size+int64(len(text)) > maxSize {
		old := make([]byte, min(f.size, maxSize/2))
		n, _ := f.file.ReadAt(old, f.size-int64(len(old)))
		kept = lastLines(append(old[:n], text...), maxSize/2)
		_ = f.file.Truncate(0)
		f.size = 0
	}
	n, _ := f.file.WriteAt(kept, f.size)
	f.size += int64(n)
	return len(text), nil
}

// lastLines is the end of text, within most bytes. It starts a line if it can.
func lastLines(text []byte, most int) []byte {
	text = text[max(0, len(text)-most):]
	if _, rest, _ := bytes.Cut(text, []byte("\n")); len(rest) > 0 {
		return rest
	}
	return text
}

func (f *file) Close() error { return f.file.Close() }
