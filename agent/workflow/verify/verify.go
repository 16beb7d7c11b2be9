// Package verify checks the model's edits with the project's own tests, and sends
// it back to work with the places that failed.
package verify

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"nullray/agent"
	"nullray/agent/app"
	"nullray/agent/context/artifact"
	"nullray/agent/internal/markdown"
	"nullray/profiles/setting"
)

// VerifyFailed ends a turn whose check has failed as often as is allowed.
const VerifyFailed agent.Stopped = "verify_failed"

// Verifier is an App's check.
type Verifier struct {
	app       *app.App
	artifacts *artifact.Store
	parent    *Verifier // of a subagent
	planned   atomic.Pointer[markdown.Doc]
	typedAs   string // "/verify", once that has changed the setting

	// unverified is when the edits that await a check began, in nanoseconds; 0 if none do.
	unverified   int64
	instructions string  // AGENTS.md, as it was then
	last         *Result // what is known of the workspace
	recorded     int64   // when that became known, by fileClock
	begun        bool    // a turn has run with verify on
	inherited    bool    // the conversation had edits before that, of which nothing is known
}

// New takes the store for long logs, and in a subagent the parent's Verifier.
func New(a *app.App, artifacts *artifact.Store, parent *Verifier) *Verifier {
	return &Verifier{app: a, artifacts: artifacts, parent: parent}
}

// Command is /verify.
func (v *Verifier) Command() app.Command {
	return app.Command{Name: "verify", Usage: "[on | off | now | COMMAND]", Help: "check edits with the project's tests",
		Complete: app.Choices("on", "off", "now"), Run: v.command}
}

// UsePlan makes the commands of an approved plan's Verify section, which may be nil, the check.
func (v *Verifier) UsePlan(section markdown.Doc) { v.planned.Store(&section) }

// Written gives the check that a plan's Verify section holds.
func (v *Verifier) Written(section markdown.Doc) Check {
	check := CheckIn(section, v.findPrograms)
	check.Source = "the plan"
	return check
}

// findPrograms leaves the cell alone until there is a word to look up.
func (v *Verifier) findPrograms(words []string) []string { return ProgramsIn(v.app.Cell())(words) }

func (v *Verifier) plannedCheck() Check {
	for owner := v; owner != nil; owner = owner.parent {
		if section := owner.planned.Load(); section != nil && *section != nil {
			return v.Written(*section)
		}
	}
	return Check{}
}

// Resolve gives the check, whether verify is on or not. Its Command is empty if there is none.
func (v *Verifier) Resolve() Check {
	if command := setting.Verify.In(v.app.Settings()).Command; command != "" {
		return Check{Command: command, Source: cmp.Or(v.typedAs, setting.Verify.Name)}
	}
	planned := v.plannedCheck()
	if planned.Command != "" {
		return planned
	}
	check := Detect(v.app.Root, v.app.Workspace, v.findPrograms)
	check.Skipped = append(planned.Skipped, check.Skipped...)
	if v.unverified != 0 && v.instructions != v.readInstructions() {
		if earlier := checkInInstructions(markdown.Parse(v.instructions), v.findPrograms); earlier.Command != check.Command {
			check.Dropped = earlier.Command
		}
	}
	return check
}

func (v *Verifier) readInstructions() string {
	_, text := project{v.app.Root, v.app.Workspace}.instructions()
	return text
}

// AroundTurn checks the work, and sends the model back while that fails.
func (v *Verifier) AroundTurn(ctx context.Context, prompt string, next app.TurnFunc) agent.Outcome {
	if !setting.Verify.In(v.app.Settings()).On || v.app.Mode().ReadOnly {
		return next(ctx, prompt)
	}
	if !v.begun {
		v.begun, v.inherited = true, v.historyHasEdits()
	}
	carriedOver := v.unverified != 0
	if !carriedOver {
		v.unverified, v.instructions = nextFileClock(), v.readInstructions()
	}
	outcome := next(ctx, prompt)
	mayHaveChanged := carriedOver || outcome.Steps > 1 || outcome.Stopped != agent.Done
	due := v.inherited || mayHaveChanged && changedSince(v.app.Root.FS(), v.unverified)
	switch {
	case outcome.Stopped != agent.Done && due:
		v.Skip(Unfinished)
	case outcome.Stopped == agent.Done && (due || v.plannedCheck().Command != ""):
		outcome = v.repair(ctx, next, outcome)
	default:
		v.Remind()
	}
	if outcome.Stopped == agent.Done || outcome.Stopped == VerifyFailed {
		v.unverified, v.inherited = 0, false
	}
	return outcome
}

// Confirm checks once more if files have changed since a check that passed in this turn, as a Stop hook may change them.
func (v *Verifier) Confirm(ctx context.Context, prompt string, next app.TurnFunc) agent.Outcome {
	earlier := v.last
	outcome := next(ctx, prompt)
	hasPassed := v.last != earlier && v.last.Verdict == Passed
	if outcome.Stopped != agent.Done || !hasPassed || v.app.Mode().ReadOnly || !changedSince(v.app.Root.FS(), v.recorded) {
		return outcome
	}
	result := v.Run(ctx, v.last.Check)
	v.app.Notice("after the Stop hooks: %s", result.Summary())
	if result.Verdict == Failed {
		outcome.Stopped = VerifyFailed
	}
	return outcome
}

// Unfinished is the reason to skip the check of a turn that was stopped.
const Unfinished = "the turn ended before its check"

// historyHasEdits holds for a resumed conversation that may have changed files.
func (v *Verifier) historyHasEdits() bool {
	for _, message := range v.app.History.Messages() {
		for _, want := range message.ToolCalls {
			if call, err := agent.Resolve(want, v.app.FindTool); err == nil && call.Tool.Gate > agent.GateRead {
				return true
			}
		}
	}
	return false
}

// repair checks the work and hands failures to the model, a bounded number of times.
func (v *Verifier) repair(ctx context.Context, next app.TurnFunc, outcome agent.Outcome) agent.Outcome {
	allowed := setting.VerifyMaxFails.In(v.app.Settings())
	for attempt := 1; outcome.Stopped == agent.Done; attempt++ {
		result := v.Run(ctx, v.Resolve())
		if ctx.Err() != nil {
			v.Skip(Unfinished)
			return outcome.Stop(ctx, nil)
		}
		if result.Verdict != Failed {
			v.app.Notice("%s", result.Summary())
			break
		}
		lines := []string{fmt.Sprintf("%s, attempt %d of %d", result.Summary(), attempt, allowed)}
		for _, finding := range result.Findings[:min(5, len(result.Findings))] {
			lines = append(lines, "  "+finding.String())
		}
		v.app.Notice("%s", strings.Join(lines, "\n"))
		// A model that needs the user would only say so again.
		if attempt >= allowed || outcome.Blocked() {
			outcome.Stopped = VerifyFailed
			break
		}
		outcome = v.app.FollowUp(ctx, next, outcome, v.Describe(result)+
			"\n\nFix the cause; do not weaken the check or the tests. It runs again when you stop.")
		if outcome.Stopped != agent.Done {
			v.Skip(Unfinished)
		}
	}
	return outcome
}

// fileClock is the time as the kernel stamps files with it, which lags the true time.
func fileClock() int64 {
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_REALTIME_COARSE, &now)
	return now.Nano()
}

// nextFileClock waits, for a few milliseconds, until fileClock is later than every change so far.
// Otherwise what the run's own start has touched, such as the folder of --out, would count as the model's work.
func nextFileClock() int64 {
	const longest = 20 // a tick is at most 10 ms, but the clock may be set back
	now := time.Now().UnixNano()
	for waited := 0; fileClock() <= now && waited < longest; waited++ {
		time.Sleep(time.Millisecond)
	}
	return fileClock()
}

// changedSince spares the tests after a turn that only looked. A folder's own time shows
// a removal, and no command can set a change time back.
func changedSince(tree fs.FS, since int64) (changed bool) {
	_ = fs.WalkDir(tree, ".", func(_ string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() && isOneOf(entry.Name(), ".git .nullray node_modules __pycache__ .venv") {
			return fs.SkipDir
		}
		if info, err := entry.Info(); err == nil {
			if stat, ok := info.Sys().(*syscall.Stat_t); !ok || stat.Ctim.Nano() >= since {
				changed = true
				return fs.SkipAll
			}
		}
		return nil
	})
	return changed
}

func (v *Verifier) command(ctx context.Context, args string) error {
	if strings.EqualFold(args, "now") {
		result := v.Run(ctx, v.Resolve())
		v.app.UI.Print(v.Describe(result))
		if result.Verdict != Passed && v.app.Headless {
			return errors.New(result.Summary())
		}
		return ctx.Err()
	}
	// Turning it on again keeps the user's command.
	if wanted, _ := setting.Verify.Parse(args); args != "" && (wanted != setting.Verification{On: true} || !setting.Verify.In(v.app.Settings()).On) {
		if err := v.app.Set(setting.Verify.Entry, args); err != nil {
			return err
		}
		v.typedAs = "/verify"
	}
	state, check := "verify is off", v.Resolve()
	if setting.Verify.In(v.app.Settings()).On {
		state = "verify is on"
	}
	if check.Command == "" {
		v.app.UI.Print(state + ", with no way to test this project; name one with /verify COMMAND" + check.Omissions())
	} else {
		v.app.UI.Print(fmt.Sprintf("%s: %s (from %s)%s", state, check.Command, check.Source, check.Omissions()))
	}
	return nil
}

// ChecksSubagents reports whether orchestrate and peak check their work. They do unless the user has turned verify off.
func ChecksSubagents(s *setting.Settings) bool {
	return !s.Has(setting.Verify.Entry) || setting.Verify.In(s).On
}
