package supervisor

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"nullray/jail/cell"
	"nullray/jail/supervisor/egress"
	"nullray/jail/wire"
	"nullray/profiles"
	"nullray/profiles/setting"
	"nullray/sandbox"
)

// A bound secret is held here, and lent to a cell's proxy for each request to its host.
// The cell has only its placeholder.

func (r *run) boundSecrets() []profiles.Secret {
	r.state.Lock()
	defer r.state.Unlock()
	return r.secrets
}

// readOnlySecrets leaves out the profiles', as usableReadOnly does their hosts.
func (r *run) readOnlySecrets() []profiles.Secret {
	return slices.DeleteFunc(slices.Clone(r.boundSecrets()), func(secret profiles.Secret) bool { return secret.Origin != setting.SecretsUse.Name })
}

// stdioSettings fill in a stdio server's entry, which may name a secret that only a dotenv file has.
func (r *run) stdioSettings() *setting.Settings {
	settings := r.settings()
	for _, secret := range r.boundSecrets() {
		settings = settings.WithVar(secret.Name, sandbox.Placeholder(secret.Name))
	}
	return settings
}

// firewallFor gives the firewall of a cell that is about to be built, and takes the values of
// bound secrets out of its policy.
func (r *run) firewallFor(kind cell.Kind, policy *sandbox.Policy) *egress.Firewall {
	var held []profiles.Secret
	if kind != cell.VCS { // which is there to hold the user's credentials, and runs nothing of the model's
		held = profiles.Disguise(policy, r.boundSecrets())
	}
	var firewall *egress.Firewall
	switch kind {
	case cell.Edit, cell.Worktree:
		firewall = r.firewall
	case cell.ReadOnly:
		firewall = r.readFirewall
	default:
		return r.ownFirewall(kind, policy.Hosts, held)
	}
	for _, secret := range firewall.Secrets() {
		policy.BoundNames = append(policy.BoundNames, secret.Name)
		if secret.From == "" {
			policy.Env = append(policy.Env, secret.Name+"="+sandbox.Placeholder(secret.Name))
		}
	}
	return firewall
}

// ownFirewall is for a cell such as an MCP server's: it has the hosts of its own entry, and the
// secrets that the entry passes to it.
func (r *run) ownFirewall(kind cell.Kind, hosts []string, secrets []profiles.Secret) *egress.Firewall {
	own, _ := setting.ParseHostGrants(hosts, "policy of the "+string(kind)+" cell") // a bad list grants nothing
	own = profiles.WithSecretHosts(own, secrets)
	mode := setting.NetAsk
	if r.firewall.Net == setting.NetOff {
		mode = setting.NetOff
	}
	firewall := r.newFirewall(mode, func() []setting.HostGrant { return own }, func() []profiles.Secret { return secrets })
	firewall.Fix = "this cell has only the hosts of its own entry"
	return firewall
}

// proxyFor readies a cell's proxy, and has the cell trust its authority. There is one only where
// TLS may come to be opened: in the REPL that is so for any host, if the user answers "downloads only".
func (r *run) proxyFor(kind cell.Kind, policy *sandbox.Policy) (proxy *egress.Proxy, err error) {
	proxy = &egress.Proxy{Firewall: r.firewallFor(kind, policy), Start: r.jails.startProxy}
	var limitedTo []setting.Host
	if proxy.Firewall.Ask == nil {
		limitedTo = proxy.Firewall.OpenedHosts()
	}
	if proxy.Firewall.Net == setting.NetOff || proxy.Firewall.Ask == nil && len(limitedTo) == 0 {
		return proxy, nil
	}
	proxy.Authority, err = egress.NewAuthority(limitedTo)
	if err == nil {
		policy.Authority = proxy.Authority.Certificate.Raw
	}
	return proxy, err
}

// unbind forgets a host's secrets. Without its rules they would grant it whole.
func (r *run) unbind(host setting.Host) error {
	var kept []string
	for _, secret := range r.boundSecrets() {
		anyPort := setting.Host{Name: host.Name}
		overlaps := host.Covers(secret.Host) || secret.Host.Covers(host) || (host.Port == 0 || secret.Host.Port == 0) && anyPort.Covers(secret.Host)
		bySetting := secret.Origin == setting.SecretsUse.Name
		switch {
		case overlaps && !bySetting:
			return fmt.Errorf("nothing was forgotten: the profile %s binds %s; /ops off ends that", secret.Origin, secret.Binding)
		case !overlaps && bySetting:
			kept = append(kept, secret.String())
		}
	}
	return r.set(setting.SecretsUse.Entry, strings.Join(slices.Compact(kept), ","))
}

// describeSecrets has a line for each binding.
func describeSecrets(secrets []profiles.Secret) (lines []string) {
	for _, secret := range secrets {
		lines = append(lines, policyLine("use", fmt.Sprintf("%s at %s, unseen", secret.Name, secret.Host), secret.Origin))
	}
	return slices.Compact(lines)
}

// unboundLogins are the registries' logins that the user has, and commands cannot use yet.
func (r *run) unboundLogins(context.Context, wire.None) (bindings []setting.Binding, _ error) {
	logins, err := profiles.Logins(r.settings())
	for _, login := range logins {
		bound := slices.ContainsFunc(r.boundSecrets(), func(secret profiles.Secret) bool { return secret.IsLogin() && secret.Host.Name == login.Host.Name })
		if !bound && !slices.Contains(bindings, login.Binding) && !strings.ContainsAny(login.Host.Name, "*/") {
			bindings = append(bindings, login.Binding)
		}
	}
	return bindings, err
}
