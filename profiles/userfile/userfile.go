// Package userfile reads the files that people write by hand, however their editor saved them.
package userfile

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/tailscale/hujson"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"nullray/sandbox/safefile"
)

// MaxSize bounds a file that people write by hand.
const MaxSize = 4 << 20

// ReadText reads a file that people write, however their editor saved it.
func ReadText(path string) (string, error) {
	file, err := safefile.Open(path)
	if errors.Is(err, safefile.ErrNotRegular) && isDevNull(path) {
		return "", nil // the usual way to say "no settings"
	} else if err != nil {
		return "", err
	}
	defer file.Close()
	return DecodeText(path, file)
}

func isDevNull(path string) bool {
	resolved, _ := filepath.EvalSymlinks(path)
	return resolved == os.DevNull
}

// DecodeText drops a BOM, decodes UTF-16 and turns CRLF and CR into LF. name is for errors.
func DecodeText(name string, r io.Reader) (string, error) {
	data, err := io.ReadAll(io.LimitReader(transform.NewReader(r, unicode.BOMOverride(transform.Nop)), MaxSize+1))
	if err != nil {
		return "", fmt.Errorf("%s: %w", name, err)
	}
	if len(data) > MaxSize {
		return "", fmt.Errorf("%s is larger than %d MiB; shorten it", name, MaxSize>>20)
	}
	return strings.ReplaceAll(strings.ReplaceAll(string(data), "\r\n", "\n"), "\r", "\n"), nil
}

// DecodeJSON reads JSON that may have comments and trailing commas. An empty file
// is the zero value. Errors give name and line. A file that sets policy needs package strictjson.
func DecodeJSON[T any](name, text string, options ...func(*json.Decoder)) (value T, err error) {
	if strings.TrimSpace(text) == "" {
		return value, nil
	}
	// Standardize keeps every offset, so line numbers still hold.
	data, err := hujson.Standardize([]byte(text + "\n"))
	if err != nil {
		return value, fmt.Errorf("%s: %s", name, strings.TrimPrefix(err.Error(), "hujson: "))
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	for _, option := range options {
		option(decoder)
	}
	err = decoder.Decode(&value)
	if err == nil {
		return value, nil
	}
	offset, cause := 0, strings.TrimPrefix(err.Error(), "json: ")
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		offset = int(mismatch.Offset)
		cause = fmt.Sprintf("%q cannot be a JSON %s", asSpelt(text, mismatch.Field), mismatch.Value)
	} else if field, ok := strings.CutPrefix(cause, "unknown field "); ok {
		offset = bytes.Index(data, []byte(field))
	}
	return value, fmt.Errorf("%s: line %d: %s", name, LineAt(text, offset), cause)
}

// LineAt gives the line of an offset, counting from 1.
func LineAt(text string, offset int) int {
	return 1 + strings.Count(text[:min(max(offset, 0), len(text))], "\n")
}

// asSpelt gives the last key of a path of Go's fields, as the text has it.
func asSpelt(text, path string) string {
	key := path[strings.LastIndexByte(path, '.')+1:]
	for word := range strings.SplitSeq(text, `"`) {
		if strings.EqualFold(word, key) {
			return word
		}
	}
	return key
}
