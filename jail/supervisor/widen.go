package supervisor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"nullray/jail/audit"
	"nullray/jail/protocol"
	"nullray/profiles/setting"
	"nullray/sandbox"
	"nullray/sandbox/safetext"
)

// The agent relays these requests, and may have made them up. So each change is
// shown and confirmed on the supervisor's own terminal.

var errUnchanged = errors.New("nothing was changed")

func (r *run) confirm(ctx context.Context, text string, options ...option) (answer string, err error) {
	if !r.canAsk() {
		return "", errors.New("the policy changes only on the user's word, and there is no terminal to ask on; use the settings instead")
	}
	err = r.prompt(ctx, func(ctx context.Context, user *dialog) error {
		user.Tell(text)
		answer, err = user.choose(ctx, "Go ahead?", options...)
		return err
	})
	if err != nil || answer == answerNo {
		return "", errUnchanged
	}
	return answer, nil
}

// checkRule refuses a value that no setting could have given.
func checkRule(rule setting.Rule) error {
	again, err := setting.ParseRule(rule.String())
	if err == nil && (again != rule || strings.Contains(rule.Path, ",")) {
		return fmt.Errorf("%q is not a host", rule)
	}
	return err
}

func (r *run) grantHost(ctx context.Context, rule setting.Rule) (protocol.Change, error) {
	r.widening.Lock()
	defer r.widening.Unlock()
	if err := checkRule(rule); err != nil {
		return protocol.Change{}, err
	}
	if err := setting.CheckOnline(r.settings()); err != nil {
		return protocol.Change{}, fmt.Errorf("%w; start nullray without that", err)
	}
	if err := r.settings().Bounds.Permit(setting.Hosts.Entry, rule.String()); err != nil {
		return protocol.Change{}, err
	}
	what := "connect to " + rule.String() + ", and to send it all that they can read"
	if !rule.Whole() {
		what = "make the requests " + rule.String() + ", with whatever those can carry"
	}
	answer, err := r.confirm(ctx, "Commands will be able to "+what+".\nThat gives away "+sandbox.NameIDs([]string{"S7"})+" for this host.",
		option{answerYes, "for this run"}, option{answerAlways, "always in this project"})
	if err != nil {
		return protocol.Change{}, err
	}
	change := protocol.Change{Text: "Commands can reach " + rule.String() + "."}
	if answer == answerAlways {
		err = r.remember(rule)
	} else {
		err = r.grantForRun(rule)
		change.Setting, change.Value = setting.Hosts.Key(), r.settings().Var(setting.Hosts.Key())
	}
	for _, c := range r.openCells() {
		r.openPorts(c)
	}
	return change, err
}

func (r *run) forgetHost(_ context.Context, host setting.Host) (protocol.Change, error) {
	r.widening.Lock()
	defer r.widening.Unlock()
	if err := checkRule(setting.Rule{Host: host}); err != nil {
		return protocol.Change{}, err
	}
	var kept []string
	for _, other := range setting.Hosts.In(r.settings()) {
		if other.Host != host && !host.Covers(other.Host) {
			kept = append(kept, other.String())
		}
	}
	before := len(r.standingHosts())
	if err := r.unbind(host); err != nil {
		return protocol.Change{}, err
	}
	change := protocol.Change{Text: "Forgot " + host.String() + ".", Setting: setting.Hosts.Key(), Value: strings.Join(kept, ",")}
	if err := errors.Join(r.project.Remove(host), r.set(setting.Hosts.Entry, change.Value), r.loadHosts()); err != nil {
		return protocol.Change{}, err
	}
	left := r.stillGranted(host)
	answered, answeredReadOnly := r.firewall.Forget(host), r.readFirewall.Forget(host)
	if !answered && !answeredReadOnly && len(r.standingHosts()) == before {
		if left != "" {
			return protocol.Change{}, fmt.Errorf("nothing was forgotten: commands can reach %s", left)
		}
		return protocol.Change{}, fmt.Errorf("%s is not a host that you granted; /sandbox lists them", host)
	}
	r.log.Record(audit.Event{Kind: audit.Grant, Outcome: audit.Revoked, Subject: host.String(), By: audit.ByUser})
	// A port that a cell was given stays open for as long as the cell does.
	if host.Name == setting.Localhost {
		change.Retired = true
		r.jails.retire()
		change.Text += " Background commands were ended."
	}
	if left != "" {
		change.Text += " Commands can still reach " + left + "."
	}
	return change, nil
}

// stillGranted names the grants that open a host, or a part of it, with their origins.
func (r *run) stillGranted(host setting.Host) string {
	var left []string
	for _, grant := range r.standingHosts() {
		everyPort := setting.Host{Name: grant.Host.Name}
		if grant.Host == host || grant.Host.Covers(host) || host.Covers(grant.Host) || host.Port == 0 && everyPort.Covers(host) {
			left = append(left, fmt.Sprintf("%s (%s)", grant.Rule, grant.Origin))
		}
	}
	if mode := r.firewall.Net; mode == setting.NetFull || mode == setting.NetLocal && host.Name == setting.Localhost {
		left = append(left, fmt.Sprintf("%s (%s=%s)", host, setting.Net.Name, mode))
	}
	return strings.Join(left, ", ")
}

func (r *run) publishPort(ctx context.Context, port uint16) (protocol.Change, error) {
	r.widening.Lock()
	defer r.widening.Unlock()
	if r.jails.plan.Method != sandbox.Namespaces {
		return protocol.Change{Text: fmt.Sprintf("Here commands share this machine's loopback, so just open http://localhost:%d/", port)}, nil
	}
	if err := setting.CheckOnline(r.settings()); err != nil {
		return protocol.Change{}, fmt.Errorf("%w; start nullray without that", err)
	}
	question := fmt.Sprintf("Programs on this machine will be able to reach port %d in the jail.", port)
	if _, err := r.confirm(ctx, question, option{answerYes, "for this run"}); err != nil {
		return protocol.Change{}, err
	}
	onHost, err := r.publish(port)
	if err != nil {
		return protocol.Change{}, err
	}
	r.log.Record(audit.Event{Kind: audit.Grant, Outcome: audit.Allowed, Subject: fmt.Sprintf("publish port %d as localhost:%d", port, onHost), By: audit.ByUser})
	return protocol.Change{Text: fmt.Sprintf("Open http://localhost:%d/", onHost)}, nil
}

func (r *run) extended(list *setting.Entry, item string) string {
	return strings.TrimPrefix(r.settings().Var(list.Key())+","+item, ",")
}

func (r *run) widen(ctx context.Context, widening protocol.Widening) (protocol.Change, error) {
	r.widening.Lock()
	defer r.widening.Unlock()
	list, known := map[protocol.List]*setting.Entry{
		protocol.ReadPaths: setting.ExtraRO.Entry, protocol.WritePaths: setting.ExtraRW.Entry,
		protocol.Secrets: setting.SecretsAllow.Entry, protocol.OpsProfiles: setting.Ops.Entry,
		protocol.BoundSecrets: setting.SecretsUse.Entry, protocol.PlainNames: setting.SecretsPlain.Entry,
	}[widening.List]
	switch {
	case !known:
		return protocol.Change{}, errUnchanged
	case len(widening.Items) == 0:
		return r.propose(ctx, list, "", nil)
	case strings.Contains(strings.Join(widening.Items, ""), ","):
		return protocol.Change{}, errors.New("a path with a comma cannot be granted here; name it in a profile")
	}
	var keepable []string
	if slices.Contains(pathLists(), list) {
		keepable = widening.Items
	}
	return r.propose(ctx, list, r.extended(list, strings.Join(widening.Items, ",")), keepable)
}

// propose shows how a setting's new value changes the policy, and on a yes starts the cells afresh.
// keepable are the paths in it that the user may keep for the project.
func (r *run) propose(ctx context.Context, entry *setting.Entry, value string, keepable []string) (protocol.Change, error) {
	proposed, err := r.settings().With(entry, value)
	err = cmp.Or(err, proposed.Bounds.Permit(entry, value))
	if err != nil {
		return protocol.Change{}, err
	}
	after, err := r.policyLines(proposed)
	if err != nil {
		return protocol.Change{}, err
	}
	before, _ := r.policyLines(r.settings()) // the change may be what repairs it
	before, after = append(before, describePlan(r.promises(r.settings()))...), append(after, describePlan(r.promises(proposed))...)
	changes := append(missingFrom(before, after, "+ "), missingFrom(after, before, "- ")...)
	if len(changes) == 0 {
		return protocol.Change{Text: "That changes nothing: it is so already, or the path is nullray's own, which nothing opens."}, nil
	}
	question := "The policy will change, which ends background commands:\n  " + strings.Join(changes, "\n  ")
	options := []option{{answerYes, "for this run"}}
	if keepable != nil {
		// A path that changes nothing today would otherwise be kept unseen.
		options = append(options, option{answerAlways, "always in this project: " + safetext.Line(strings.Join(keepable, ", "))})
	}
	answer, err := r.confirm(ctx, question, options...)
	if err != nil {
		return protocol.Change{}, err
	}
	text := "Done. To keep it, set " + entry.Name + "=" + value
	if answer == answerAlways {
		if err := r.keepPaths(entry, keepable); err != nil {
			return protocol.Change{}, err
		}
		text = "Done. It is kept for this project, until /grant forget " + keepable[0]
	}
	err = r.apply(entry, value, changes)
	r.jails.retire()
	return protocol.Change{Text: text, Setting: entry.Key(), Value: value, Retired: true}, err
}

func missingFrom(base, lines []string, mark string) (marked []string) {
	for _, line := range lines {
		if !slices.Contains(base, line) {
			marked = append(marked, mark+line)
		}
	}
	return marked
}

func (r *run) apply(entry *setting.Entry, value string, changes []string) error {
	if err := r.set(entry, value); err != nil {
		return err
	}
	r.log.Record(audit.Event{Kind: audit.Grant, Outcome: audit.Allowed, Subject: entry.Name + "=" + value, By: audit.ByUser, Grants: changes})
	return r.loadHosts()
}
