package main

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"nullray/agent/tools/access"
	"nullray/jail/audit"
	"nullray/profiles"
	"nullray/sandbox"
)

// The agent relays these commands, and may have made them up. So each change is
// shown and confirmed on the supervisor's own terminal.

var errUnchanged = errors.New("nothing was changed")

func (d *doorkeeper) confirm(ctx context.Context, text string, options ...option) (answer string, err error) {
	if !d.interactive {
		return "", errors.New("the policy changes only on the user's word, and there is no terminal to ask on; use the settings instead")
	}
	err = d.converse(ctx, func(ctx context.Context, user *dialog) error {
		user.Tell(text)
		answer, err = user.choose(ctx, "Go ahead?", options...)
		return err
	})
	if err != nil || answer == answerNo {
		return "", errUnchanged
	}
	return answer, nil
}

func (d *doorkeeper) grant(ctx context.Context, args string) (access.Shown, error) {
	d.widening.Lock()
	defer d.widening.Unlock()
	verb, rest, _ := strings.Cut(args, " ")
	switch verb, rest = strings.ToLower(verb), strings.TrimSpace(rest); {
	case verb == "ro" && rest != "":
		return d.addPath(ctx, profiles.ExtraRO, rest)
	case verb == "rw" && rest != "":
		return d.addPath(ctx, profiles.ExtraRW, rest)
	case verb == "publish":
		return d.publishPort(ctx, rest)
	case verb == "forget" && rest != "":
		return d.forgetHost(rest)
	case rest == "" && !slices.Contains([]string{"", "ro", "rw", "forget"}, verb) && !strings.ContainsAny(verb[:1], "/~."):
		return d.grantHost(ctx, args)
	}
	return access.Shown{}, errors.New("usage: /grant " + access.GrantUsage)
}

func (d *doorkeeper) grantHost(ctx context.Context, text string) (access.Shown, error) {
	host, err := profiles.ParseHost(text)
	if err != nil {
		return access.Shown{}, err
	}
	if err := profiles.CheckOnline(d.settings()); err != nil {
		return access.Shown{}, fmt.Errorf("%w; start nullray without that", err)
	}
	answer, err := d.confirm(ctx, "Commands will be able to connect to "+host.String()+", and to send it all that they can read.\n"+
		"That gives away "+nameIDs([]string{"S7"})+" for this host.",
		option{answerYes, "for this run"}, option{answerAlways, "always in this project"})
	if err != nil {
		return access.Shown{}, err
	}
	shown := access.Shown{Text: "Commands can reach " + host.String() + "."}
	if answer == answerAlways {
		err = d.remember(host)
	} else {
		shown.Setting, shown.Value = profiles.Hosts.Key(), d.extended(profiles.Hosts.Entry, host.String())
		err = d.apply(profiles.Hosts.Entry, shown.Value, []string{"+ connect " + host.String()})
	}
	for _, c := range d.openCells() {
		d.openPorts(c)
	}
	return shown, err
}

func (d *doorkeeper) forgetHost(text string) (access.Shown, error) {
	host, err := profiles.ParseHost(text)
	if err != nil {
		return access.Shown{}, err
	}
	var kept []string
	for _, other := range profiles.Hosts.In(d.settings()) {
		if other != host && !host.Covers(other) {
			kept = append(kept, other.String())
		}
	}
	before := len(d.standingHosts())
	shown := access.Shown{Text: "Forgot " + host.String() + ".", Setting: profiles.Hosts.Key(), Value: strings.Join(kept, ",")}
	if err := errors.Join(d.project.Set(host, false), d.set(profiles.Hosts.Entry, shown.Value), d.loadHosts()); err != nil {
		return access.Shown{}, err
	}
	left := d.stillGranted(host)
	answered, answeredReadOnly := d.gate.Forget(host), d.readGate.Forget(host)
	if !answered && !answeredReadOnly && len(d.standingHosts()) == before {
		if left != "" {
			return access.Shown{}, fmt.Errorf("nothing was forgotten: commands can reach %s", left)
		}
		return access.Shown{}, fmt.Errorf("%s is not a host that you granted; /sandbox lists them", host)
	}
	d.log.Record(audit.Event{Kind: audit.Grant, Outcome: audit.Revoked, Subject: host.String(), By: audit.ByUser})
	// A port that a cell was given stays open for as long as the cell does.
	if shown.Retired = host.Name == profiles.Localhost; shown.Retired {
		d.jail.Retire()
		shown.Text += " Background commands were ended."
	}
	if left != "" {
		shown.Text += " Commands can still reach " + left + "."
	}
	return shown, nil
}

// stillGranted names the grants that open a host, or a part of it, with their origins.
func (d *doorkeeper) stillGranted(host profiles.Host) string {
	var left []string
	for _, grant := range d.standingHosts() {
		everyPort := profiles.Host{Name: grant.Name}
		if grant.Host == host || grant.Covers(host) || host.Covers(grant.Host) || host.Port == 0 && everyPort.Covers(host) {
			left = append(left, fmt.Sprintf("%s (%s)", grant.Host, grant.Origin))
		}
	}
	if mode := d.gate.Net; mode == profiles.NetFull || mode == profiles.NetLocal && host.Name == profiles.Localhost {
		left = append(left, fmt.Sprintf("%s (%s=%s)", host, profiles.Net.Name, mode))
	}
	return strings.Join(left, ", ")
}

func (d *doorkeeper) publishPort(ctx context.Context, text string) (access.Shown, error) {
	number, err := strconv.ParseUint(text, 10, 16)
	if err != nil || number == 0 {
		return access.Shown{}, errors.New("usage: /grant publish PORT, from 1 to 65535")
	}
	port := uint16(number)
	if d.jail.Method() != sandbox.Namespaces {
		return access.Shown{Text: fmt.Sprintf("Here commands share this machine's loopback, so just open http://localhost:%d/", port)}, nil
	}
	if err := profiles.CheckOnline(d.settings()); err != nil {
		return access.Shown{}, fmt.Errorf("%w; start nullray without that", err)
	}
	question := fmt.Sprintf("Programs on this machine will be able to reach port %d in the jail.", port)
	if _, err := d.confirm(ctx, question, option{answerYes, "for this run"}); err != nil {
		return access.Shown{}, err
	}
	onHost, err := d.publish(port)
	if err != nil {
		return access.Shown{}, err
	}
	d.log.Record(audit.Event{Kind: audit.Grant, Outcome: audit.Allowed, Subject: fmt.Sprintf("publish port %d as localhost:%d", port, onHost), By: audit.ByUser})
	return access.Shown{Text: fmt.Sprintf("Open http://localhost:%d/", onHost)}, nil
}

func (d *doorkeeper) allowSecret(ctx context.Context, args string) (access.Shown, error) {
	d.widening.Lock()
	defer d.widening.Unlock()
	switch allowed := profiles.SecretsAllow.In(d.settings()); {
	case args == "" && len(allowed) == 0:
		return access.Shown{Text: "Commands can read no secret file. /secrets PATH allows one."}, nil
	case args == "":
		return access.Shown{Text: "Commands can read these secrets:\n  " + strings.Join(allowed, "\n  ")}, nil
	case strings.EqualFold(args, "off"):
		return d.widen(ctx, profiles.SecretsAllow.Entry, "")
	}
	return d.addPath(ctx, profiles.SecretsAllow, args)
}

func (d *doorkeeper) chooseOps(ctx context.Context, args string) (access.Shown, error) {
	d.widening.Lock()
	defer d.widening.Unlock()
	if strings.EqualFold(args, "off") {
		return d.widen(ctx, profiles.Ops.Entry, "")
	} else if args != "" {
		return d.widen(ctx, profiles.Ops.Entry, d.extended(profiles.Ops.Entry, strings.Join(strings.Fields(args), ",")))
	}
	chosen, err := profiles.OpsProfiles(d.settings())
	lines := []string{"Profiles: " + strings.Join(profiles.OpsNames(d.settings()), ", ") + ". /ops NAME turns one on."}
	for _, profile := range chosen {
		lines = append(lines, "In force: "+givesAway(profile))
	}
	return access.Shown{Text: strings.Join(lines, "\n")}, err
}

func (d *doorkeeper) addPath(ctx context.Context, setting profiles.Setting[[]string], path string) (access.Shown, error) {
	if path = strings.Trim(path, `"'`); strings.Contains(path, ",") {
		return access.Shown{}, errors.New("a path with a comma cannot be granted here; name it in a profile")
	}
	if !filepath.IsAbs(path) && path != "~" && !strings.HasPrefix(path, "~/") {
		path = filepath.Join(d.workspace, path)
	}
	return d.widen(ctx, setting.Entry, d.extended(setting.Entry, path))
}

func (d *doorkeeper) extended(list *profiles.Entry, item string) string {
	return strings.TrimPrefix(d.settings().Var(list.Key())+","+item, ",")
}

// widen shows how a setting's new value changes the policy, and on a yes starts the cells afresh.
func (d *doorkeeper) widen(ctx context.Context, entry *profiles.Entry, value string) (access.Shown, error) {
	proposed, err := d.settings().With(entry, value)
	if err != nil {
		return access.Shown{}, err
	}
	after, err := d.policyLines(proposed)
	if err != nil {
		return access.Shown{}, err
	}
	before, _ := d.policyLines(d.settings()) // the change may be what repairs it
	before, after = append(before, describePlan(d.promises(d.settings()))...), append(after, describePlan(d.promises(proposed))...)
	changes := append(missingFrom(before, after, "+ "), missingFrom(after, before, "- ")...)
	if len(changes) == 0 {
		return access.Shown{Text: "That changes nothing: it is so already, or the path is nullray's own, which nothing opens."}, nil
	}
	question := "The policy will change, which ends background commands:\n  " + strings.Join(changes, "\n  ")
	if _, err := d.confirm(ctx, question, option{answerYes, "for this run"}); err != nil {
		return access.Shown{}, err
	}
	err = d.apply(entry, value, changes)
	d.jail.Retire()
	return access.Shown{Text: "Done. To keep it, set " + entry.Name + "=" + value, Setting: entry.Key(), Value: value, Retired: true}, err
}

func missingFrom(base, lines []string, mark string) (marked []string) {
	for _, line := range lines {
		if !slices.Contains(base, line) {
			marked = append(marked, mark+line)
		}
	}
	return marked
}

func (d *doorkeeper) apply(entry *profiles.Entry, value string, changes []string) error {
	if err := d.set(entry, value); err != nil {
		return err
	}
	d.log.Record(audit.Event{Kind: audit.Grant, Outcome: audit.Allowed, Subject: entry.Name + "=" + value, By: audit.ByUser, Grants: changes})
	return d.loadHosts()
}

// policyLines describes the edit cell under the settings.
func (d *doorkeeper) policyLines(settings *profiles.Settings) ([]string, error) {
	policy, err := editPolicy(settings, d.workspace)
	if err != nil {
		return nil, err
	}
	hosts, err := profiles.HostGrants(settings)
	lines := describePolicy(policy, hosts)
	chosen, _ := profiles.OpsProfiles(settings)
	for _, profile := range chosen {
		lines = append(lines, givesAway(profile))
	}
	return lines, err
}
