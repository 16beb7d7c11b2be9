package dotenv

import (
	"bytes"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"nullray/sandbox"
)

// HasStandIn reports whether a hidden file of this name reads as more than the comment.
func HasStandIn(name string) bool { return IsFile(name) || name == ".npmrc" }

// StandIn is what such a file reads as in a cell. A dotenv file has its names with placeholders.
// Only the variables that plain matches keep their values, and none of those that secret names.
func StandIn(file *os.File, plain, secret []string) string {
	info, err := file.Stat()
	if err != nil || info.Size() > MaxSize {
		return sandbox.StandIn
	}
	text := make([]byte, info.Size())
	defer clear(text)
	if _, err := io.ReadFull(file, text); err != nil {
		return sandbox.StandIn
	}
	text = InUTF8(text)
	defer clear(text)
	if filepath.Base(file.Name()) == ".npmrc" {
		return npmrcStandIn(text, secret)
	}
	return standIn(text, plain, secret)
}

func standIn(text []byte, plain, secret []string) string {
	var values [][]byte
	for entry := range Entries(text) {
		if value := bytes.Trim(entry.Text, "\"'`"); len(value) > 0 && slices.Contains(secret, string(entry.Name)) {
			values = append(values, value)
		}
	}
	var shown strings.Builder
	shown.WriteString(sandbox.StandIn)
	for entry := range Entries(text) {
		name := string(entry.Name)
		holdsSecret := slices.ContainsFunc(values, func(value []byte) bool { return bytes.Contains(entry.Text, value) })
		if Matches(plain, name) && !holdsSecret && isOneLine(entry.Text) && !assignsMore(entry.Text) {
			shown.WriteString(name + "=" + string(entry.Text) + "\n")
		} else {
			shown.WriteString(name + "=" + sandbox.Placeholder(name) + "\n")
		}
	}
	return shown.String()
}

// isOneLine keeps a plain variable with a stray quote from showing the lines after it.
func isOneLine(text []byte) bool { return !bytes.ContainsAny(text, "\r\n") }

// assignsMore finds the second variable in "PORT=3000 KEY=...", as a shell reads that line.
func assignsMore(text []byte) bool {
	if len(text) == 0 || strings.IndexByte("\"'`", text[0]) >= 0 {
		return false
	}
	words := bytes.FieldsFunc(text, func(c rune) bool { return c == ' ' || c == '\t' || c == ';' })
	return slices.ContainsFunc(words[min(1, len(words)):], func(word []byte) bool {
		name, value, assigns := bytes.Cut(word, []byte("="))
		return assigns && len(name) > 0 && name[0] != '-' && isVariable(Entry{name, value})
	})
}

// Matches reports whether a name is among the patterns, of which NAME_* takes a prefix.
func Matches(patterns []string, name string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		start, isPrefix := strings.CutSuffix(pattern, "*")
		return name == pattern || isPrefix && strings.HasPrefix(name, start)
	})
}
