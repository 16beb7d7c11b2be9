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
	"strconv"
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
// is the zero value. With strict, an unknown or repeated field is an error, as it must
// be in a file that sets policy. Errors give name and line.
func DecodeJSON[T any](name, text string, strict bool) (value T, err error) {
	if strings.TrimSpace(text) == "" {
		return value, nil
	}
	// Standardize keeps every offset, so line numbers still hold.
	data, err := hujson.Standardize([]byte(text + "\n"))
	if err != nil {
		return value, fmt.Errorf("%s: %s", name, strings.TrimPrefix(err.Error(), "hujson: "))
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	if strict {
		decoder.DisallowUnknownFields()
	}
	if err = decoder.Decode(&value); err == nil && strict {
		return value, CheckKeys(name, text, strings.ToUpper)
	} else if err == nil {
		return value, nil
	}
	offset, cause := 0, strings.TrimPrefix(err.Error(), "json: ")
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		offset = int(mismatch.Offset)
		cause = fmt.Sprintf("%q cannot be a JSON %s", mismatch.Field, mismatch.Value)
	} else if field, ok := strings.CutPrefix(cause, "unknown field "); ok {
		offset = max(0, bytes.Index(data, []byte(field)))
	}
	return value, fmt.Errorf("%s: line %d: %s", name, LineAt(text, offset), cause)
}

// LineAt gives the line of an offset, counting from 1.
func LineAt(text string, offset int) int {
	return 1 + strings.Count(text[:min(offset, len(text))], "\n")
}

// CheckKeys refuses a key that encoding/json would let replace an earlier one.
// Keys are the same if fold makes them so.
func CheckKeys(name, text string, fold func(string) string) error {
	tree, _ := hujson.Parse([]byte(text + "\n"))
	for value := range tree.All() {
		seen := map[string]bool{}
		for _, member := range Members(*value) {
			key := KeyOf(member)
			if seen[fold(key)] {
				return fmt.Errorf("%s: line %d: %q is given twice; merge the two", name, LineAt(text, member.Name.StartOffset), key)
			}
			seen[fold(key)] = true
		}
	}
	return nil
}

// LineError names a JSON file, and the line on which a string first stands in it.
func LineError(name, text, near string, cause error) error {
	at := max(0, strings.Index(text, strconv.Quote(near)))
	return fmt.Errorf("%s: line %d: %w", name, LineAt(text, at), cause)
}

// Members lists those of a JSON object, and none for another value.
func Members(value hujson.Value) []hujson.ObjectMember {
	if object, ok := value.Value.(*hujson.Object); ok {
		return object.Members
	}
	return nil
}

// KeyOf is the name of a member.
func KeyOf(member hujson.ObjectMember) string {
	literal, _ := member.Name.Value.(hujson.Literal)
	return literal.String()
}
