package main

import (
	"fmt"
	"os"

	"nullray/agent/workflow/plan"
	"nullray/jail/wire"
	"nullray/profiles"
	"nullray/sandbox"
)

// servePlans opens the files of --plan-in and --plan-out for the agent.
func (l *launch) servePlans(wire.Mux) error {
	for setting, flags := range map[*profiles.Setting[string]]int{&profiles.PlanIn: os.O_RDONLY, &profiles.PlanOut: os.O_WRONLY | os.O_CREATE} {
		path := setting.In(l.settings())
		if path == "" {
			continue
		}
		if path == "-" {
			return fmt.Errorf("--%s needs a file, since stdin holds the prompt and stdout the reply", setting.Flag)
		}
		if err := l.handOver(setting.Entry, path, flags); err != nil {
			return err
		}
	}
	return nil
}

// grantPlans lets an agent that may write nothing else in the workspace save its plan.
func (l *launch) grantPlans() error {
	settings := l.settings()
	if agentWrites(settings) || profiles.ModeIn(settings) != profiles.ModePlan || settings.Has(profiles.PlanOut.Entry) {
		return nil
	}
	dir, err := plan.MakeDir(l.workspace)
	if err != nil {
		return fmt.Errorf("no plan can be saved: %w, or name a file with --plan-out", err)
	}
	l.start.Policy.Grants = append(l.start.Policy.Grants, sandbox.Grant{Path: dir, Access: sandbox.Write, Origin: "plans"})
	return nil
}
