package jail

import (
	"context"
	"fmt"
	"sync"

	"nullray/jail/cell"
	"nullray/sandbox"
	"nullray/sandbox/confine"
)

// Plan finds out by trying what this host allows. It refuses what the level refuses,
// and warns of what the level warns of. The process that it tries becomes the first cell.
func (s *Supervisor) Plan(ctx context.Context, first cell.Spec) (sandbox.Plan, error) {
	reach := s.Reach() // while a probe that has begun goes on
	plan, err := s.Survey(ctx, first)
	if err != nil {
		return plan, err
	}
	return s.admit(plan.Under(reach))
}

func (s *Supervisor) admit(plan sandbox.Plan) (sandbox.Plan, error) {
	switch {
	case s.Level == sandbox.Strict && len(plan.Unsafe()) > 0:
		return plan, &Refusal{s.cannotKeep(plan.Unsafe())}
	case s.Level == sandbox.Off:
		s.Notice("the sandbox is off: nothing is confined")
	case s.Level == sandbox.Warn && len(plan.Gaps) > 0:
		s.Notice(s.cannotKeep(plan.Gaps) + "; see nullray --doctor")
	}
	return plan, nil
}

func (s *Supervisor) cannotKeep(gaps []sandbox.Gap) string {
	if len(s.plan.Gaps) == 0 {
		return "this run cannot keep " + sandbox.Describe(gaps)
	}
	return "this host cannot keep " + sandbox.Describe(gaps)
}

// Judge is the plan of this host under other grants. Plan or Survey must have run.
func (s *Supervisor) Judge(reach sandbox.Reach) sandbox.Plan {
	s.Method() // settles a lazy plan
	return s.plan.Under(reach)
}

// PlanLazily is Plan for a run that may need no cell. Where the mediator would keep every
// promise, no verdict depends on namespaces, so they are tried only for the first cell.
func (s *Supervisor) PlanLazily(ctx context.Context, first cell.Spec) (sandbox.Plan, error) {
	if !s.Namespaces || s.Level == sandbox.Off {
		return s.Plan(ctx, first)
	}
	host := confine.ProbeHost()
	host.NoNamespaces, host.NoListener = "they have not been tried", confine.ProbeListener()
	fallback := sandbox.MakePlan(s.Level, host, sandbox.Needs{})
	if fallback.Method != sandbox.Mediator || len(fallback.Gaps) > 0 {
		return s.Plan(ctx, first)
	}
	s.settle = sync.OnceFunc(func() {
		if s.Probe(); s.probed(context.Background()) != nil {
			s.plan = fallback
		}
		s.traceMethod()
	})
	return s.admit(sandbox.Plan{Level: s.Level, Method: sandbox.Undecided, Host: host}.Under(s.Reach()))
}

// Method is how cells are built.
func (s *Supervisor) Method() sandbox.Method {
	if s.settle != nil {
		s.settle()
	}
	return s.plan.Method
}

// Probe begins what Plan will wait for, so that the caller can do other work meanwhile.
func (s *Supervisor) Probe() {
	if s.probed != nil {
		return
	}
	host := confine.ProbeHost()
	if !s.Namespaces {
		host.NoNamespaces = "NULLRAY_SANDBOX_NAMESPACES is off"
	}
	s.plan, s.probed = sandbox.MakePlan(s.Level, host, sandbox.Needs{}), func(context.Context) error { return nil }
	if s.plan.Method == sandbox.Namespaces {
		s.probed = s.tryNamespaces()
	}
}

// Survey is Plan without its verdict.
func (s *Supervisor) Survey(ctx context.Context, first cell.Spec) (sandbox.Plan, error) {
	s.Probe()
	host := s.plan.Host
	if s.Level != sandbox.Off {
		host.NoListener = confine.ProbeListener()
	}
	if err := s.probed(ctx); err != nil {
		host.NoNamespaces = err.Error()
	}
	s.plan = sandbox.MakePlan(s.Level, host, sandbox.Needs{})
	if s.plan.Method == sandbox.Static || s.plan.Method == sandbox.Namespaces && host.NoListener != "" {
		// What is missed without a listener depends on what the workspace holds.
		c, socket, err := s.StartCell(ctx, first)
		if err != nil {
			return s.plan, err
		}
		_ = socket.Close()
		c.Close()
		s.plan = sandbox.MakePlan(s.Level, host, c.needs)
	}
	s.traceMethod()
	return s.plan, nil
}

func (s *Supervisor) traceMethod() {
	s.trace(fmt.Sprintf("method %s, Landlock %d", s.plan.Method, s.plan.Host.LandlockABI))
}

// Refusal is a strict sandbox declining to start.
type Refusal struct{ why string }

func (r *Refusal) Error() string {
	return "the sandbox is strict, and " + r.why + "; see nullray --doctor, or set NULLRAY_SANDBOX=warn"
}
