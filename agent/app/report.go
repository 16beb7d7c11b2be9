package app

import (
	"encoding/json"

	"nullray/agent"
	"nullray/agent/model"
)

// Report is the result of a print run, as --output-format json gives it.
type Report struct {
	// OK is set when the run was complete: it finished, and was denied nothing.
	OK       bool          `json:"ok"`
	Mode     string        `json:"mode"`
	Text     string        `json:"text"`
	PlanPath string        `json:"plan_path"`
	Stopped  agent.Stopped `json:"stopped"`
	Err      string        `json:"err"`
	ExitCode int           `json:"exit_code"`
	Findings Findings      `json:"findings"`
	Usage    ReportUsage   `json:"usage"`
	Denied   []Denial      `json:"denied"`
	Sandbox  ReportSandbox `json:"sandbox"`
	Verify   *ReportVerify `json:"verify,omitempty"`
	// Structured is the result that fits --output-schema.
	Structured json.RawMessage `json:"structured_output,omitempty"`
}

// ReportVerify is how the last check went. A run in which none was due has none.
type ReportVerify struct {
	Status  string `json:"status"` // passed, failed or not_verified
	Command string `json:"command"`
	Why     string `json:"why,omitempty"`
}

// Findings are a review's.
type Findings struct {
	Count        int       `json:"count"`
	TrailerFound bool      `json:"trailer_found"`
	Items        []Finding `json:"items"`
	Summary      string    `json:"summary,omitempty"`
	// Covered are the files that were judged whole, and Unreached the others in scope.
	Covered   []string `json:"covered,omitempty"`
	Unreached []string `json:"unreached,omitempty"`
}

// Finding is one fault that a review found.
type Finding struct {
	Severity string `json:"severity"`
	Path     string `json:"path"`
	Line     int    `json:"line"`
	Reason   string `json:"reason"`
	CWE      string `json:"cwe,omitempty"` // such as "CWE-522"
	// Fingerprint stays the same from run to run while the line's text does.
	Fingerprint string `json:"fingerprint,omitempty"`
	// Status is set in a hunt: confirmed, with Evidence, or unconfirmed.
	Status   string    `json:"status,omitempty"`
	Evidence *Evidence `json:"evidence,omitempty"`
}

// Evidence is a command that was really run.
type Evidence struct {
	Setup      []string `json:"setup,omitempty"` // the commands before it, in the same copy
	Command    string   `json:"command"`
	Output     string   `json:"output"`
	ExitStatus int      `json:"exit_status"`
}

// ReportUsage has a cost only when the provider gave one.
type ReportUsage struct {
	model.Usage
	Total int      `json:"total_tokens"`
	Cost  *float64 `json:"cost_usd,omitempty"`
}

// ReportSandbox says what confined the run.
type ReportSandbox struct {
	Mode   string   `json:"mode"`
	Method string   `json:"method"`
	Unkept []string `json:"unkept"` // the promises that this host does not keep
	// GivenAway are those that the user's own grants and settings give away.
	GivenAway []string `json:"given_away"`
}
