package proxy

import (
	"encoding/base64"
	"net/http"
	"slices"
	"strings"

	"nullray/jail/protocol"
	"nullray/sandbox"
)

// isCredential reports whether a header is one that servers check rather than store or show.
// A placeholder anywhere else is sent as it is.
func isCredential(header string) bool {
	name := strings.ToLower(header)
	if strings.Contains(name, "-meta-") || strings.Contains(name, "idempotency") || name == "proxy-authorization" {
		return false
	}
	return name == "cookie" || slices.ContainsFunc([]string{"auth", "token", "key", "secret", "password", "credential"},
		func(word string) bool { return strings.Contains(name, word) })
}

// rewriteCredentials passes each credential header's text through change. Of Basic, that is the user and password.
func rewriteCredentials(headers http.Header, change func(text string) string) {
	for name, values := range headers {
		if !isCredential(name) {
			continue
		}
		for i, value := range values {
			scheme, encoded, _ := strings.Cut(value, " ")
			login, err := base64.StdEncoding.DecodeString(strings.TrimSpace(encoded))
			if err != nil || !strings.EqualFold(scheme, "basic") {
				values[i] = change(value)
			} else if changed := change(string(login)); changed != string(login) {
				values[i] = scheme + " " + encode(changed)
			}
		}
	}
}

func encode(login string) string { return base64.StdEncoding.EncodeToString([]byte(login)) }

// placeholdersIn gives the variables whose placeholders are in credential headers.
func placeholdersIn(headers http.Header) (names []string) {
	rewriteCredentials(headers, func(text string) string {
		for _, rest := range strings.Split(text, sandbox.PlaceholderStart)[1:] {
			name, _, ended := strings.Cut(rest, sandbox.PlaceholderEnd)
			if ended && !slices.Contains(names, name) {
				names = append(names, name)
			}
		}
		return text
	})
	return names
}

// swapIn puts the secrets into a request's credential headers. A request with none gets the host's login.
func swapIn(r *http.Request, secrets []protocol.Secret) {
	var pairs []string
	for _, secret := range secrets {
		if !secret.Login {
			pairs = append(pairs, sandbox.Placeholder(secret.Name), secret.Value)
		}
	}
	rewriteCredentials(r.Header, strings.NewReplacer(pairs...).Replace)
	login := loginFor(r.URL.Path, secrets)
	switch {
	case login == nil || r.Header.Get("Authorization") != "":
	case login.User == "":
		r.Header.Set("Authorization", "Bearer "+login.Value)
	default:
		r.SetBasicAuth(login.User, login.Value)
	}
}

// loginFor picks the login of the nearest registry above a path, or else the host's first:
// a registry often keeps its files beside its index.
func loginFor(path string, secrets []protocol.Secret) (nearest *protocol.Secret) {
	depth := func(login *protocol.Secret) int {
		if strings.HasPrefix(path+"/", login.Path+"/") {
			return len(login.Path)
		}
		return -1
	}
	for i, secret := range secrets {
		if secret.Login && (nearest == nil || depth(&secrets[i]) > depth(nearest)) {
			nearest = &secrets[i]
		}
	}
	return nearest
}
