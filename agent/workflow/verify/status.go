package verify

import (
	"cmp"
	"slices"

	"nullray/agent/app"
	"nullray/profiles/setting"
)

// Amend puts the last check in a print run's report.
func (v *Verifier) Amend(report *app.Report) {
	settings, last := v.app.Settings(), v.last
	if last == nil && (!setting.Verify.In(settings).On || v.app.Mode().ReadOnly) && !setting.VerifyRequired.In(settings) {
		return
	}
	if last == nil {
		last = &Result{Check: v.Resolve(), Verdict: NotRun, Why: "no check was due, since no file changed"}
	}
	status := [...]string{Failed: "failed", NotRun: "not_verified", Passed: "passed"}[last.Verdict]
	report.Verify = &app.ReportVerify{Status: status, Command: last.Command, Why: last.Why, Skipped: last.Skipped}
	if last.Dropped != "" {
		report.Verify.Skipped = append(slices.Clip(last.Skipped), last.Dropped)
	}
	if report.Stopped == VerifyFailed {
		report.Err = last.Summary() + "; the edits are kept"
	}
	if setting.VerifyRequired.In(settings) && last.Verdict != Passed {
		const incomplete = 1
		report.OK, report.ExitCode, report.Err = false, max(report.ExitCode, incomplete), cmp.Or(report.Err, last.Summary())
	}
}

// Record notes the latest word on the workspace, for the report and for later turns.
func (v *Verifier) Record(result Result) { v.last, v.recorded = &result, fileClock() }

// Skip says why edits stay without a check.
func (v *Verifier) Skip(why string) {
	v.Record(Result{Check: v.Resolve(), Verdict: NotRun, Why: why})
	remedy := ""
	if why == Unfinished && !v.app.Headless {
		remedy = "; /continue runs it"
	}
	v.app.Notice("%s%s", v.last.Summary(), remedy)
}

// Remind ends a turn that ran no check, and is silent unless the last one failed or was kept from running.
func (v *Verifier) Remind() {
	if v.last == nil || v.last.Verdict == Passed || v.last.Command == "" {
		return
	}
	why := v.last.Why
	if v.last.Verdict == Failed {
		why = "the last check failed"
	}
	v.app.Notice("still not verified: %s; /verify now runs %s", why, v.last.Command)
}
