package verdict

import (
	"cmp"
	"fmt"
	"strings"

	"nullray/agent/app"
	"nullray/agent/internal/phrase"
	"nullray/sandbox/safetext"
)

// Text writes findings in the form of a reviewer's reply. All that comes from a
// repository is escaped or indented, so no line of it can pose as the trailer.
func Text(findings app.Findings) string {
	var text strings.Builder
	fmt.Fprintf(&text, "SUMMARY: %s\n", safetext.Line(findings.Summary))
	if len(findings.Items) > 0 {
		text.WriteString("\n")
	}
	for _, item := range findings.Items {
		text.WriteString(Line(item) + "\n")
		text.WriteString(details(item))
	}
	if findings.Estimate != nil {
		text.WriteString(ranking(findings.Estimate.Ranking))
	}
	if findings.Patch != "" {
		text.WriteString("\nPATCH:\n    " + strings.ReplaceAll(safetext.Escape(strings.TrimSuffix(findings.Patch, "\n")), "\n", "\n    ") + "\n")
	}
	for _, part := range findings.Failed {
		fmt.Fprintf(&text, "\nFAILED: %s: %s\n", Names(part.Paths), safetext.Line(part.Why))
	}
	if len(findings.Unreached) > 0 {
		fmt.Fprintf(&text, "\nNOT REACHED: %s\n", Names(findings.Unreached))
	}
	if findings.TrailerFound {
		fmt.Fprintf(&text, "\nFINDINGS: %d\n", findings.Count)
	}
	return text.String()
}

// details are the indented lines under a finding.
func details(item app.Finding) string {
	var text strings.Builder
	if item.Evidence != nil {
		text.WriteString(Transcript(item.Evidence))
	}
	for _, note := range [][2]string{{cmp.Or(item.Status, "note"), item.Why}, {"fix", item.Fix}, {"dismissed", item.Dismissed}} {
		if note[1] != "" {
			text.WriteString("    " + note[0] + ": " + safetext.Line(note[1]) + "\n")
		}
	}
	if item.Known {
		text.WriteString("    in the baseline\n")
	}
	return text.String()
}

func ranking(files []app.Ranked) string {
	var text strings.Builder
	text.WriteString("\n score    bytes  file\n")
	for _, file := range files {
		fmt.Fprintf(&text, "%6d %8d  %s", file.Score, file.Size, safetext.Line(file.Path))
		if file.Judged {
			text.WriteString(" (judged already)")
		}
		text.WriteString("\n")
	}
	return text.String()
}

// Line is one finding.
func Line(item app.Finding) string {
	place, reason := item.Path, item.Reason
	if item.Line > 0 {
		place += fmt.Sprint(":", item.Line)
	}
	if item.Status != "" {
		reason = "[" + item.Status + "] " + reason
	}
	return safetext.Line(item.Severity + "|" + place + "|" + reason)
}

// Transcript shows a reproduction, indented.
func Transcript(evidence *app.Evidence) string {
	var text strings.Builder
	write := func(first, rest, block string) {
		fmt.Fprintf(&text, "%s%s\n", first, strings.ReplaceAll(safetext.Escape(strings.TrimRight(block, "\n")), "\n", "\n"+rest))
	}
	for _, command := range evidence.Setup {
		write("    $ ", "    > ", command)
	}
	write("    $ ", "    > ", evidence.Command)
	write("    : ", "    : ", evidence.Output)
	return text.String()
}

// Names lists the first of many files on one line.
func Names(paths []string) string {
	const shown = 12
	return safetext.Line(phrase.List(paths, shown))
}
