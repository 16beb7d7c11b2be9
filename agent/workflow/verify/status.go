package verify

import "nullray/agent/app"

// Amend puts the last check in a print run's report.
func (v *Verifier) Amend(report *app.Report) {
	if v.last == nil {
		return
	}
	status := [...]string{Failed: "failed", NotRun: "not_verified", Passed: "passed"}[v.last.Verdict]
	report.Verify = &app.ReportVerify{Status: status, Command: v.last.Command, Why: v.last.Why}
	if report.Stopped == VerifyFailed {
		report.Err = v.last.Summary() + "; the edits are kept"
	}
}

// Record notes the latest word on the workspace, for the report and for later turns.
func (v *Verifier) Record(result Result) { v.last = &result }

// Skip says why edits stay without a check.
func (v *Verifier) Skip(why string) {
	v.Record(Result{Check: v.Resolve(), Verdict: NotRun, Why: why})
	v.app.Notice("%s", v.last.Summary())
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
