package review

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"nullray/agent/app"
	"nullray/agent/internal/phrase"
	"nullray/agent/workflow/review/changes"
	"nullray/agent/workflow/review/source"
	"nullray/agent/workflow/review/verdict"
	"nullray/profiles/setting"
	"nullray/profiles/userfile"
	"nullray/sandbox"
	"nullray/sandbox/guard"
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
	baseline, isEarlier, err := j.asItWas(ctx, j.parent.Files[setting.Baseline.Key()], change)
	// A baseline that the change adds has no earlier version. Any other empty one is what a failed run has left.
	if err == nil && j.parent.Files[setting.Baseline.Key()] != nil && (baseline != "" || !isEarlier) {
		j.triage.baseline, err = parseBaseline(baseline)
	}
	if err != nil {
		return fmt.Errorf("--baseline %s: %w", setting.Baseline.In(j.settings), err)
	}
	name, file := setting.Dismissals.In(j.settings), j.parent.Files[setting.Dismissals.Key()]
	dismissals, _, err := j.asItWas(ctx, file, change)
	if file == nil && change != nil {
		name, dismissals = dismissalsFile, change.Old(ctx, dismissalsFile)
	}
	if err == nil {
		j.triage.dismissed, err = parseDismissals(name, dismissals)
	}
	if err == nil && file == nil {
		j.noteUnusedDismissals(ctx, change != nil)
	}
	return err
}

// noteUnusedDismissals tells of entries in the workspace's file that do not count.
func (j *job) noteUnusedDismissals(ctx context.Context, isReview bool) {
	now, _ := source.Load.Call(ctx, j.Cell, dismissalsFile)
	entries, err := parseDismissals(dismissalsFile, string(now.Text))
	maps.DeleteFunc(entries, func(fingerprint, _ string) bool { return j.triage.dismissed[fingerprint] != "" })
	switch {
	case err == nil && len(entries) == 0:
	case !isReview:
		j.parent.Notice("%s counts only in a review of a diff; if you trust it, add --dismissals %[1]s", dismissalsFile)
	case err != nil:
		j.parent.Notice("review: the version from before the change counts, and not the present %v", err)
	default:
		j.parent.Notice("review: ignoring %s in %s: one counts only if it was committed before the change", phrase.Count(len(entries), "dismissal"), dismissalsFile)
	}
}

// asItWas reads a flag's file. If the change under review touches that, it gives the text before the change.
func (j *job) asItWas(ctx context.Context, file *os.File, change *changes.Change) (_ string, isEarlier bool, _ error) {
	if file == nil {
		return "", false, nil
	}
	given, err := file.Stat()
	if err != nil {
		return "", false, err
	}
	for _, path := range change.Tracked() {
		if changed, err := j.Root.Stat(path); err == nil && os.SameFile(given, changed) {
			j.parent.Notice("review: %s is part of the change, so its earlier version counts", j.show(path))
			return change.Old(ctx, path), true, nil
		}
	}
	// The diff ends at the workspace, but the change does not.
	if earlier, tracked, err := j.earlierOutside(ctx, file, change); tracked || err != nil {
		return earlier, true, err
	}
	const largest = 64 << 20
	text, err := io.ReadAll(io.NewSectionReader(file, 0, largest))
	if !given.Mode().IsRegular() {
		text, err = io.ReadAll(io.LimitReader(file, largest))
	}
	return string(text), false, err
}

// earlierOutside gives the text before the change of a file that the repository tracks outside the workspace.
func (j *job) earlierOutside(ctx context.Context, file *os.File, change *changes.Change) (_ string, tracked bool, _ error) {
	if change == nil || j.Top == "" {
		return "", false, nil
	}
	// The flag's text may be relative, or lead through a link.
	path, err := os.Readlink(guard.FDPath(int(file.Fd())))
	if err != nil || !sandbox.Within(path, j.Top) || sandbox.Within(path, j.Path) {
		return "", false, err
	}
	path = strings.TrimPrefix(path, j.Top+"/")
	earlier, tracked, err := change.OldAtTop(ctx, path)
	if tracked {
		j.parent.Notice("review: %s is in the repository, so its version from before the change counts", j.show(path))
	}
	return earlier, tracked, err
}

// parseBaseline reads an earlier run's JSON, SARIF or code-quality report.
func parseBaseline(text string) (map[string]string, error) {
	report := gjson.Parse(strings.TrimPrefix(text, "\ufeff"))
	for _, form := range []struct {
		list, fingerprint, severity string
		failed                      bool
	}{
		{"findings.items", "fingerprint", "severity", !report.Get("findings.trailer_found").Bool() || report.Get("err").String() != ""},
		{"runs.0.results", "partialFingerprints.nullray/v1", "properties.severity", !report.Get("runs.0.invocations.0.executionSuccessful").Bool()},
		{"@this", "fingerprint", "severity", false}, // GitLab's has no place to say so
	} {
		if found := report.Get(form.list); found.IsArray() && gjson.Valid(report.Raw) {
			if form.failed {
				return nil, errors.New("the run that wrote this failed or gave no verdict; make it again")
			}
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
		item.Known, item.Dismissed = t.inBaseline(*item), cmp.Or(t.dismissed[item.Fingerprint], item.Dismissed)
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
