// Package formats gives a review's or a hunt's report in the forms that CI systems read.
package formats

import (
	"cmp"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"nullray/agent/app"
	"nullray/agent/workflow/review/verdict"
	"nullray/sandbox/safetext"
)

// placed gives the findings, each with a line and a path from the repository's top, since CI systems
// take none without. One that has no place gets the first file's, and says so.
func placed(findings app.Findings) []app.Finding {
	items := slices.Clone(findings.Items)
	if unlisted := findings.Count - len(items); unlisted > 0 {
		reason := fmt.Sprintf("the reviewer counted %d more than it listed: %s", unlisted, findings.Summary)
		items = append(items, app.Finding{Severity: "minor", Reason: reason, Fingerprint: "unlisted"})
	}
	for i := range items {
		item := &items[i]
		if isLocal := filepath.IsLocal(item.Path) && item.Path != "."; !isLocal || item.Why == verdict.Nowhere {
			if isLocal {
				item.Reason += " (at " + item.Path + ", but " + verdict.Nowhere + ")"
			} else {
				item.Reason += " (at no place in the repository)"
			}
			item.Path, item.Line, item.Width = slices.Concat(findings.Covered, findings.Unreached, []string{"README.md"})[0], 1, 0
		}
		item.Path, item.Line, item.CWE = path.Join(findings.Prefix, item.Path), max(item.Line, 1), cmp.Or(item.CWE, verdict.CWE(*item))
	}
	return items
}

func describe(item app.Finding) string {
	if item.Status == "" {
		return item.Reason
	}
	return item.Reason + " (" + item.Status + ")"
}

// Annotations are GitHub's workflow commands, one a line. A finding that the team knows already is only a notice, and says why.
func Annotations(report app.Report) string {
	// The runner takes "##[" anywhere in a line for a command too.
	data := strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A", "##[", "## [").Replace
	property := func(text string) string {
		return strings.NewReplacer(":", "%3A", ",", "%2C").Replace(data(safetext.Line(text)))
	}
	var lines strings.Builder
	for _, item := range placed(report.Findings) {
		command, text := level(item.Severity), describe(item)
		switch {
		case item.Dismissed != "":
			text += "\ndismissed: " + item.Dismissed
		case item.Known:
			text += "\nin the baseline"
		}
		if command == "note" || item.Known || item.Dismissed != "" {
			command = "notice"
		}
		fmt.Fprintf(&lines, "::%s file=%s,line=%d,title=%s::%s\n", command, property(item.Path), item.Line,
			property("nullray "+item.Severity+" "+item.CWE), data(safetext.Escape(text+"\nfingerprint "+item.Fingerprint)))
	}
	if report.Err != "" {
		fmt.Fprintf(&lines, "::error title=nullray::%s\n", data(safetext.Escape(report.Err)))
	}
	return lines.String()
}

// Issue is an entry of GitLab's code-quality report.
type Issue struct {
	Description string `json:"description"`
	Check       string `json:"check_name"`
	Fingerprint string `json:"fingerprint"`
	Severity    string `json:"severity"`
	Location    struct {
		Path  string `json:"path"`
		Lines struct {
			Begin int `json:"begin"`
		} `json:"lines"`
	} `json:"location"`
}

// CodeQuality leaves out what has been dismissed.
func CodeQuality(report app.Report) []Issue {
	issues := []Issue{}
	for _, item := range placed(report.Findings) {
		issue := Issue{Description: safetext.Line(describe(item)), Check: item.CWE, Fingerprint: item.Fingerprint, Severity: item.Severity}
		if item.Severity == "trivial" {
			issue.Severity = "info"
		}
		issue.Location.Path, issue.Location.Lines.Begin = item.Path, item.Line
		if item.Dismissed == "" {
			issues = append(issues, issue)
		}
	}
	return issues
}
