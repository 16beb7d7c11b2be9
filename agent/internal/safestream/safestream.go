// Package safestream is package safetext for text that comes in chunks.
package safestream

import (
	"io"
	"unicode/utf8"

	"nullray/sandbox/safetext"
)

// Writer escapes a stream. It holds back a character that a chunk cuts in two.
type Writer struct {
	out  io.Writer
	held []byte
}

// NewWriter escapes what is written to out.
func NewWriter(out io.Writer) *Writer { return &Writer{out: out} }

func (w *Writer) Write(p []byte) (int, error) {
	w.held = append(w.held, p...)
	return len(p), w.emit(wholePrefix(w.held))
}

// Flush writes what is held back.
func (w *Writer) Flush() error { return w.emit(len(w.held)) }

func (w *Writer) emit(n int) error {
	if n == 0 {
		return nil
	}
	_, err := io.WriteString(w.out, safetext.Escape(string(w.held[:n])))
	w.held = append(w.held[:0], w.held[n:]...)
	return err
}

// wholePrefix is the length of text without a trailing CR or unfinished character.
func wholePrefix(text []byte) int {
	for i := len(text) - 1; i >= max(0, len(text)-utf8.UTFMax); i-- {
		if !utf8.RuneStart(text[i]) {
			continue
		}
		if !utf8.FullRune(text[i:]) || text[i] == '\r' && i == len(text)-1 {
			return i
		}
		break
	}
	return len(text)
}
