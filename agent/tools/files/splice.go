package files

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"

	"nullray/sandbox/excerpt"
)

// replacement is one change to a file's text.
type replacement struct {
	Old, New string
	All      bool
}

// apply gives d's new content. Line endings match each other.
func (r replacement) apply(d document) ([]byte, error) {
	old, text := toLF(withoutBOM(r.Old)), toLF(withoutBOM(r.New))
	switch {
	case len(old) == 0:
		return nil, errors.New("old_string is empty; to make a file, use write_file")
	case bytes.Equal(old, text):
		return nil, errors.New("old_string and new_string are the same")
	}
	first, count := bytes.Index(d.text, old), bytes.Count(d.text, old)
	switch {
	case count == 0:
		return nil, fmt.Errorf("old_string was not found%s", nearMiss(d.text, old))
	case !r.All && count > 1:
		second := first + len(old) + bytes.Index(d.text[first+len(old):], old)
		return nil, fmt.Errorf("old_string matches %d places, first at lines %d and %d; add lines around it, or set replace_all",
			count, lineAt(d.text, first), lineAt(d.text, second))
	case !r.All && bytes.Contains(d.text[first+1:], old):
		return nil, errors.New("old_string matches places that overlap; add lines around it")
	}
	return d.substitute(old, text, func(yield func(int) bool) {
		for from := first; ; from += len(old) {
			ahead := bytes.Index(d.text[from:], old)
			if ahead < 0 || !yield(from+ahead) {
				return
			}
			from += ahead
		}
	}, count)
}

// rewrite gives the content that holds whole in place of all of d's text.
func (d document) rewrite(whole string) ([]byte, error) {
	text := []byte(whole)
	if d.charset.BOM != "" {
		text = withoutBOM(whole)
	}
	// In a file without CRLF, the model's own are meant.
	if len(d.decoded) > len(d.text) && !bytes.Equal(text, d.text) {
		text = toLF(text)
	}
	if bytes.Contains(text, []byte(lineCut)) && !bytes.Contains(d.text, []byte(lineCut)) && hasLongLine(d.text) {
		return nil, errors.New("the content has a line that read_file cut short, whose rest would be lost; use edit_file")
	}
	return d.substitute(d.text, text, slices.Values([]int{0}), 1)
}

func hasLongLine(text []byte) bool {
	for line := range bytes.Lines(text) {
		if len(line) > maxLine {
			return true
		}
	}
	return false
}

func withoutBOM(text string) []byte { return []byte(strings.TrimPrefix(text, byteOrderMark)) }

// nearMiss shows the text that differs from old in white space alone, if there is one.
func nearMiss(text, old []byte) string {
	squeezed, wanted := squeeze(text), bytes.Trim(squeeze(old), "\n")
	at := bytes.Index(squeezed, wanted)
	if at < 0 || len(wanted) == 0 {
		return "; read the file again and copy the text exactly, without line numbers"
	}
	first := lineAt(squeezed, at)
	var shown excerpt.Writer
	number, last := 0, first+bytes.Count(wanted, []byte("\n"))
	for line := range bytes.Lines(text) {
		number++
		if first <= number && number <= last {
			_, _ = shown.Write(line)
		}
	}
	return fmt.Sprintf("; line %d differs only in white space:\n%s", first, shown.Take())
}

// squeeze leaves out all white space but the ends of lines.
func squeeze(text []byte) []byte {
	squeezed := make([]byte, 0, len(text)+1)
	for line := range bytes.Lines(text) {
		for word := range bytes.FieldsSeq(line) {
			squeezed = append(squeezed, word...)
		}
		squeezed = append(squeezed, '\n')
	}
	return squeezed
}

func lineAt(text []byte, offset int) int { return 1 + bytes.Count(text[:offset], []byte("\n")) }
