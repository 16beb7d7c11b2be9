package profiles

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

// MaxUserFile bounds a file that people write by hand.
const MaxUserFile = 4 << 20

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
	data, err := io.ReadAll(io.LimitReader(transform.NewReader(r, unicode.BOMOverride(transform.Nop)), MaxUserFile+1))
	if err != nil {
		return "", fmt.Errorf("%s: %w", name, err)
	}
	if len(data) > MaxUserFile {
		return "", fmt.Errorf("%s is larger than %d MiB; shorten it", name, MaxUserFile>>20)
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
		return value, checkKeys(name, text, strings.ToUpper)
	} else if err == nil {
		return value, nil
	}
	offset, cause := 0, strings.TrimPrefix(err.Error(), "json: ")
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		offset, cause = int(mismatch.Offset), fmt.Sprintf("%q cannot be a JSON %s", mismatch.Field, mismatch.Value)
	} else if field, ok := strings.CutPrefix(cause, "unknown field "); ok {
		offset = max(0, bytes.Index(data, []byte(field)))
	}
	return value, fmt.Errorf("%s: line %d: %s", name, lineAt(text, offset), cause)
}

func lineAt(text string, offset int) int {
	return 1 + strings.Count(text[:min(offset, len(text))], "\n")
}

// checkKeys refuses a key that encoding/json would let replace an earlier one.
// Keys are the same if fold makes them so.
func checkKeys(name, text string, fold func(string) string) error {
	tree, _ := hujson.Parse([]byte(text + "\n"))
	for value := range tree.All() {
		seen := map[string]bool{}
		for _, member := range membersOf(*value) {
			key := keyOf(member)
			if seen[fold(key)] {
				return fmt.Errorf("%s: line %d: %q is given twice; merge the two", name, lineAt(text, member.Name.StartOffset), key)
			}
			seen[fold(key)] = true
		}
	}
	return nil
}
