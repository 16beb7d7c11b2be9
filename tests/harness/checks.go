package harness

import (
	"strings"
	"testing"
)

// Contains checks that text has each of the parts.
func Contains(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("no %q in:\n%.20000s", part, text)
		}
	}
}

// Lacks checks that text has none of the parts.
func Lacks(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if at := strings.Index(text, part); at >= 0 {
			t.Errorf("%q is in:\n%.4000s", part, text[max(0, at-2000):])
		}
	}
}
