// Package plainjson writes JSON that people, models and hooks read, and so leaves & < and > as they are.
package plainjson

import (
	"encoding/json"
	"strings"
)

// Encode gives one line, without its end.
func Encode[T any](value T) (string, error) {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(value)
	return strings.TrimSuffix(text.String(), "\n"), err
}

// Of is Encode for a value that always encodes, such as a string or what was decoded from JSON.
func Of[T any](value T) string {
	text, _ := Encode(value)
	return text
}
