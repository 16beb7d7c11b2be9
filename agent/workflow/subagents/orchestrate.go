package subagents

import (
	"context"

	"nullray/agent"
	"nullray/agent/app"
	"nullray/agent/workflow/verify"
	"nullray/profiles/setting"
)

const orchestratePrompt = `You are in orchestrate mode: you coordinate, and cannot edit files or run commands yourself. Read enough to split the work into independent parts, in different files where possible. Give each part to the task tool, as subagent_type edit, with all that it needs to know and the interfaces that it must keep. The tasks of one reply are a batch: they run at once, and are then merged into the workspace. Put what depends on a batch in the next. If a task fails, give it out again in another form. The project's tests run on the whole when you stop.`

// orchestrate checks the merged whole, and hands a failure back to the coordinator.
func (c *Coordinator) orchestrate(ctx context.Context, next app.TurnFunc, prompt string) agent.Outcome {
	outcome := next(ctx, prompt)
	verifier := c.app.Verifier
	switch {
	case !verify.ChecksSubagents(c.app.Settings()):
		return outcome
	case !c.merged:
		verifier.Remind()
		return outcome
	}
	allowed := setting.VerifyMaxFails.In(c.app.Settings())
	for attempt := 1; outcome.Stopped == agent.Done && c.merged; attempt++ {
		result, err := c.verifyWhole(ctx, verifier.Resolve())
		if err != nil || ctx.Err() != nil {
			outcome = outcome.Stop(ctx, err)
			break
		}
		c.app.Notice("%s", result.Summary())
		switch {
		case result.Verdict != verify.Failed:
			c.merged = false
		case attempt >= allowed:
			outcome.Stopped, c.failure, c.merged = verify.VerifyFailed, result.Summary()+"; the merged work is kept", false
		default:
			outcome = c.app.FollowUp(ctx, next, outcome, verifier.Describe(result)+
				"\n\nThe merged work fails its check. Have the cause fixed; do not weaken the check or the tests. It runs again when you stop.")
		}
	}
	if c.merged {
		verifier.Skip(verify.Unfinished)
	}
	return outcome
}

// verifyWhole leaves the coordinator's read-only mode for the check alone, as tests must be able to write.
func (c *Coordinator) verifyWhole(ctx context.Context, check verify.Check) (verify.Result, error) {
	restore, err := c.inMode(setting.ModeEdit)
	if err != nil {
		return verify.Result{}, err
	}
	result := c.app.Verifier.Run(ctx, check)
	return result, restore()
}

// inMode sets a mode until restore, which leaves one that the user has chosen since.
func (c *Coordinator) inMode(mode string) (restore func() error, err error) {
	before := c.app.Mode().Name
	return func() error {
		if c.app.Mode().Name != mode {
			return nil
		}
		return c.app.Set(setting.Mode.Entry, before)
	}, c.app.Set(setting.Mode.Entry, mode)
}
