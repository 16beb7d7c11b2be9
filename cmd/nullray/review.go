package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"nullray/agent/workflow/review"
	"nullray/agent/workflow/review/changes"
	"nullray/jail/cell"
	"nullray/jail/trust"
	"nullray/jail/wire"
	"nullray/profiles"
	"nullray/sandbox"
	"nullray/sandbox/safefile"
)

// settleReview comes before anything is built from the settings. A hunt takes back
// what the user grants to projects of their own.
func settleReview(settings *profiles.Settings) error {
	if err := profiles.SettleReview(settings); err != nil || !profiles.Hunting(settings) {
		return err
	}
	for _, grant := range []*profiles.Entry{profiles.Hosts.Entry, profiles.Ops.Entry, profiles.ExtraRO.Entry, profiles.ExtraRW.Entry,
		profiles.SecretsAllow.Entry, profiles.SandboxEnv.Entry} {
		if settings.Has(grant) {
			notice(grant.Name + " grants nothing in a hunt")
			delete(settings.Values, grant.Key())
		}
	}
	settings.Offer(profiles.Net.Key(), string(profiles.NetOff), profiles.Flag)
	settings.Offer(profiles.Elevate.Key(), string(profiles.ElevateDeny), profiles.Flag)
	return nil
}

func (l *launch) serveReview(wire.Mux) error {
	l.policies[review.Cell], l.policies[changes.FossilCell] = l.reviewPolicy, l.fossilPolicy
	return nil
}

// confineHunt strikes out every cell and request that it does not name, whoever added them.
func (l *launch) confineHunt(mux wire.Mux) error {
	clear(l.policies)
	l.policies[cell.ReadOnly] = l.reviewPolicy
	for request := range mux {
		if !allowedInHunt(request) {
			delete(mux, request)
		}
	}
	trust.ServeNone(mux)
	return nil
}

func allowedInHunt(request string) bool {
	return strings.HasPrefix(request, "terminal.") ||
		slices.Contains([]string{"cell.start", "cell.postmortem", "gateway.describe", "gateway.forward", "gateway.setup", "audit.report"}, request)
}

// reviewPolicy keeps no home or cache, so nothing that a command writes outlasts the cell.
func (l *launch) reviewPolicy(settings *profiles.Settings, _ cell.Spec) (sandbox.Policy, error) {
	policy, err := profiles.CellPolicy(settings, profiles.CellOptions{Workspace: l.workspace, Bare: true})
	policy.Hosts = nil
	return policy, err
}

func (l *launch) fossilPolicy(settings *profiles.Settings, spec cell.Spec) (sandbox.Policy, error) {
	path, links, err := sandbox.Resolve(spec.Name)
	if err == nil && !sandbox.Within(path, l.workspace) {
		err = checkFossilRepository(path, l.workspace)
	}
	if err != nil {
		return sandbox.Policy{}, fmt.Errorf("the Fossil repository %s: %w", spec.Name, err)
	}
	policy, err := l.reviewPolicy(settings, spec)
	policy.Grants = append(policy.Grants, sandbox.Grant{Path: path, Access: sandbox.Read, Origin: "fossil"})
	policy.Links = append(policy.Links, links...)
	return policy, err
}

// checkFossilRepository accepts only a repository that lists this checkout in return,
// since the checkout, which names it, may come from a stranger.
func checkFossilRepository(path, workspace string) error {
	const applicationIDAt, applicationID, step = 68, "\x0f\x05\x51\x11", 1 << 20
	file, err := safefile.Open(path)
	if err != nil {
		return errors.Unwrap(err)
	}
	defer file.Close()
	entry := []byte("ckout:" + workspace + "/")
	window := make([]byte, step+len(entry))
	if n, _ := file.ReadAt(window[:len(applicationID)], applicationIDAt); string(window[:n]) != applicationID {
		return errors.New("it is not one")
	}
	for at := int64(0); err == nil; at += step {
		var n int
		if n, err = file.ReadAt(window, at); bytes.Contains(window[:n], entry) {
			return nil
		}
	}
	if errors.Is(err, io.EOF) {
		return errors.New("it does not list this checkout; if it is yours, run fossil status here once")
	}
	return err
}
