package editor

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/peterh/liner"

	"nullray/sandbox/safefile"
)

const historyVersion = 1

// History is the earlier inputs. Its zero value keeps them for this run alone.
type History struct {
	path    string
	entries []string // folded, oldest first
}

// A record is a line of the file. Several runs append to it at once.
type record struct {
	Version int    `json:"v"`
	Text    string `json:"text"`
}

// OpenHistory reads the file at path, which may be missing, and goes on in it.
// With an error, the History works but is not saved.
func OpenHistory(path string) (*History, error) {
	data, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return &History{}, err
	}
	all := slices.Collect(bytes.Lines(data))
	recent := all[max(0, len(all)-liner.HistoryLimit):]
	h := &History{path: path}
	for _, text := range recent {
		var r record
		if json.Unmarshal(text, &r) != nil {
			continue // torn by a crash
		}
		if r.Version > historyVersion {
			return &History{}, fmt.Errorf("%s is from a newer nullray; upgrade to use it", path)
		}
		h.Remember(r.Text)
	}
	if len(all) > 2*liner.HistoryLimit {
		if err := safefile.Replace(path, bytes.Join(recent, nil), 0o600); err != nil {
			return &History{entries: h.entries}, err
		}
	}
	return h, nil
}

// Remember keeps text for this run alone.
func (h *History) Remember(text string) {
	if text != "" && canHold(text) {
		h.entries = append(h.entries[max(0, len(h.entries)-liner.HistoryLimit):], fold(text))
	}
}

// Add records an input. One that starts with a space stays out of the file, as in a shell.
func (h *History) Add(message Message) error {
	h.Remember(message.Typed)
	if h.path == "" || strings.HasPrefix(message.Typed, " ") || !canHold(message.Text) {
		return nil
	}
	err := h.save(message.Text)
	if err != nil {
		h.path = "" // say so once
	}
	return err
}

func (h *History) save(text string) error {
	if err := os.MkdirAll(filepath.Dir(h.path), 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(h.path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	return errors.Join(json.NewEncoder(file).Encode(record{historyVersion, text}), file.Close())
}
