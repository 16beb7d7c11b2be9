// Package strictjson reads the JSON files that set policy, in which nothing may be passed over.
package strictjson

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"

	"github.com/tailscale/hujson"

	"nullray/profiles/userfile"
)

// Decode is userfile.DecodeJSON, but an unknown or repeated field is an error.
func Decode[T any](name, text string) (T, error) {
	value, err := userfile.DecodeJSON[T](name, text, (*json.Decoder).DisallowUnknownFields)
	if err != nil || strings.TrimSpace(text) == "" {
		return value, err
	}
	return value, CheckKeys(name, text, strings.ToUpper)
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
				return fmt.Errorf("%s: line %d: %q is given twice; merge the two", name, userfile.LineAt(text, member.Name.StartOffset), key)
			}
			seen[fold(key)] = true
		}
	}
	return nil
}

// LineError names a JSON file, and the line on which a string first stands in it.
func LineError(name, text, near string, cause error) error {
	at := max(0, strings.Index(text, strconv.Quote(near)))
	return fmt.Errorf("%s: line %d: %w", name, userfile.LineAt(text, at), cause)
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
