package verdict

import (
	"regexp"
	"slices"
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

// securityCWEs are the weaknesses that an attacker uses. A reviewer names a CWE for every fault, also for a dropped error.
const securityCWEs = `
	22 23 36 59 73 74 77 78 79 80 88 89 90 91 93 94 95 98 113 116 117 434 444 470 502 601 611 643 776 917 918 943 1236 1321 1333 1336
	119 120 121 122 124 125 134 415 416 787 788
	250 266 269 276 284 285 287 288 290 294 306 307 346 352 367 377 384 521 613 620 639 640 732 862 863 915 942 1021
	200 201 208 209 256 259 312 319 359 497 522 532 538 552 598 614 798 1004
	295 297 311 321 326 327 328 329 330 338 345 347 759 760 916
	426 427 451 489 494 506 693 829 912`

// IsSecurity holds for all that a hunt or an inspection finds, and for a review's finding that names such a weakness.
// A guess from its words is too loose: a slow SQL query is no injection.
func IsSecurity(item app.Finding) bool {
	isGuess := NamedCWE(item.Reason) == "" && item.CWE == CWE(item)
	return item.Status != "" || !isGuess && slices.Contains(strings.Fields(securityCWEs), strings.TrimPrefix(item.CWE, "CWE-"))
}
