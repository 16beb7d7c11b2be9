// Package toolname spells the names of MCP servers and their tools. Only jailed processes need that.
package toolname

import "strings"

// Of keeps the characters that every provider takes in a tool's name.
func Of(text string) string {
	return strings.Map(func(r rune) rune {
		if r == '-' || r >= '0' && r <= '9' || r >= 'a' && r <= 'z' || r >= 'A' && r <= 'Z' {
			return r
		}
		return '_'
	}, text)
}
