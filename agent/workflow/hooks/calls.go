package hooks

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"nullray/agent"
	"nullray/agent/internal/phrase"
	"nullray/agent/permit"
	"nullray/jail/audit"
)

type resultPayload struct {
	Args   json.RawMessage `json:"args"`
	Result string          `json:"result"`
	Failed bool            `json:"failed"`
}

type permissionPayload struct {
	Args   json.RawMessage `json:"args"`
	Reason string          `json:"reason"`
}

// AroundCall lies outside the permissions, so they judge a rewritten call as they would the model's.
func (h *Hooks) AroundCall(ctx context.Context, call agent.Call, next agent.Runner) agent.Result {
	said := fire(ctx, h, preToolUse, call.Tool.Name, call.Args)
	rewritten := said.rewrite != nil
	if rewritten {
		call.Args = said.rewrite
	}
	if !said.blocked && len(h.of(preCommit)) > 0 && commits(call) {
		said = fire(ctx, h, preCommit, call.Tool.Name, call.Args)
	}
	if said.blocked {
		return h.refuse(ctx, call, said.reason)
	}
	result := next(ctx, call)
	if _, denied := h.denied.LoadAndDelete(call.ID); denied {
		announce(ctx, h, permissionDenied, call.Tool.Name, permissionPayload{call.Args, result.Text})
	} else if ctx.Err() == nil {
		said = fire(ctx, h, postToolUse, call.Tool.Name, resultPayload{call.Args, result.Text, result.Failed})
		result.Text = phrase.WithNote(result.Text, said.reason)
	}
	if rewritten {
		result.Text = phrase.WithNote(result.Text, "a hook changed the arguments to "+fmt.Sprintf("%.1000s", call.Args))
	}
	return result
}

func (h *Hooks) refuse(ctx context.Context, call agent.Call, reason string) agent.Result {
	if ctx.Err() != nil {
		return agent.Failure("the call did not run")
	}
	h.app.Refused(call.Tool.Name, call.Subject(), reason)
	h.app.Audit.Record(audit.Event{Kind: audit.Tool, Outcome: audit.Denied, Subject: strings.TrimSpace(call.Tool.Name + " " + call.Subject()), By: "hook", Detail: reason})
	return agent.Failure("denied: %s", reason)
}

// commits reports whether a call makes a commit, by the tool or as a deny rule would see it in a shell line.
func commits(call agent.Call) bool {
	if call.Tool.Name == "vcs_commit" {
		return true
	}
	action, _ := call.Action()
	rule, _ := permit.ParseRule("Bash(git commit:*)", true)
	return permit.Policy{Gate: agent.GateDestroy, Deny: []permit.Rule{rule}}.Judge(call.Tool, action).Effect == permit.Deny
}

// Settle lets hooks answer in the user's place. Their yes counts only where an
// allow rule's would: never over the gate, or against a deny rule.
func (h *Hooks) Settle(ctx context.Context, call agent.Call, verdict permit.Verdict) permit.Verdict {
	const by = "hook " + string(permissionRequest)
	switch said := fire(ctx, h, permissionRequest, call.Tool.Name, permissionPayload{call.Args, verdict.Why}); {
	case said.blocked:
		return permit.Verdict{Effect: permit.Deny, By: by, Why: said.reason}
	case said.allowed && strings.HasPrefix(verdict.By, "perms "):
		return permit.Verdict{Effect: permit.Run, By: by}
	case !h.app.Headless:
		h.notify("waiting for your answer about " + call.Tool.Name)
	}
	return verdict
}
