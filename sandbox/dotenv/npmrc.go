package dotenv

import (
	"bytes"
	"slices"
	"strings"

	"nullray/sandbox"
	"nullray/sandbox/harmless"
)

const (
	lowerCase     = "abcdefghijklmnopqrstuvwxyz"
	alphanumerics = lowerCase + "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
)

// npmrcStandIn keeps a project's registries, without which npm would ask the public one for
// its private packages, its switches, and the tokens that only name a bound variable.
func npmrcStandIn(text []byte, bound []string) string {
	var shown strings.Builder
	shown.WriteString(sandbox.StandIn)
	for rest := bytes.TrimPrefix(text, []byte("\ufeff")); len(rest) > 0; {
		var line []byte
		line, rest = cutLine(rest)
		key, value, _ := bytes.Cut(line, []byte("="))
		if comment := bytes.IndexAny(value, "#;"); comment >= 0 {
			value = value[:comment]
		}
		shown.WriteString(npmSetting(bytes.TrimSpace(key), bytes.Trim(value, " \t\"'"), bound))
	}
	return shown.String()
}

// npmSetting gives the line that stands for a setting, if any does.
func npmSetting(key, value []byte, bound []string) string {
	scope, isScoped := bytes.CutSuffix(key, []byte(":registry"))
	registry, isToken := bytes.CutSuffix(key, []byte(":_authToken"))
	namesBound := slices.ContainsFunc(bound, func(name string) bool { return string(value) == "${"+name+"}" })
	switch {
	case string(key) == "registry" || isScoped && consistsOf(scope, alphanumerics+"@_.-"):
		if scheme, address, _ := bytes.Cut(value, []byte("://")); string(scheme) == "https" || string(scheme) == "http" {
			return string(key) + "=" + string(scheme) + "://" + bareAddress(address) + "\n"
		}
	case isToken && namesBound && bytes.HasPrefix(registry, []byte("//")):
		return "//" + bareAddress(registry[len("//"):]) + ":_authToken=" + string(value) + "\n"
	case consistsOf(key, lowerCase+"-") && (string(value) == "true" || string(value) == "false"):
		return string(key) + "=" + string(value) + "\n"
	}
	return ""
}

// bareAddress gives a host and path without a login, a query, or a part that could be a token.
func bareAddress(address []byte) string {
	address, _, _ = bytes.Cut(address, []byte("?"))
	parts := bytes.Split(address, []byte("/"))
	host := parts[0][bytes.LastIndexByte(parts[0], '@')+1:]
	_, port, _ := bytes.Cut(host, []byte(":"))
	// An @ further on may end a password that has a slash.
	if !consistsOf(host, alphanumerics+".:-") || len(bytes.Trim(port, "0123456789")) > 0 || bytes.ContainsRune(address[len(parts[0]):], '@') {
		return harmless.Hidden + ".invalid/"
	}
	shown := []string{string(host)}
	for before, part := range parts[1:] {
		if harmless.IsToken(parts[before], part) {
			shown = append(shown, harmless.Hidden)
		} else {
			shown = append(shown, string(part))
		}
	}
	return strings.Join(shown, "/")
}

func consistsOf(text []byte, characters string) bool {
	return len(text) > 0 && len(bytes.Trim(text, characters)) == 0
}
