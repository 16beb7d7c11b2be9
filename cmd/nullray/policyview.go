package main

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"nullray/agent/tools/access"
	"nullray/jail"
	"nullray/jail/audit"
	"nullray/jail/egress"
	"nullray/profiles"
	"nullray/sandbox"
	"nullray/sandbox/safetext"
)

func policyLine(access, what, origin string) string {
	return safetext.Line(fmt.Sprintf("%-7s %s (%s)", access, what, origin))
}

// describePolicy has a line for each grant, with its origin.
func describePolicy(policy sandbox.Policy, hosts []profiles.HostGrant) (lines []string) {
	for _, access := range [...]sandbox.Access{sandbox.Write, sandbox.Socket, sandbox.Read, sandbox.Device} {
		for _, grant := range policy.Grants {
			if grant.Access == access {
				lines = append(lines, policyLine(string(access), grant.Path, grant.Origin))
			}
		}
	}
	for _, denial := range policy.Denials {
		if denial.Private {
			lines = append(lines, policyLine("shut", denial.Path, "inside a grant"))
		}
	}
	for _, path := range policy.SecretsAllow {
		lines = append(lines, policyLine("secret", path, profiles.SecretsAllow.Name))
	}
	for _, host := range hosts {
		lines = append(lines, policyLine("connect", host.String(), host.Origin))
	}
	return lines
}

func (d *doorkeeper) summary(net profiles.NetMode) string {
	return fmt.Sprintf("sandbox %s (%s), network %s, elevation %s", d.plan.Level, d.jail.Method(), net, profiles.Elevate.In(d.settings()))
}

func (d *doorkeeper) recordPolicy(c *jail.Cell, gate *egress.Gate) {
	event := audit.Event{
		Kind: audit.Policy, Subject: strings.TrimSpace(fmt.Sprintf("%s cell %s", c.Spec.Kind, c.Spec.Name)) + ": " + d.summary(gate.Net),
		Grants: describePolicy(c.Policy, gate.Standing()),
	}
	if len(d.plan.Gaps) > 0 {
		event.Detail = "not kept: " + sandbox.Describe(d.plan.Gaps)
	}
	d.log.Record(event)
}

func (d *doorkeeper) showSandbox(_ context.Context, args string) (access.Shown, error) {
	lines, err := d.policyLines(d.settings())
	if err != nil {
		return access.Shown{}, err
	}
	if args != "all" {
		lines = foldBuiltIn(lines)
	}
	remembered, err := d.project.Grants()
	lines = append(lines, describePolicy(sandbox.Policy{}, append(remembered, d.answeredHosts()...))...)
	d.state.Lock()
	for _, port := range slices.Sorted(maps.Keys(d.published)) {
		lines = append(lines, policyLine("publish", fmt.Sprintf("port %d as localhost:%d", port, d.published[port]), "/grant"))
	}
	d.state.Unlock()
	lines = append(lines, describePlan(d.promises(d.settings()))...)
	text := d.summary(d.gate.Net) + "\n  " + strings.Join(lines, "\n  ") + "\nIn a read-only mode, nothing is writable and no socket is open."
	return access.Shown{Text: text}, err
}

// foldBuiltIn counts the many read-only grants that every run has, so that the others stand out.
func foldBuiltIn(lines []string) []string {
	origins := []string{"system", "toolchains", "docs", "PATH", "cache"}
	before := len(lines)
	lines = slices.DeleteFunc(lines, func(line string) bool {
		return !strings.HasPrefix(line, string(sandbox.Write)) &&
			slices.ContainsFunc(origins, func(origin string) bool { return strings.HasSuffix(line, "("+origin+")") })
	})
	return append(lines, policyLine("read", fmt.Sprintf("%d more, listed by /sandbox all", before-len(lines)), strings.Join(origins, ", ")))
}
