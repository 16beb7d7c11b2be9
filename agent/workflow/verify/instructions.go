package verify

import (
	"slices"
	"strings"

	"nullray/agent/internal/markdown"
)

// checkInInstructions takes all that an AGENTS.md has under "Verify" and on its "Verify:" lines,
// and failing that the first command in it that runs tests.
func checkInInstructions(doc markdown.Doc, find FindPrograms) Check {
	section, _ := doc.Under("verify", "verification")
	named := candidatesIn(section)
	start, end := doc.Section("verify", "verification")
	var first string
	for i, line := range doc {
		text, _, _ := line.Item()
		candidates := candidatesOn(text)
		label, rest := line.Title()
		isFurther := isOneOf(label, "verify verification") && (i < start || i >= end)
		if isFurther && line.Level > 0 {
			named = append(named, leftOutUnder(doc[i:])...)
		}
		if !line.Code && rest != "" && len(label) < 40 {
			if isFurther && !line.Comment {
				named = append(named, candidatesOn("Verify: "+rest)...)
			} else if !forbids(text) {
				candidates = append(candidates, candidatesOn(rest)...)
			}
		}
		at := slices.IndexFunc(candidates, func(c candidate) bool { return c.runs == always && runsTests(c.text) })
		if first == "" && at >= 0 {
			first = chain([]string{candidates[at].text})
		}
	}
	check := checkOf(named, find)
	if check.Command == "" {
		check.Command = first
	}
	return check
}

// leftOutUnder names the commands of a further Verify section, with which doc begins. It may be for a release or a deployment.
func leftOutUnder(doc markdown.Doc) []candidate {
	candidates := candidatesIn(doc[1:doc.End(0)].Shown())
	for i := range candidates {
		candidates[i].runs = never
	}
	return candidates
}

// runsTests is false for a watcher, which never ends, and for an example with a blank to fill in.
func runsTests(command string) bool {
	words := strings.FieldsFunc(command, func(r rune) bool { return r < 'a' || r > 'z' })
	has := func(list string) bool {
		return slices.ContainsFunc(words, func(word string) bool { return isOneOf(word, list) })
	}
	isTest := has("test pytest unittest nextest ctest jest vitest rspec phpunit tox") || strings.HasPrefix(command, "make check")
	return isTest && startsWithRunner(command) && !has("watch install add") && !strings.Contains(command, "<") && !strings.Contains(command, "path/to")
}
