package permit

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"nullray/agent"
	"nullray/profiles/setting"
)

// Policy is all that a decision depends on.
type Policy struct {
	Tree
	Perms setting.Permission
	Gate  agent.Gate
	// GateIsBounded says that the administrator has a say in the gate, so that no yes lifts it.
	GateIsBounded bool
	// ReadOnlyMode names the mode, if it is one that changes nothing.
	ReadOnlyMode string
	// ReadOnlyCommands lets that mode run commands, in its read-only cell.
	ReadOnlyCommands bool
	// NeedsConsent is set when the jail cannot keep writes inside the grants.
	NeedsConsent bool
	// RunsConfined is the user's word that commands in the jail need no prompt.
	RunsConfined bool
	Allow, Deny  []Rule
}

// Effect is what becomes of a call.
type Effect int

// The effects, strictest first.
const (
	Deny Effect = iota
	Ask
	Consult // the side model, and on any doubt the user
	Run
)

// Verdict is the decision on one call.
type Verdict struct {
	Effect Effect
	By     string // the rule or setting that decided
	Why    string // for the prompt or the denial
	Fix    string // what would let the call run unasked
	// Always holds the allow rules that would spare this prompt in future, if any can.
	Always []Rule
	// Confinable is set if Policy.RunsConfined would spare it.
	Confinable bool
}

// Reason is Why with its Fix.
func (v Verdict) Reason() string {
	if v.Fix == "" {
		return v.Why
	}
	return v.Why + "; it needs " + v.Fix
}

// request is a call as the rules see it.
type request struct {
	tool *agent.Tool
	agent.Action
	script *script // of Command
}

// Judge decides on a call.
func (p Policy) Judge(tool *agent.Tool, action agent.Action) Verdict {
	r := request{tool, action, readScript(action.Command)}
	p.files = &listing{root: p.Root}
	defer p.files.close()
	p.nameFound(r.script)
	verdict := p.judge(r)
	if p.Perms == setting.PermsSilentDeny && verdict.Effect == Ask {
		verdict.Effect = Deny
	}
	return verdict
}

func (p Policy) judge(r request) Verdict {
	if at := slices.IndexFunc(p.Deny, func(rule Rule) bool { return p.denies(rule, r) }); at >= 0 {
		rule := p.Deny[at]
		why := "the deny rule " + rule.text + " matches"
		if rule.File != "" {
			why += ", as " + rule.File + " has it"
		}
		return Verdict{Effect: Deny, By: "rule " + rule.text, Why: why}
	}
	if p.ReadOnlyMode != "" && r.tool.Gate > agent.GateRead && (!p.ReadOnlyCommands || !r.tool.FollowsMode) {
		return Verdict{Effect: Deny, By: "mode " + p.ReadOnlyMode, Why: p.ReadOnlyMode + " mode is read-only", Fix: "--mode edit"}
	}
	if need, why := p.gateNeeded(r); need > p.Gate {
		if p.GateIsBounded {
			return Verdict{Effect: Deny, By: setting.PolicyFile, Why: fmt.Sprintf("%s, which is over gate %d, and %s bounds the gate", why, p.Gate, setting.PolicyFile)}
		}
		return Verdict{Effect: Ask, By: fmt.Sprintf("gate %d", p.Gate), Fix: fmt.Sprintf("--gate %d", need),
			Why: fmt.Sprintf("%s, which is over gate %d", why, p.Gate)}
	}
	if at := slices.IndexFunc(p.Deny, func(rule Rule) bool { return p.mayDeny(rule, r) }); at >= 0 {
		return Verdict{Effect: Ask, By: "rule " + p.Deny[at].text,
			Why: fmt.Sprintf("the deny rule %s may match: %s", p.Deny[at].text, cmp.Or(r.script.hidden, "a part is known only when it runs"))}
	}
	if p.NeedsConsent && r.runsCode() && !r.tool.Brokered {
		return Verdict{Effect: Ask, By: "sandbox", Why: "this host cannot confine what a command writes (see nullray --doctor)"}
	}
	return p.dial(r)
}

// runsCode is false for a shell call that only polls or stops a task.
func (r request) runsCode() bool {
	return r.tool.Gate >= agent.GateShell && (r.Family != agent.Bash || r.Command != "")
}

func (p Policy) gateNeeded(r request) (agent.Gate, string) {
	if r.Destroys == "" && p.Gate < agent.GateDestroy {
		r.Destroys = p.destroys(r.script)
	}
	if r.Destroys != "" {
		return agent.GateDestroy, r.Destroys
	}
	return r.tool.Gate, fmt.Sprintf("%s needs gate %d", r.tool.Name, r.tool.Gate)
}

func (p Policy) dial(r request) Verdict {
	by := "perms " + string(p.Perms)
	if p.Perms == setting.PermsSurvey {
		return Verdict{Effect: Ask, By: by, Why: "survey asks before every tool"}
	}
	if used := p.allowing(r); used != nil {
		return Verdict{Effect: Run, By: "rule " + strings.Join(used, ", ")}
	}
	ask := Verdict{Effect: Ask, By: by, Why: "no allow rule covers it"}
	ask.Confinable = r.Family == agent.Bash && !r.tool.Brokered && (p.Perms == setting.PermsAsk || p.Perms == setting.PermsAdaptive)
	switch {
	case r.Family == agent.Bash && r.Command == "" && !r.tool.Brokered:
		return Verdict{Effect: Run, By: by}
	case ask.Confinable && p.RunsConfined:
		return Verdict{Effect: Run, By: "confined commands run unasked"}
	case p.Perms == setting.PermsSilentDeny:
	case r.tool.Gate == agent.GateRead, r.tool.Brokered, p.Perms == setting.PermsAllow, p.Perms == setting.PermsYolo,
		r.tool.Gate == agent.GateWrite && p.Perms != setting.PermsStandard:
		return Verdict{Effect: Run, By: by}
	case p.Perms != setting.PermsAdaptive || r.Family != agent.Bash:
	case p.isRoutine(r.script):
		return Verdict{Effect: Run, By: by + ", routine"}
	case !p.isPlainlyRisky(r.script) && p.destroys(r.script) == "":
		ask.Effect = Consult
	}
	if r.script.unclear != "" {
		ask.Why += ": " + r.script.unclear
	}
	ask.Always = p.suggest(r)
	if ask.Always != nil {
		ask.Fix = "the allow rule " + strings.Join(Texts(ask.Always), " and ")
	}
	return ask
}

// Unreadable gives the patterns that searches must skip.
func (p Policy) Unreadable() (patterns []string) {
	for _, rule := range p.Deny {
		if rule.family == agent.Read || rule.family == agent.Grep {
			patterns = append(patterns, p.patterns(rule)...)
		}
	}
	return patterns
}
