package verdict

import (
	"fmt"
	"strings"

	"nullray/agent/app"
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
		if item.Evidence != nil {
			text.WriteString(Transcript(item.Evidence))
		}
	}
	if len(findings.Unreached) > 0 {
		fmt.Fprintf(&text, "\nNOT REACHED: %s\n", Names(findings.Unreached))
	}
	if findings.TrailerFound {
		fmt.Fprintf(&text, "\nFINDINGS: %d\n", findings.Count)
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
	names := safetext.Line(strings.Join(paths[:min(len(paths), shown)], ", "))
	if len(paths) > shown {
		names += fmt.Sprintf(" and %d more", len(paths)-shown)
	}
	return names
}
