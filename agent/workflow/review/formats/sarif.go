package formats

import (
	"cmp"
	"net/url"
	"slices"
	"strings"

	"nullray/agent/app"
	"nullray/agent/workflow/review/verdict"
	"nullray/jail/protocol"
	"nullray/sandbox/safetext"
)

// Log is a SARIF 2.1.0 document, ready for encoding/json.
type Log struct {
	Schema  string `json:"$schema"`
	Version string `json:"version"`
	Runs    []run  `json:"runs"`
}

type (
	run struct {
		Tool struct {
			Driver driver `json:"driver"`
		} `json:"tool"`
		Invocations []invocation `json:"invocations"`
		Results     []result     `json:"results"`
	}
	driver struct {
		Name    string `json:"name"`
		Version string `json:"version"`
		Rules   []rule `json:"rules"`
	}
	rule struct {
		ID            string  `json:"id"`
		Short         message `json:"shortDescription"`
		Full          message `json:"fullDescription"`
		Help          message `json:"help"`
		Configuration struct {
			Level string `json:"level"`
		} `json:"defaultConfiguration"`
		Properties struct {
			Tags             []string `json:"tags"`
			SecuritySeverity string   `json:"security-severity,omitempty"`
		} `json:"properties"`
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
		Locations    []location `json:"locations"`
		Fingerprints struct {
			Own      string `json:"nullray/v1"`
			LineHash string `json:"primaryLocationLineHash"` // the one that GitHub goes by
		} `json:"partialFingerprints"`
		BaselineState string        `json:"baselineState,omitempty"`
		Suppressions  []suppression `json:"suppressions,omitempty"`
		Properties    struct {
			Severity string        `json:"severity"`
			CWE      string        `json:"cwe"`
			Status   string        `json:"status,omitempty"`
			Evidence *app.Evidence `json:"evidence,omitempty"`
		} `json:"properties"`
	}
	suppression struct {
		Kind          string `json:"kind"`
		Justification string `json:"justification"`
	}
	location struct {
		Physical struct {
			Artifact struct {
				URI  string `json:"uri"`
				Base string `json:"uriBaseId"`
			} `json:"artifactLocation"`
			Region region `json:"region"`
		} `json:"physicalLocation"`
	}
	region struct {
		StartLine   int `json:"startLine"`
		StartColumn int `json:"startColumn"`
		EndLine     int `json:"endLine"`
		EndColumn   int `json:"endColumn"`
	}
)

// SARIF turns a report into a log.
func SARIF(report app.Report) Log {
	findings := report.Findings
	r := run{Results: []result{}}
	r.Tool.Driver = driver{Name: "nullray", Version: protocol.Version, Rules: []rule{}}
	outcome := invocation{Successful: findings.TrailerFound && report.Err == "", ExitCode: report.ExitCode}
	if !outcome.Successful {
		outcome.Notifications = append(outcome.Notifications, remark{"error", plain(cmp.Or(report.Err, "there is no verdict"))})
	}
	if len(findings.Unreached) > 0 {
		outcome.Notifications = append(outcome.Notifications, remark{"warning", plain("not reached: " + verdict.Names(findings.Unreached))})
	}
	for _, item := range placed(findings) {
		broken := ruleOf(item)
		if !slices.ContainsFunc(r.Tool.Driver.Rules, func(known rule) bool { return known.ID == broken.ID }) {
			r.Tool.Driver.Rules = append(r.Tool.Driver.Rules, broken)
		}
		r.Results = append(r.Results, resultOf(item, broken.ID))
	}
	r.Invocations = []invocation{outcome}
	return Log{Schema: "https://json.schemastore.org/sarif-2.1.0.json", Version: "2.1.0", Runs: []run{r}}
}

// ruleOf gives a rule for each weakness and severity, since GitHub takes both from the rule.
func ruleOf(item app.Finding) rule {
	number, kind, what := strings.TrimPrefix(item.CWE, "CWE-"), "review", "fault found in code review"
	isSecurity := verdict.IsSecurity(item)
	switch {
	case item.Status != "":
		kind, what = "vulnerability", "vulnerability found in a hunt"
	case isSecurity:
		kind, what = "security", "security fault"
	}
	r := rule{
		ID: kind + "/" + item.CWE + "/" + item.Severity, Short: message{item.CWE + ": " + item.Severity + " " + what},
		Full: message{"A " + what + ", graded " + item.Severity + " and classed as " + item.CWE + ". The result's message says what goes wrong."},
		Help: message{"The weakness is described at https://cwe.mitre.org/data/definitions/" + number + ".html. " +
			"To dismiss a finding, list its fingerprint and a reason in the file of nullray's --dismissals."},
	}
	r.Configuration.Level = level(item.Severity)
	r.Properties.Tags = []string{"external/cwe/cwe-" + number}
	if isSecurity { // GitHub then counts it among the security alerts
		r.Properties.Tags = append(r.Properties.Tags, "security")
		r.Properties.SecuritySeverity = map[string]string{"critical": "9.5", "major": "8.0", "minor": "5.0", "trivial": "2.0", "info": "0.1"}[item.Severity]
	}
	return r
}

func resultOf(item app.Finding, ruleID string) result {
	text := describe(item)
	if item.Evidence != nil {
		text += "\n\n" + verdict.Transcript(item.Evidence)
	}
	r := result{RuleID: ruleID, remark: remark{level(item.Severity), plain(text)}}
	r.Fingerprints.Own, r.Fingerprints.LineHash = item.Fingerprint, item.Fingerprint
	r.Properties.Severity, r.Properties.CWE, r.Properties.Status, r.Properties.Evidence = item.Severity, item.CWE, item.Status, item.Evidence
	if item.Known {
		r.BaselineState = "unchanged"
	}
	if item.Dismissed != "" {
		r.Suppressions = []suppression{{"external", safetext.Line(item.Dismissed)}}
	}
	var place location
	// A colon in the first segment would read as a scheme.
	place.Physical.Artifact.URI = strings.ReplaceAll((&url.URL{Path: item.Path}).EscapedPath(), ":", "%3A")
	place.Physical.Artifact.Base = "%SRCROOT%"
	place.Physical.Region = region{item.Line, 1, item.Line, item.Width + 1}
	r.Locations = []location{place}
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
