package verdict

import (
	"regexp"
	"strings"
	"sync"

	"nullray/agent/app"
)

var cwePattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?i)\bCWE[- ]0*([1-9]\d{0,3})\b`) })

// NamedCWE gives the weakness that a model's reason names, or "".
func NamedCWE(reason string) string {
	if found := cwePattern().FindStringSubmatch(reason); found != nil {
		return "CWE-" + found[1]
	}
	return ""
}

// CWE is the one that the reason names, or else the one that its words suggest. The last
// resort is the broadest class: a failed protection in a hunt, and a fault of coding in a review.
func CWE(item app.Finding) string {
	if named := NamedCWE(item.Reason); named != "" {
		return named
	}
	reason := strings.ToLower(item.Reason)
	for _, row := range [...][2]string{
		{"sql", "89"}, {"xss", "79"}, {"cross-site scripting", "79"}, {"csrf", "352"}, {"ssrf", "918"}, {"traversal", "22"}, {"deseriali", "502"},
		{"shell", "78"}, {"command injection", "78"}, {"eval", "95"}, {"use after free", "416"}, {"use-after-free", "416"}, {"buffer", "119"},
		{"authori", "862"}, {"authentic", "287"}, {"hard-coded", "798"}, {"hardcoded", "798"}, {"redirect", "601"}, {"race ", "362"},
		{"nil pointer", "476"}, {"null pointer", "476"}, {"injection", "74"},
	} {
		if strings.Contains(" "+reason, " "+row[0]) {
			return "CWE-" + row[1]
		}
	}
	if item.Status != "" {
		return "CWE-693"
	}
	return "CWE-710"
}
