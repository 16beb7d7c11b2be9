// Package sarif gives a review's or a hunt's report as a SARIF 2.1.0 log.
package sarif

import (
	"cmp"
	"fmt"
	"net/url"
	"path/filepath"
	"strings"

	"nullray/agent/app"
	"nullray/agent/workflow/review/verdict"
	"nullray/sandbox/safetext"
)

// Log is the document, ready for encoding/json.
type Log struct {
	Version string `json:"version"`
	Runs    []run  `json:"runs"`
}

type (
	run struct {
		Tool struct {
			Driver driver `json:"driver"`
		} `json:"tool"`
		Invocations []invocation `json:"invocations"`
		// An empty list would say that all is well, and close the alerts of earlier runs.
		Results []result `json:"results,omitzero"`
	}
	driver struct {
		Name  string `json:"name"`
		Rules []rule `json:"rules"`
	}
	rule struct {
		ID          string  `json:"id"`
		Description message `json:"shortDescription"`
	}
	invocation struct {
		Successful    bool     `json:"executionSuccessful"`
		ExitCode      int      `json:"exitCode"`
		Notifications []remark `json:"toolExecutionNotifications,omitempty"`
	}
	remark struct {
		Level   string  `json:"level"`
		Message message `json:"message"`
	}
	message struct {
		Text string `json:"text"`
	}
	result struct {
		RuleID string `json:"ruleId"`
		remark
		Locations    []location `json:"locations,omitempty"`
		Fingerprints struct {
			Own string `json:"nullray/v1"`
		} `json:"partialFingerprints"`
		Properties struct {
			Severity string        `json:"severity"`
			Status   string        `json:"status,omitempty"`
			Evidence *app.Evidence `json:"evidence,omitempty"`
		} `json:"properties"`
	}
	location struct {
		Physical struct {
			Artifact struct {
				URI  string `json:"uri"`
				Base string `json:"uriBaseId"`
			} `json:"artifactLocation"`
			Region struct {
				StartLine int `json:"startLine"`
			} `json:"region,omitzero"`
		} `json:"physicalLocation"`
	}
)

// The rules are few and fixed: a finding keeps its identity when a model grades it otherwise.
const (
	reviewRule = "review"
	huntRule   = "vulnerability"
)

// From turns a report into a log.
func From(report app.Report) Log {
	findings := report.Findings
	var r run
	r.Tool.Driver = driver{Name: "nullray", Rules: []rule{
		{reviewRule, message{"A fault found in code review"}}, {huntRule, message{"A vulnerability found in a hunt"}},
	}}
	outcome := invocation{Successful: findings.TrailerFound && report.Err == "", ExitCode: report.ExitCode}
	if outcome.Successful {
		r.Results = []result{}
	} else {
		outcome.Notifications = append(outcome.Notifications, remark{"error", plain(cmp.Or(report.Err, "there is no verdict"))})
	}
	if len(findings.Unreached) > 0 {
		outcome.Notifications = append(outcome.Notifications, remark{"warning", plain("not reached: " + verdict.Names(findings.Unreached))})
	}
	for _, item := range findings.Items {
		r.Results = append(r.Results, resultOf(item))
	}
	if unplaced := findings.Count - len(findings.Items); unplaced > 0 {
		reason := fmt.Sprintf("the reviewer counted %d more than it listed: %s", unplaced, findings.Summary)
		r.Results = append(r.Results, resultOf(app.Finding{Severity: "minor", Reason: reason, Fingerprint: "unlisted"}))
	}
	r.Invocations = []invocation{outcome}
	return Log{Version: "2.1.0", Runs: []run{r}}
}

func resultOf(item app.Finding) result {
	r := result{RuleID: reviewRule, remark: remark{level(item.Severity), plain(item.Reason)}}
	r.Fingerprints.Own = item.Fingerprint
	r.Properties.Severity, r.Properties.Status, r.Properties.Evidence = item.Severity, item.Status, item.Evidence
	if item.Status != "" {
		text := item.Reason + " (" + item.Status + ")"
		if item.Evidence != nil {
			text += "\n\n" + verdict.Transcript(item.Evidence)
		}
		r.RuleID, r.Message = huntRule, plain(text)
	}
	if filepath.IsLocal(item.Path) {
		var place location
		// A colon in the first segment would read as a scheme.
		place.Physical.Artifact.URI = strings.ReplaceAll((&url.URL{Path: item.Path}).EscapedPath(), ":", "%3A")
		place.Physical.Artifact.Base = "%SRCROOT%"
		place.Physical.Region.StartLine = item.Line
		r.Locations = []location{place}
	}
	return r
}

func level(severity string) string {
	switch severity {
	case "critical", "major":
		return "error"
	case "minor":
		return "warning"
	}
	return "note"
}

// plain keeps text from being read as SARIF's links and placeholders.
func plain(text string) message {
	return message{strings.NewReplacer(`\`, `\\`, "[", `\[`, "]", `\]`, "{", "{{", "}", "}}").Replace(safetext.Escape(text))}
}
