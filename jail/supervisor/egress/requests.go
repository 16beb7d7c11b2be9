package egress

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"nullray/jail/audit"
	"nullray/jail/protocol"
	"nullray/profiles"
	"nullray/profiles/setting"
)

// A host is opened if the proxy reads the requests to it: because only some are granted, or a
// secret is bound to it. TLS to any other host passes through unread.

// maxRequestRecords is far above a day's installs. Past it requests are refused, not left unrecorded.
const maxRequestRecords = 200_000

func (f *Firewall) secretsFor(to setting.Host) []profiles.Secret {
	if f.Secrets == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(f.Secrets()), func(secret profiles.Secret) bool { return !secret.Host.Covers(to) })
}

// OpenedHosts are those that the grants, bounds and secrets in force may have opened.
func (f *Firewall) OpenedHosts() (hosts []setting.Host) {
	for _, grant := range f.Standing() {
		if !grant.Whole() {
			hosts = append(hosts, grant.Host)
		}
	}
	for _, bound := range f.Bounds {
		if !bound.Whole() {
			hosts = append(hosts, bound.Host)
		}
	}
	for _, secret := range f.Secrets() {
		hosts = append(hosts, secret.Host)
	}
	return hosts
}

// judgeOutbound answers a proxy about a tunnel, or about one request.
func (f *Firewall) judgeOutbound(ctx context.Context, out protocol.Outbound) (protocol.Verdict, error) {
	out.Read = true
	way, err := f.admit(ctx, out)
	if err != nil {
		return protocol.Verdict{}, err
	}
	secrets := f.secretsFor(way.to)
	verdict := protocol.Verdict{Forwarded: way.forwarded, Whole: len(way.rules) == 0}
	verdict.Opened = !verdict.Whole || len(secrets) > 0
	if out.Method == "" && out.Fault == "" {
		return verdict, nil
	}
	event := audit.Event{Kind: audit.Request, Subject: fmt.Sprintf("%.60s %s%.300s", out.Request.Method, way.to, out.Request.Path)}
	admitting := slices.IndexFunc(way.rules, func(rule setting.HostGrant) bool { return rule.Admits(out.Request) })
	why := cmp.Or(fmt.Sprintf("%.300s", out.Fault), misplaced(out, secrets))
	if why == "" && admitting < 0 && !verdict.Whole {
		why = f.beyondRules(way.to, out.Request, way.rules)
	}
	var count int64
	if verdict.Opened {
		count = f.requests.Add(1)
	}
	if count > maxRequestRecords {
		return protocol.Verdict{}, protocol.Denial{Host: event.Subject, Why: "this run has made too many requests to record; start nullray again"}
	}
	if why != "" {
		event.Detail = why
		return protocol.Verdict{}, f.refuse(protocol.Denial{Host: event.Subject, Why: why}, event)
	}
	if admitting >= 0 {
		event.By = way.rules[admitting].Origin
	}
	if verdict.Opened {
		event.Outcome = audit.Allowed
		f.Record(event)
	}
	for _, secret := range secrets {
		verdict.Secrets = append(verdict.Secrets, protocol.Secret{Name: secret.Name, Value: secret.Value, Login: secret.IsLogin(), User: secret.User, Path: secret.Path})
		if slices.Contains(out.Placeholders, secret.Name) || secret.IsLogin() && out.Anonymous && !out.Plain {
			f.Record(audit.Event{Kind: audit.Secret, Outcome: audit.Allowed, Subject: secret.Name, By: secret.Origin, Detail: event.Subject})
		}
	}
	return verdict, nil
}

// misplaced says why a request's placeholders cannot be swapped, or gives "".
func misplaced(out protocol.Outbound, secrets []profiles.Secret) string {
	for _, name := range out.Placeholders {
		if !slices.ContainsFunc(secrets, func(secret profiles.Secret) bool { return secret.Name == name }) {
			return fmt.Sprintf("it has the placeholder of %.100s, which is not bound to this host; the user can add %.100[1]s@%s to %s", name, out.To, setting.SecretsUse.Name)
		}
		if out.Plain {
			return fmt.Sprintf("it has the placeholder of %s, and a secret is sent only over https", name)
		}
	}
	return ""
}

func (f *Firewall) beyondRules(to setting.Host, request setting.Request, rules []setting.HostGrant) string {
	var granted []string
	for _, rule := range rules {
		granted = append(granted, rule.String())
	}
	why := "the grant is only for " + strings.Join(granted, ", ")
	if slices.ContainsFunc(rules, func(rule setting.HostGrant) bool { return rule.Origin == setting.PolicyFile }) {
		return why + ", as " + setting.PolicyFile + " has it"
	}
	wanted, err := setting.ParseRule(request.Method + " " + to.String() + request.Path)
	if err != nil || request.Path == "" {
		return why + ", and a server could take this request for something else"
	}
	return why + "; " + cmp.Or(f.Fix, fmt.Sprintf("the user can add %.400q to %s", wanted, setting.Hosts.Name))
}

// certify signs for a host only while it is opened.
func (f *Firewall) certify(authority *Authority, host setting.Host) (protocol.Certificate, error) {
	to, err := protocol.Destination(host.String())
	if err != nil {
		return protocol.Certificate{}, err
	}
	if standing := f.judge(to); !standing.allowed || len(standing.rules)+len(f.secretsFor(to)) == 0 {
		return protocol.Certificate{}, fmt.Errorf("TLS to %s is not opened", to)
	}
	return authority.certify(to)
}
