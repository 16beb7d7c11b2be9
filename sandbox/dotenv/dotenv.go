// Package dotenv reads a project's .env files, and writes what they and its .npmrc read as in a cell.
//
// A cell's server uses it, whose memory must keep no value. So it works on the caller's bytes,
// which the caller can wipe, and copies only what the stand-in shows.
package dotenv

import (
	"bytes"
	"encoding/binary"
	"iter"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// MaxSize is the largest file that is read.
const MaxSize = 1 << 20

const longestName = 100

// IsFile reports whether a secret file of this name holds variables.
func IsFile(name string) bool {
	name = strings.ToLower(name)
	return name == ".env" || strings.HasPrefix(name, ".env.")
}

// InUTF8 converts a text in UTF-16, as Windows PowerShell writes it, and gives any other as it is.
func InUTF8(text []byte) []byte {
	var order binary.ByteOrder
	switch {
	case bytes.HasPrefix(text, []byte("\xff\xfe")):
		order = binary.LittleEndian
	case bytes.HasPrefix(text, []byte("\xfe\xff")):
		order = binary.BigEndian
	default:
		return text
	}
	converted := make([]byte, 0, 2*len(text)) // it never grows, which would leave a copy
	for ; len(text) >= 2; text = text[2:] {
		c := rune(order.Uint16(text))
		if utf16.IsSurrogate(c) && len(text) >= 4 {
			text = text[2:]
			c = utf16.DecodeRune(c, rune(order.Uint16(text)))
		}
		converted = utf8.AppendRune(converted, c)
	}
	return converted
}

// Entry is a variable. Both parts are slices of the file's text.
type Entry struct {
	Name []byte
	// Text is the value as it is written, with its quotes and without a comment.
	Text []byte
}

// Entries gives a file's variables. Where a line could be a part of some value, it is left out.
func Entries(text []byte) iter.Seq[Entry] {
	return func(yield func(Entry) bool) {
		rest := bytes.TrimPrefix(text, []byte("\ufeff"))
		for len(rest) > 0 {
			var entry Entry
			entry, rest = next(bytes.TrimLeft(rest, " \t\r\n"))
			if isVariable(entry) && !yield(entry) {
				return
			}
		}
	}
}

// next reads a line, and those that its value runs on to.
func next(text []byte) (entry Entry, rest []byte) {
	line, rest := cutLine(text)
	if bytes.HasPrefix(line, []byte("#")) {
		return Entry{}, rest
	}
	name, value, assigns := bytes.Cut(line, []byte("="))
	if !assigns {
		return Entry{}, afterBareValue(line, rest)
	}
	entry.Name = bytes.TrimSpace(name)
	if words := bytes.Fields(entry.Name); len(words) == 2 && string(words[0]) == "export" {
		entry.Name = words[1]
	}
	start := len(line) - len(bytes.TrimLeft(value, " \t"))
	if start < len(line) && strings.IndexByte("\"'`", text[start]) >= 0 {
		entry.Text = quoted(text[start:])
		_, rest = cutLine(text[start+len(entry.Text):])
		return entry, rest
	}
	value, _, _ = bytes.Cut(value, []byte(" #"))
	value, _, _ = bytes.Cut(value, []byte("\t#"))
	entry.Text = bytes.TrimSpace(value)
	return entry, afterBareValue(line, rest)
}

func cutLine(text []byte) (line, rest []byte) {
	end := bytes.IndexAny(text, "\r\n")
	if end < 0 {
		return text, nil
	}
	return text[:end], bytes.TrimPrefix(bytes.TrimPrefix(text[end:], []byte("\r")), []byte("\n"))
}

// quoted gives the text up to its closing quote, or all of it if there is none.
func quoted(text []byte) []byte {
	for i := 1; i < len(text); i++ {
		switch {
		case text[i] == text[0]:
			return text[:i+1]
		case text[i] == '\\' && text[0] == '"':
			i++
		}
	}
	return text
}

// afterBareValue passes over the lines of a PEM block that was pasted without quotes, and
// those that a backslash joins on.
func afterBareValue(line, rest []byte) []byte {
	if bytes.Contains(line, []byte("-----BEGIN")) {
		for len(rest) > 0 && !bytes.Contains(line, []byte("-----END")) {
			line, rest = cutLine(rest)
		}
	}
	for bytes.HasSuffix(line, []byte(`\`)) {
		line, rest = cutLine(rest)
	}
	return rest
}

// isVariable tells a name from the last line of some base64, which ends in "=" too.
func isVariable(entry Entry) bool {
	name := entry.Name
	if len(name) == 0 || len(name) > longestName || name[0] <= '9' || bytes.HasPrefix(entry.Text, []byte("=")) {
		return false
	}
	const upper = "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_."
	if len(entry.Text) == 0 {
		return consistsOf(name, upper)
	}
	return consistsOf(name, alphanumerics+"_.-")
}

// Value is what a program that loads the file gets, before it expands any $NAME.
func (e Entry) Value() string {
	text := string(e.Text)
	if len(text) < 2 || text[0] != text[len(text)-1] || !strings.ContainsAny(text[:1], "\"'`") {
		return text
	}
	inner := text[1 : len(text)-1]
	if text[0] != '"' {
		return inner
	}
	return strings.NewReplacer(`\"`, `"`, `\\`, `\`, `\n`, "\n", `\r`, "\r", `\$`, "$").Replace(inner)
}
