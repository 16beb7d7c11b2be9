package memory

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"nullray/agent/internal/plainjson"
	"nullray/agent/store/statedir"
	"nullray/profiles/userfile"
)

const (
	fileName = "entries.jsonl"
	version  = 1

	maxKey, maxValue, maxFile = 200, 8 << 10, 4 << 20
)

// entry is a line of the file. Its tags are a format; a line with no version is of the first.
type entry struct {
	Key     string          `json:"key"`
	Updated json.RawMessage `json:"updated,omitempty"` // we write Unix seconds
	Value   string          `json:"value"`
	Version int             `json:"version,omitempty"`

	line string // as it was read, with any fields that we do not know
}

// book is a workspace's memory.
type book struct {
	dir statedir.Dir

	mu      sync.Mutex
	seen    fs.FileInfo
	entries []entry
}

// read gives the entries, oldest first. Do not write into them.
func (b *book) read() ([]entry, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	file, err := b.dir.Open(fileName)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	defer file.Close()
	info, err := file.Stat()
	switch {
	case err != nil:
		return nil, err
	case info.Size() > maxFile:
		return nil, fmt.Errorf("%s is over %d MiB; remove some lines", file.Name(), maxFile>>20)
	case b.seen != nil && os.SameFile(info, b.seen) && info.ModTime().Equal(b.seen.ModTime()) && info.Size() == b.seen.Size():
		return b.entries, nil
	}
	text, err := userfile.DecodeText(file.Name(), file)
	if err != nil {
		return nil, err
	}
	entries, err := parse(text)
	if err != nil {
		return nil, fmt.Errorf("%s:%w", file.Name(), err)
	}
	b.seen, b.entries = info, entries
	return entries, nil
}

// parse lets the last line with a key win.
func parse(text string) (entries []entry, err error) {
	for i, line := range strings.Split(text, "\n") {
		e := entry{line: strings.TrimSpace(line)}
		switch err := json.Unmarshal([]byte(line), &e); {
		case e.line == "":
		case e.Version > version:
			return nil, fmt.Errorf("%d: a newer nullray wrote this line; upgrade to use the memory", i+1)
		case err != nil || e.Key == "":
			return nil, fmt.Errorf(`%d: want {"key": "...", "value": "..."}; mend or remove the line`, i+1)
		default:
			entries = append(entries, e)
		}
	}
	last := map[string]int{}
	for i, e := range entries {
		last[e.Key] = i
	}
	var standing []entry
	for i, e := range entries {
		if last[e.Key] == i {
			standing = append(standing, e)
		}
	}
	return standing, nil
}

// set replaces a key's entry, or with an empty value removes it.
func (b *book) set(key, value string) error {
	return b.dir.Replace(fileName, func(to io.Writer) error {
		b.mu.Lock()
		b.seen = nil // another process may just have written
		b.mu.Unlock()
		entries, err := b.read()
		if err != nil {
			return err
		}
		var out bytes.Buffer
		for _, e := range entries {
			if e.Key != key {
				out.WriteString(e.line + "\n")
			}
		}
		if value != "" {
			out.WriteString(plainjson.Of(entry{Key: key, Value: value, Updated: fmt.Append(nil, time.Now().Unix()), Version: version}) + "\n")
		}
		if out.Len() > maxFile {
			return errors.New("the memory is full; delete entries that are out of date")
		}
		_, err = out.WriteTo(to)
		return err
	})
}

func (b *book) find(key string) (entry, error) {
	entries, err := b.read()
	if at := slices.IndexFunc(entries, func(e entry) bool { return e.Key == key }); at >= 0 {
		return entries[at], nil
	}
	return entry{}, cmp.Or(err, fmt.Errorf("no memory has the key %q; see memory_list", key))
}
