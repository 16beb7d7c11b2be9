package model

import (
	"strconv"
	"strings"

	"nullray/agent/internal/plainjson"
)

// Requests are put together from pieces of JSON text, so that a piece is encoded
// once, and opaque ones go back byte for byte. An empty piece is left out.

func quote(text string) string { return plainjson.Of(text) }

// optional is quote, or nothing for empty text.
func optional[T ~string](text T) string { return when(text != "", quote(string(text))) }

func when(wanted bool, piece string) string {
	if wanted {
		return piece
	}
	return ""
}

func number(n *float64) string {
	if n == nil {
		return ""
	}
	return strconv.FormatFloat(*n, 'g', -1, 64)
}

func count(n int) string { return when(n > 0, strconv.Itoa(n)) }

// object takes names and pieces in turn.
func object(pairs ...string) string {
	var members []string
	for i := 0; i < len(pairs); i += 2 {
		if pairs[i+1] != "" {
			members = append(members, `"`+pairs[i]+`":`+pairs[i+1])
		}
	}
	return "{" + strings.Join(members, ",") + "}"
}

// extend adds the members of more objects to one that has some.
func extend(base string, more ...string) string {
	for _, other := range more {
		if len(other) > len("{}") {
			base = base[:len(base)-1] + "," + other[1:]
		}
	}
	return base
}

func join(pieces ...string) string {
	kept := make([]string, 0, len(pieces))
	for _, piece := range pieces {
		if piece != "" {
			kept = append(kept, piece)
		}
	}
	return strings.Join(kept, ",")
}

// array is nothing when it would be empty.
func array(pieces ...string) string {
	items := join(pieces...)
	return when(items != "", "["+items+"]")
}

func each[T any](items []T, encode func(T) string) []string {
	pieces := make([]string, len(items))
	for i, item := range items {
		pieces[i] = encode(item)
	}
	return pieces
}
