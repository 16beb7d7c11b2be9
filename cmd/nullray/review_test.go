package main

import (
	"testing"

	"nullray/agent/tools/access"
	"nullray/agent/workflow/review"
	"nullray/agent/workflow/review/changes"
	"nullray/jail/cell"
	"nullray/jail/wire"
	"nullray/profiles"
	"nullray/sandbox"
)

// An agent that a repository has taken over can ask for anything, so the refusals are the supervisor's.
func TestSupervisorRefusesInAHunt(t *testing.T) {
	home, workspace := t.TempDir(), t.TempDir()
	settings, err := profiles.Load([]string{"--perms", "yolo"}, []string{"HOME=" + home, "NULLRAY_HUNT=auto", "NULLRAY_TOOLCHAIN=1", "NULLRAY_SANDBOX_NET=full"})
	if err == nil {
		err = settleReview(settings)
	}
	if err != nil {
		t.Fatal(err)
	}
	l := &launch{workspace: workspace, current: settings}
	l.policies = map[cell.Kind]func(*profiles.Settings, cell.Spec) (sandbox.Policy, error){cell.Edit: l.reviewPolicy}
	mux := wire.Mux{string(access.Elevate): nil, string(access.Grant): nil, "added.later": nil, string(cell.Start): nil}
	_, _ = l.confineHunt(mux), l.serveReview(mux)

	for request, want := range map[string]bool{string(access.Elevate): false, string(access.Grant): false, "added.later": false, string(cell.Start): true} {
		if _, served := mux[request]; served != want {
			t.Errorf("%s is served: %v", request, served)
		}
	}
	for _, spec := range []cell.Spec{{Kind: cell.Edit}, {Kind: changes.FossilCell, Name: home}} {
		if _, err := l.policy(spec); err == nil {
			t.Errorf("%v was granted", spec)
		}
	}
	for _, kind := range []cell.Kind{cell.ReadOnly, review.Cell} {
		policy, err := l.policy(cell.Spec{Kind: kind})
		if err != nil || policy.KeepHome || len(policy.Hosts) > 0 {
			t.Errorf("%s: keeps a home: %v, hosts %v, %v", kind, policy.KeepHome, policy.Hosts, err)
		}
		for _, grant := range policy.Grants {
			if grant.Access == sandbox.Write || grant.Access == sandbox.Socket {
				t.Errorf("%s: %+v", kind, grant)
			}
		}
	}
	if agentWrites(settings) || profiles.Net.In(settings) != profiles.NetOff {
		t.Error("the agent can write, or the network is on")
	}
}
