package profiles

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"nullray/profiles/setting"
	"nullray/sandbox"
	"nullray/sandbox/inspect"
)

// Secret is a Binding with its value. Only the supervisor and the proxies hold one.
type Secret struct {
	setting.Binding
	Origin string
	// Value is a variable's; of a login, the token or password.
	Value string
	// From is the file that has the value, or empty for the environment.
	From string
	// A login with a User is sent as Basic, and one without as Bearer. It is for the URLs below Path.
	User, Path string
}

// The inspector's jobs of finding values. Both give Secrets without an Origin.
const (
	// DotenvValues looks for variables in the workspace's dotenv files.
	DotenvValues inspect.Job[DotenvSearch, []Secret] = "the dotenv files"
	// RegistryLogins reads every login in these files.
	RegistryLogins inspect.Job[[]LoginFile, []Secret] = "the registries' logins"
)

// DotenvSearch names what DotenvValues looks for.
type DotenvSearch struct {
	Workspace string
	Names     []string
}

// LoginFile is a file, and which of setting.LoginFiles it is.
type LoginFile struct{ Kind, Path string }

// shortestSecret keeps the masking of replies from spoiling ordinary downloads.
const shortestSecret = 6

// Secrets finds the value of each binding in the settings and the ops profiles.
func Secrets(s *setting.Settings, workspace string) (secrets []Secret, err error) {
	wanted, err := bindings(s)
	if err != nil || len(wanted) == 0 {
		return nil, err
	}
	if setting.Sandbox.In(s) == sandbox.Off {
		return nil, fmt.Errorf("%s: with the sandbox off nothing keeps %s from commands; remove one of the two", wanted[0].Origin, wanted[0].Name)
	}
	found, err := findValues(s, workspace, wanted)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", wanted[0].Origin, err)
	}
	for _, want := range wanted {
		before := len(secrets)
		for _, secret := range found {
			if secret.Name == want.Name && (!want.IsLogin() || secret.Host.Name == want.Host.Name) {
				secret.Binding, secret.Origin = want.Binding, want.Origin
				secrets = append(secrets, secret)
			}
		}
		if err := checkValues(want, secrets[before:]); err != nil {
			return nil, fmt.Errorf("%s: %w", want.Origin, err)
		}
	}
	return secrets, nil
}

func bindings(s *setting.Settings) (wanted []Secret, err error) {
	chosen, err := opsProfiles(s)
	for _, profile := range chosen {
		for _, text := range profile.Secrets {
			binding, invalid := setting.ParseBinding(text)
			wanted, err = append(wanted, Secret{Binding: binding, Origin: profile.Name}), errors.Join(err, invalid)
		}
	}
	for _, binding := range setting.SecretsUse.In(s) {
		wanted = append(wanted, Secret{Binding: binding, Origin: setting.SecretsUse.Name})
	}
	return wanted, err
}

// findValues looks in a file only for what the environment lacks.
func findValues(s *setting.Settings, workspace string, wanted []Secret) (found []Secret, err error) {
	search := DotenvSearch{Workspace: workspace}
	for _, want := range wanted {
		known := slices.ContainsFunc(found, func(other Secret) bool { return other.Name == want.Name }) || slices.Contains(search.Names, want.Name)
		switch {
		case want.IsLogin(), known:
		case s.Var(want.Name) != "":
			found = append(found, Secret{Binding: want.Binding, Value: strings.TrimSpace(s.Var(want.Name))})
		default:
			search.Names = append(search.Names, want.Name)
		}
	}
	if len(search.Names) > 0 {
		inFiles, err := DotenvValues.Ask(inspect.Reading(workspace), search)
		if err != nil {
			return nil, err
		}
		// The inspector has read the workspace, so it speaks only for what it was asked.
		found = append(found, slices.DeleteFunc(inFiles, func(secret Secret) bool { return !slices.Contains(search.Names, secret.Name) })...)
	}
	if !slices.ContainsFunc(wanted, Secret.IsLogin) {
		return found, nil
	}
	logins, err := Logins(s)
	return append(found, logins...), err
}

func checkValues(want Secret, found []Secret) error {
	switch {
	case len(found) > 0:
	case want.IsLogin():
		return fmt.Errorf("your %s has no login for %s; log in outside nullray, or remove %s", want.Name, want.Host.Name, want.Binding)
	default:
		return fmt.Errorf("%s has no value in your environment or in a .env file of the workspace; give it one, or remove %s", want.Name, want.Binding)
	}
	for _, secret := range found {
		if len(secret.Value) < shortestSecret || strings.ContainsAny(secret.Value, "\r\n\x00") {
			return fmt.Errorf("the value for %s cannot be kept secret in a header; it needs %d characters or more, on one line", want.Binding, shortestSecret)
		}
	}
	return nil
}

// Logins gives those that the user's own files hold for registries.
func Logins(s *setting.Settings) ([]Secret, error) {
	places := [][]string{
		{"$NPM_CONFIG_USERCONFIG", "~/.npmrc"},
		{"$PIP_CONFIG_FILE", "$XDG_CONFIG_HOME/pip/pip.conf", "~/.config/pip/pip.conf", "~/.pip/pip.conf"},
		{"$NETRC", "~/.netrc"},
	}
	var files []LoginFile
	var paths []string
	for i, kind := range setting.LoginFiles {
		for _, path := range existing(s.Expand(places[i]...)) {
			files, paths = append(files, LoginFile{kind, path}), append(paths, path)
		}
	}
	if len(files) == 0 {
		return nil, nil
	}
	logins, err := RegistryLogins.Ask(inspect.Reading(paths...), files)
	for i, login := range logins {
		if strings.HasPrefix(login.Value, "${") { // as npm allows
			logins[i].Value = os.Expand(login.Value, s.Var)
		}
	}
	return logins, err
}

// Disguise replaces the secrets' values in a cell's environment by their placeholders. It
// gives the secrets that were there, and so can be used.
func Disguise(policy *sandbox.Policy, secrets []Secret) (held []Secret) {
	env := strings.Join(policy.Env, "\x00")
	for _, secret := range secrets {
		placeholder := sandbox.Placeholder(secret.Name)
		env = strings.ReplaceAll(env, secret.Value, placeholder)
		if strings.Contains(env, placeholder) && !secret.IsLogin() {
			held = append(held, secret)
		}
	}
	if env != "" {
		policy.Env = strings.Split(env, "\x00")
	}
	return held
}

// WithSecretHosts adds a grant for each secret's host, unless a rule says already what may go there.
func WithSecretHosts(grants []setting.HostGrant, secrets []Secret) []setting.HostGrant {
	const httpsPort = 443
	grants = slices.Clone(grants)
	for _, secret := range secrets {
		host := secret.Host
		if host.Port == 0 {
			host.Port = httpsPort
		}
		ruled := slices.ContainsFunc(grants, func(g setting.HostGrant) bool { return g.Host.Covers(host) || secret.Host.Covers(g.Host) })
		if !ruled {
			grants = append(grants, setting.HostGrant{Rule: setting.Rule{Host: host}, Origin: secret.Origin})
		}
	}
	return grants
}
