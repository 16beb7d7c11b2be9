package review

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"nullray/agent/app"
)

// fingerprint rests on the path and the line's text, so it outlasts moved lines and a model's rewording.
// With no line to rest on, only its own words tell a finding from the next one in that file.
func fingerprint(item app.Finding, lines []string) string {
	subject := fmt.Sprintf("%s %q", item.Severity, strings.ToLower(item.Reason))
	if item.Line >= 1 && item.Line <= len(lines) && strings.TrimSpace(lines[item.Line-1]) != "" {
		subject = identify(lines, item.Line-1)
	}
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %s", item.Path, subject))
	return fmt.Sprintf("%x", sum[:16])
}

// identify gives a line's text, with as many lines above it as tell it from its twins.
// Its rank among them would not do, since a new twin above would take that over.
func identify(lines []string, at int) string {
	const mostLines = 20
	textAt := func(i int) string {
		if i < 0 {
			return "\n" // as no line is
		}
		return strings.TrimSpace(lines[i])
	}
	twins := make([]int, len(lines))
	for i := range twins {
		twins[i] = i
	}
	var identity strings.Builder
	for above := range mostLines {
		text := textAt(at - above)
		fmt.Fprintf(&identity, "%q ", text)
		twins = slices.DeleteFunc(twins, func(twin int) bool { return textAt(twin-above) != text })
		if len(twins) == 1 {
			return identity.String() + "0" // stored fingerprints were made with this ending
		}
	}
	return fmt.Sprintf("%s%d of %d", identity.String(), slices.Index(twins, at), len(twins))
}
