// Package verdict reads a reviewer's reply, and merges and shows findings.
package verdict

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"nullray/agent/app"
)

// Severities lists them, gravest first.
var Severities = [...]string{"critical", "major", "minor", "trivial", "info"}

// Nowhere is the Why of a review's finding whose path names nothing.
const Nowhere = "no file in the tree or the diff has this path"

// Verdict is what one reply, or many together, came to.
type Verdict struct {
	Summary string
	Items   []app.Finding
	// Count is never below len(Items), so a trailer cannot talk a finding away.
	Count int
	// Given is set when the reply ended in its FINDINGS line.
	Given bool
	// Proof is the run that an oracle cites, from 1.
	Proof int
}

var patterns = sync.OnceValue(func() (p struct{ item, place, label *regexp.Regexp }) {
	p.item = regexp.MustCompile("(?i)^(?:[-*+] |\\d+[.)] |\\|)?[ *`]*([a-z][a-z0-9-]*)[ *`]*\\|(.*)$")
	p.place = regexp.MustCompile("^[ `]*(.*?):L?(\\d{1,9})(?:[-–:,] ?L?\\d+)*[ `]*\\|(.*)$")
	p.label = regexp.MustCompile("(?i)^[#* `]*(summary|findings|proof)[* ]*:[* ]*(.*?)[*` ]*$")
	return p
})

// Parse reads a reply. Only its last line can be the trailer, and nothing in a code
// block counts, so what it quotes from the code gives no verdict.
func Parse(reply string) (v Verdict) {
	quoted, inSummary := false, false
	var ungraded []app.Finding
	for _, line := range unfenced(reply) {
		line, v.Given = strings.TrimSpace(line), false
		if strings.HasPrefix(line, "```") || strings.HasPrefix(line, "~~~") {
			quoted, inSummary = !quoted, false
			continue
		}
		if item, ok := parseItem(line); ok && item.Severity != "" {
			v.Items, inSummary = append(v.Items, item), false
		} else if ok && item.Line > 0 {
			item.Severity = Severities[0] // it may be of any
			ungraded, inSummary = append(ungraded, item), false
		} else if label := patterns().label.FindStringSubmatch(line); label != nil && !quoted {
			inSummary = v.readLabel(strings.ToLower(label[1]), label[2])
		} else if inSummary {
			v.Summary = strings.TrimSpace(v.Summary + " " + line)
			inSummary = line != "" || v.Summary == ""
		}
	}
	// A line with an unknown severity is a finding only if the trailer counts it.
	if v.Count > len(v.Items) {
		v.Items = append(v.Items, ungraded...)
	}
	if !v.Given {
		v.Count = 0
	} else if v.Count == 0 {
		v.Items = slices.DeleteFunc(v.Items, func(item app.Finding) bool { return item.Severity == "info" })
	}
	v.Count = max(v.Count, len(v.Items))
	return v
}

// unfenced gives the lines, without a code block that holds the whole reply.
func unfenced(reply string) []string {
	lines := strings.Split(strings.TrimSpace(reply), "\n")
	if last := len(lines) - 1; last > 1 && strings.HasPrefix(lines[0], "```") && lines[last] == "```" &&
		strings.Count(reply, "```") == 2 && strings.Contains(reply, "SUMMARY") {
		return lines[1:last]
	}
	return lines
}

func (v *Verdict) readLabel(label, value string) (inSummary bool) {
	number, err := strconv.ParseUint(strings.TrimSuffix(strings.TrimPrefix(value, "run "), "."), 10, 24)
	switch label {
	case "summary":
		v.Summary = value
	case "proof":
		v.Proof = int(number)
	default:
		v.Count, v.Given = int(number), err == nil
	}
	return label == "summary"
}

func parseItem(line string) (app.Finding, bool) {
	item := patterns().item.FindStringSubmatch(line)
	if item == nil {
		return app.Finding{}, false
	}
	finding := app.Finding{Severity: severityOf(strings.ToLower(item[1]))}
	if place := patterns().place.FindStringSubmatch(item[2]); place != nil {
		finding.Path, finding.Reason = place[1], place[3]
		finding.Line, _ = strconv.Atoi(place[2])
	} else {
		finding.Path, finding.Reason, _ = strings.Cut(item[2], "|")
	}
	finding.Path, finding.Reason = strings.Trim(finding.Path, " `"), strings.Trim(finding.Reason, " |")
	return finding, finding.Reason != ""
}

// severityOf also takes the scales that models slip into. It gives "" for any other word.
func severityOf(word string) string {
	switch word {
	case "critical", "blocker", "blocking", "fatal", "severe":
		return "critical"
	case "major", "high", "important", "serious":
		return "major"
	case "minor", "medium", "moderate", "warning":
		return "minor"
	case "trivial", "low", "nit", "nitpick", "suggestion":
		return "trivial"
	case "info", "informational", "note":
		return "info"
	}
	return ""
}

// Merge joins verdicts, gravest finding first. It is given only if each of them was.
func Merge(verdicts ...Verdict) Verdict {
	all := Verdict{Given: true}
	for _, v := range verdicts {
		all.Items, all.Given = append(all.Items, v.Items...), all.Given && v.Given
		all.Count += v.Count - len(v.Items)
	}
	rank := func(f app.Finding) int { return slices.Index(Severities[:], f.Severity) }
	slices.SortStableFunc(all.Items, func(a, b app.Finding) int {
		return cmp.Or(rank(a)-rank(b), cmp.Compare(a.Path, b.Path), a.Line-b.Line, cmp.Compare(a.Reason, b.Reason))
	})
	type sameness struct {
		path, reason string
		line         int
	}
	seen := map[sameness]bool{}
	all.Items = slices.DeleteFunc(all.Items, func(f app.Finding) (again bool) {
		key := sameness{f.Path, strings.ToLower(f.Reason), f.Line}
		again, seen[key] = seen[key], true
		return again
	})
	all.Count += len(all.Items)
	return all
}
