package review

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"nullray/agent/app"
	"nullray/agent/workflow/review/changes"
	"nullray/agent/workflow/review/verdict"
	"nullray/profiles/setting"
	"nullray/profiles/userfile"
	"nullray/sandbox"
)

// dismissalsFile is where a project lists findings that it accepts, for reviews.
const dismissalsFile = ".nullray-dismissals"

// triage is what a team has said of findings already, by fingerprint.
type triage struct {
	baseline  map[string]string // the severity
	dismissed map[string]string // the reason
}

// loadTriage comes before any request, so that a bad file costs nothing. change is nil outside a review.
func (j *job) loadTriage(ctx context.Context, change *changes.Change) (err error) {
	baseline, err := j.asItWas(ctx, j.parent.Files[setting.Baseline.Key()], change)
	if err == nil && baseline != "" {
		j.triage.baseline, err = parseBaseline(baseline)
	}
	if err != nil {
		return fmt.Errorf("--baseline %s: %w", setting.Baseline.In(j.settings), err)
	}
	name, file := setting.Dismissals.In(j.settings), j.parent.Files[setting.Dismissals.Key()]
	dismissals, err := j.asItWas(ctx, file, change)
	if file == nil && change != nil {
		name, dismissals = dismissalsFile, change.Old(ctx, dismissalsFile)
	}
	if err == nil {
		j.triage.dismissed, err = parseDismissals(name, dismissals)
	}
	return err
}

// asItWas reads a flag's file. If the change under review touches that, it gives the text before the change.
func (j *job) asItWas(ctx context.Context, file *os.File, change *changes.Change) (string, error) {
	if file == nil {
		return "", nil
	}
	given, err := file.Stat()
	if err != nil {
		return "", err
	}
	for _, path := range change.Tracked() {
		if changed, err := j.Root.Stat(path); err == nil && os.SameFile(given, changed) {
			j.parent.Notice("review: %s is part of the change, so its earlier version counts", j.show(path))
			return change.Old(ctx, path), nil
		}
	}
	const largest = 64 << 20
	text, err := io.ReadAll(io.NewSectionReader(file, 0, largest))
	if !given.Mode().IsRegular() {
		text, err = io.ReadAll(io.LimitReader(file, largest))
	}
	return string(text), err
}

// parseBaseline reads an earlier run's JSON, SARIF or code-quality report.
func parseBaseline(text string) (map[string]string, error) {
	report := gjson.Parse(strings.TrimPrefix(text, "\ufeff"))
	for _, form := range []struct{ list, fingerprint, severity string }{
		{"findings.items", "fingerprint", "severity"},
		{"runs.0.results", "partialFingerprints.nullray/v1", "properties.severity"},
		{"@this", "fingerprint", "severity"},
	} {
		if found := report.Get(form.list); found.IsArray() && gjson.Valid(report.Raw) {
			severities := map[string]string{}
			for _, each := range found.Array() {
				severities[each.Get(form.fingerprint).String()] = each.Get(form.severity).String()
			}
			return severities, nil
		}
	}
	return nil, errors.New("this is no report of nullray's; make one with --output-format json --out FILE")
}

// parseDismissals reads lines of a fingerprint and a reason.
func parseDismissals(name, text string) (map[string]string, error) {
	text, err := userfile.DecodeText(name, strings.NewReader(text))
	reasons := map[string]string{}
	for i, line := range strings.Split(text, "\n") {
		words := strings.Fields(line)
		switch {
		case len(words) == 0 || words[0][0] == '#':
		case len(words) == 1 || !strings.Contains(words[0], ":"):
			return nil, fmt.Errorf("%s: line %d: give a finding's fingerprint, and then the reason to dismiss it", name, i+1)
		default:
			reasons[strings.ToLower(words[0])] = strings.Join(words[1:], " ")
		}
	}
	return reasons, err
}

// inBaseline fails for a finding that is graver than the one known, or a remark on a line would excuse any flaw there.
func (t triage) inBaseline(item app.Finding) bool {
	was, known := t.baseline[item.Fingerprint]
	if was == "info" { // GitLab's report has this for trivial too
		was = "trivial"
	}
	return known && slices.Index(verdict.Severities[:], item.Severity) >= slices.Index(verdict.Severities[:], was)
}

// annotate notes on each finding what is known of it.
func (j *job) annotate(findings *app.Findings) {
	t := j.triage
	findings.Prefix = sandbox.Prefix(j.Top, j.Path)
	for i := range findings.Items {
		item := &findings.Items[i]
		item.Known, item.Dismissed = t.inBaseline(*item), t.dismissed[item.Fingerprint]
		item.CWE = cmp.Or(item.CWE, verdict.CWE(*item))
	}
}

// failing counts the findings that fail the gate. One that was counted and not listed may be of any severity.
func failing(findings app.Findings, settings *setting.Settings) int {
	severities := verdict.Severities[:]
	lowest := slices.Index(severities, cmp.Or(setting.FailOn.In(settings), "info"))
	count := findings.Count - len(findings.Items)
	for _, item := range findings.Items {
		if !item.Known && item.Dismissed == "" && slices.Index(severities, item.Severity) <= lowest {
			count++
		}
	}
	return count
}
