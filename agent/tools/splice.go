package tools

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
)

const byteOrderMark = "\ufeff"

// replacement is one change to a file's text.
type replacement struct {
	Old, New string
	All      bool
}

type span struct{ start, end int }

// apply changes only the bytes that r matches. Line endings match each other, and
// new lines take the ending of the place where they go.
func (r replacement) apply(content []byte) ([]byte, error) {
	old, text := toLF(strings.TrimPrefix(r.Old, byteOrderMark)), toLF(strings.TrimPrefix(r.New, byteOrderMark))
	switch old {
	case "":
		return nil, errors.New("old_string is empty; to make a file, use write_file")
	case text:
		return nil, errors.New("old_string and new_string are the same")
	}
	if isLatin1(content) {
		old, text = toLatin1(old), toLatin1(text)
	}
	spans := findAll(content, old)
	switch {
	case len(spans) == 0:
		return nil, fmt.Errorf("old_string was not found%s", nearMiss(content, old))
	case !r.All && len(spans) > 1:
		return nil, fmt.Errorf("old_string matches %d places, first at lines %d and %d; add lines around it, or set replace_all",
			len(spans), lineAt(content, spans[0].start), lineAt(content, spans[1].start))
	case !r.All && len(findAll(content[spans[0].start+firstUnit(content[spans[0].start:]):], old)) > 0:
		return nil, errors.New("old_string matches places that overlap; add lines around it")
	case len(content)+len(spans)*(len(text)-len(old)) > maxEditable:
		return nil, errTooLarge
	}
	return splice(content, spans, text), nil
}

// firstUnit is the length of text's first byte, or of the CRLF that it starts.
func firstUnit(text []byte) int {
	if bytes.HasPrefix(text, []byte("\r\n")) {
		return 2
	}
	return 1
}

func splice(content []byte, spans []span, text string) []byte {
	crlfText := toCRLF(text)
	out := make([]byte, 0, len(content)+len(crlfText))
	done, newline, lastNewline := 0, -1, bytes.LastIndexByte(content, '\n')
	for _, s := range spans {
		if s.start > lastNewline {
			newline = lastNewline
		} else if s.start > newline {
			newline = s.start + bytes.IndexByte(content[s.start:], '\n')
		}
		out = append(out, content[done:s.start]...)
		if newline > 0 && content[newline-1] == '\r' {
			out = append(out, crlfText...)
		} else {
			out = append(out, text...)
		}
		done = s.end
	}
	return append(out, content[done:]...)
}

// findAll gives the places of old, which has LF endings, whatever endings content has.
func findAll(content []byte, old string) (spans []span) {
	plain := bytes.ReplaceAll(content, []byte("\r\n"), []byte("\n"))
	inPlain, inContent := 0, 0
	locate := func(offset int) int {
		for ; inPlain < offset; inPlain++ {
			inContent += firstUnit(content[inContent:])
		}
		return inContent
	}
	for needle := []byte(old); ; {
		at := bytes.Index(plain[inPlain:], needle)
		if at < 0 {
			return spans
		}
		start := locate(inPlain + at)
		spans = append(spans, span{start, locate(inPlain + len(old))})
	}
}

// nearMiss shows the text that differs from old in white space alone, if there is one.
func nearMiss(content []byte, old string) string {
	squeeze := func(text string) string {
		var out strings.Builder
		for line := range strings.Lines(text) {
			out.WriteString(strings.Join(strings.Fields(line), "") + "\n")
		}
		return out.String()
	}
	squeezed, wanted := squeeze(string(content)), strings.Trim(squeeze(old), "\n")
	at := strings.Index(squeezed, wanted)
	if at < 0 || wanted == "" {
		return "; read the file again and copy the text exactly, without line numbers"
	}
	first := strings.Count(squeezed[:at], "\n")
	lines := bytes.SplitAfter(content, []byte("\n"))[first:][:strings.Count(wanted, "\n")+1]
	return fmt.Sprintf("; line %d differs only in white space:\n%s", first+1, Clip(toLF(readable(bytes.Join(lines, nil)))))
}

// conform gives the text that replaces a whole file the old one's BOM, line
// endings and encoding.
func conform(old []byte, text string) []byte {
	if wide := utf16Of(old); wide != nil {
		narrow, _ := wide.NewDecoder().Bytes(old) // what is not valid becomes U+FFFD
		encoded, _ := wide.NewEncoder().Bytes(conform(narrow, text))
		return encoded
	}
	if crlf := bytes.Count(old, []byte("\r\n")); 2*crlf > bytes.Count(old, []byte("\n")) {
		text = toCRLF(toLF(text))
	}
	if bytes.HasPrefix(old, []byte(byteOrderMark)) {
		text = byteOrderMark + strings.TrimPrefix(text, byteOrderMark)
	}
	if isLatin1(old) {
		text = toLatin1(text)
	}
	return []byte(text)
}

// utf16Of is the encoding that a file's BOM names, or nil. It passes the BOM on as text.
func utf16Of(content []byte) encoding.Encoding {
	switch {
	case bytes.HasPrefix(content, []byte("\xff\xfe")):
		return unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)
	case bytes.HasPrefix(content, []byte("\xfe\xff")):
		return unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)
	}
	return nil
}

func toLF(text string) string   { return strings.ReplaceAll(text, "\r\n", "\n") }
func toCRLF(text string) string { return strings.ReplaceAll(text, "\n", "\r\n") }

func lineAt(content []byte, offset int) int { return 1 + bytes.Count(content[:offset], []byte("\n")) }

func isBinary(content []byte) bool {
	return bytes.IndexByte(content[:min(len(content), 8000)], 0) >= 0
}

// isLatin1 holds for text that has high bytes, none of which are UTF-8.
func isLatin1(content []byte) bool {
	return !utf8.Valid(content) && !isBinary(content) &&
		!bytes.ContainsFunc(content, func(r rune) bool { return r >= utf8.RuneSelf && r != utf8.RuneError })
}

// toLatin1 undoes readable. What Latin-1 lacks stays UTF-8, so nothing is lost.
func toLatin1(text string) string {
	out := make([]byte, 0, len(text))
	for _, r := range text {
		if r <= 0xff {
			out = append(out, byte(r))
		} else {
			out = utf8.AppendRune(out, r)
		}
	}
	return string(out)
}

// readable shows bytes that are not UTF-8 as Latin-1. A model can quote those back,
// which it cannot do with U+FFFD.
func readable(content []byte) string {
	if utf8.Valid(content) {
		return string(content)
	}
	var out strings.Builder
	for len(content) > 0 {
		r, size := utf8.DecodeRune(content)
		if size == 1 {
			r = rune(content[0])
		}
		out.WriteRune(r)
		content = content[size:]
	}
	return out.String()
}
