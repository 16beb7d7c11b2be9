package inside

import (
	"slices"
	"strings"

	"nullray/jail/cell/signs"
	"nullray/sandbox"
)

// asksForLogin tells a registry's refusal from a 401 in the output of the project's own tests.
func asksForLogin(lowerLine string) bool {
	isPipsPrompt := strings.HasPrefix(lowerLine, "user for ")
	return isPipsPrompt || signs.AnyIn(lowerLine, signs.Login) || strings.Contains(lowerLine, "401") && signs.AnyIn(lowerLine, signs.Download)
}

// explainLogin names the user's logins that are not bound. The tool may not say which host has refused it.
func explainLogin(policy *sandbox.Policy, output string) string {
	const withheld, most = "commands get none of the user's logins for a registry; ", 3
	var unbound []string
	anyBound := false
	for _, file := range policy.Settings {
		for _, login := range file.Logins {
			kind, _, _ := strings.Cut(login, "@")
			if len(file.Logins) == 1 && slices.Contains(policy.BoundNames, kind) {
				anyBound = true
			} else {
				unbound = append(unbound, login)
			}
		}
	}
	named := slices.DeleteFunc(slices.Clone(unbound), func(login string) bool { return !strings.Contains(output, login[strings.Index(login, "@")+1:]) })
	if len(named) > 0 {
		unbound = named
	}
	switch {
	case len(unbound) > 0:
		return withheld + "NULLRAY_SECRETS_USE=" + strings.Join(unbound[:min(len(unbound), most)], ",") + " has the proxy add the user's own, over HTTPS and unseen by commands"
	case anyBound:
		return "" // the registry has refused the user's own
	}
	return withheld + "NULLRAY_SECRETS_USE=.netrc@HOST has the proxy add one from ~/.netrc, and NAME@HOST a token that the tool takes from the variable NAME"
}
