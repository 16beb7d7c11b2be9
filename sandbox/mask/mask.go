// Package mask replaces secrets in a text or a stream.
package mask

import (
	"bytes"
	"cmp"
	"encoding/json"
	"io"
	"net/url"
	"slices"
	"strings"
)

// Set is what to replace, longest first. It is never changed in place.
type Set []spelling

type spelling struct{ Secret, shown []byte }

// With gives a Set that also replaces a secret, as it is and as URLs and JSON escape it.
func (s Set) With(secret, shown string) Set {
	quoted, _ := json.Marshal(secret)
	barelyQuoted := strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(secret)
	texts := []string{secret, url.QueryEscape(secret), url.PathEscape(secret), string(quoted[1 : len(quoted)-1]), barelyQuoted, strings.ReplaceAll(barelyQuoted, "/", `\/`)}
	s = slices.Clone(s)
	for _, text := range texts {
		if text != "" && !slices.ContainsFunc(s, func(known spelling) bool { return string(known.Secret) == text }) {
			s = append(s, spelling{[]byte(text), []byte(shown)})
		}
	}
	slices.SortStableFunc(s, func(a, b spelling) int { return cmp.Compare(len(b.Secret), len(a.Secret)) })
	return s
}

// Bytes gives the text itself if it holds no secret, and otherwise a masked copy.
func (s Set) Bytes(text []byte) []byte {
	for _, mask := range s {
		if bytes.Contains(text, mask.Secret) {
			text = bytes.ReplaceAll(text, mask.Secret, mask.shown)
		}
	}
	return text
}

// Text masks a string.
func (s Set) Text(text string) string {
	if len(s) == 0 {
		return text
	}
	return string(s.Bytes([]byte(text)))
}

// Reader masks a stream. It holds back only an end that could be the start of a secret, so that events flow.
func (s Set) Reader(source io.Reader) io.Reader { return s.ReaderBy(s.Bytes, source) }

// ReaderBy is Reader with a faster equal of Bytes.
func (s Set) ReaderBy(replace func([]byte) []byte, source io.Reader) io.Reader {
	return &masker{source: source, masks: s, replace: replace}
}

type masker struct {
	source  io.Reader
	masks   Set
	replace func([]byte) []byte
	held    []byte // read, and not judged yet
	ready   []byte // masked, and too long for the last read
	err     error
}

func (m *masker) Read(p []byte) (int, error) {
	for len(m.ready) == 0 && m.err == nil {
		// Usually there is nothing to mask, and the bytes stay where they were read.
		text := p
		if len(p) <= len(m.held) {
			text = make([]byte, len(m.held)+len(p)+1)
		}
		start := copy(text, m.held)
		var n int
		n, m.err = m.source.Read(text[start:])
		m.ready = m.judge(text[:start+n])
	}
	n := copy(p, m.ready)
	m.ready = bytes.Clone(m.ready[n:])
	if len(m.ready) > 0 {
		return n, nil
	}
	return n, m.err
}

// judge gives what can be passed on of a text, and holds the rest.
func (m *masker) judge(text []byte) []byte {
	text = m.replace(text)
	end := len(text)
	// A stream that breaks off keeps its last bytes back: they may be most of a secret.
	if m.err != io.EOF { //nolint:errorlint // a reader gives it bare
		end -= m.unfinished(text)
	}
	m.held = append(m.held[:0], text[end:]...)
	return text[:end]
}

// unfinished is the length of the longest end of a text with which a secret begins.
func (m *masker) unfinished(text []byte) (longest int) {
	for _, mask := range m.masks {
		for size := min(len(mask.Secret)-1, len(text)); size > longest; size-- {
			if bytes.HasSuffix(text, mask.Secret[:size]) {
				longest = size
			}
		}
	}
	return longest
}
