package app

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"nullray/agent"
	"nullray/agent/permit"
	"nullray/jail/audit"
	"nullray/profiles/setting"
	"nullray/sandbox"
)

const (
	answerOnce    = "y"
	answerAlways  = "a"
	answerEdit    = "e"
	answerRun     = "r"
	answerProject = "p"
	answerNo      = "n"
	answerRule    = "rule"
)

// askUser puts a call to the user, and keeps what their answer says of later ones.
func (a *App) askUser(ctx context.Context, call agent.Call, action agent.Action, verdict permit.Verdict) permit.Verdict {
	answer, err := a.Ask(ctx, a.approvalQuestion(ctx, call, action, verdict))
	if err != nil {
		return permit.Verdict{Effect: permit.Deny, By: verdict.By, Why: "the user gave no answer"}
	}
	switch answer.Name {
	case answerOnce:
	case answerAlways:
		err = a.saveAllowed(verdict.Always)
	case answerEdit:
		rules := a.editRules(ctx, call, action, verdict.Always)
		if rules == nil {
			return a.askUser(ctx, call, action, verdict)
		}
		err = a.saveAllowed(rules)
	case answerRun:
		a.RunConfined(true)
	case answerProject:
		a.RunConfined(true)
		err = a.SaveRules(func(saved *permit.Rules) { saved.Confined = true })
	default:
		return permit.Verdict{Effect: permit.Deny, By: audit.ByUser, Why: strings.TrimSuffix("the user said no: "+answer.Text, ": ")}
	}
	if err != nil {
		a.Notice("allowed, but your answer was not saved: %v", err)
	}
	return permit.Verdict{Effect: permit.Run, By: audit.ByUser}
}

func (a *App) saveAllowed(rules []permit.Rule) error {
	return a.SaveRules(func(saved *permit.Rules) { saved.Allow = append(saved.Allow, rules...) })
}

func (a *App) approvalQuestion(ctx context.Context, call agent.Call, action agent.Action, verdict permit.Verdict) Question {
	question := Question{Title: fmt.Sprintf("Allow %s? (%s)", call.Tool.Name, verdict.Why), Detail: action.Command}
	if action.Family == agent.Edit {
		question.Detail = strings.Join(action.Paths, "\n")
	}
	if action.Preview != nil {
		question.Diff = action.Preview(ctx)
	}
	if action.Command == "" && question.Diff == "" {
		question.Detail = string(call.Args)
	}
	if action.Describe != nil {
		question.Detail = cmp.Or(action.Describe(ctx), question.Detail)
	}
	offer := func(label string, names ...string) {
		question.Choices = append(question.Choices, Choice{Names: names, Label: label, TakesText: names[0] == answerNo})
	}
	offer("yes, once", answerOnce, "yes", "once", "/allow")
	if len(verdict.Always) > 0 {
		offer("always in this project: "+strings.Join(permit.Texts(verdict.Always), ", "), answerAlways, "always")
		if action.Family == agent.Bash {
			offer("edit that rule first", answerEdit, "edit")
		}
	}
	if verdict.Confinable && a.mayRunConfined() {
		offer("run confined commands without asking, for this run", answerRun, "run")
		offer("run confined commands without asking, in this project", answerProject, "project")
	}
	offer("no (add a reason for the model)", answerNo, "no", "/deny")
	return question
}

// editRules has the user rewrite each proposed rule. It gives nil if they think better of it, or make a slip.
func (a *App) editRules(ctx context.Context, call agent.Call, action agent.Action, proposed []permit.Rule) []permit.Rule {
	scopes := make([]string, len(proposed))
	for i, rule := range proposed {
		answer, err := a.Ask(ctx, Question{
			Title: "Which commands may always run in this project?", Detail: rule.Scope(), Draft: rule.Scope(), Otherwise: answerRule,
			Choices: []Choice{{Names: []string{answerRule}, Label: "always (a command, or its first words and :*)"}, {Names: []string{answerNo}, Label: "go back"}},
		})
		if err != nil || answer.Text == "" {
			return nil
		}
		scopes[i] = answer.Text
	}
	rules, err := a.Policy().EditedRules(call.Tool, action, scopes)
	if err != nil {
		a.Notice("nothing was saved: %v", err)
	}
	return rules
}

// mayRunConfined holds where the jail does, and the administrator would let the user choose perms allow.
func (a *App) mayRunConfined() bool {
	return a.Sandbox.Jail() == sandbox.JailOn && a.Settings().Bounds.Permit(setting.Perms.Entry, string(setting.PermsAllow)) == nil
}

// RunConfined gives or takes back, for this run, the user's word that commands need no prompt.
func (a *App) RunConfined(unasked bool) { a.approvals.runsConfined.Store(unasked) }

// RunsConfined reports whether that word is in force. The project's yields to --perms and /perms.
func (a *App) RunsConfined() bool {
	perms := a.Top().Settings().Values[setting.Perms.Key()]
	given := a.approvals.runsConfined.Load() || a.Rules().Saved.Confined && perms.Source != setting.Flag
	return given && a.mayRunConfined() && slices.Contains([]setting.Permission{setting.PermsAsk, setting.PermsAdaptive}, a.Perms())
}
