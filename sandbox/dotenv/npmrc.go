package dotenv

import (
	"bytes"
	"slices"
	"strings"

	"github.com/tidwall/match"

	"nullray/sandbox"
	"nullray/sandbox/harmless"
)

const (
	lowerCase     = "abcdefghijklmnopqrstuvwxyz"
	alphanumerics = lowerCase + "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
)

// LeftOut starts the comment in which the stand-in of an .npmrc names a setting that it lacks.
const LeftOut = "# left out: "

// npmrcStandIn keeps a project's registries, without which npm would ask the public one for
// its private packages, its harmless settings, and the tokens that only name a bound variable.
func npmrcStandIn(text []byte, bound []string) string {
	var shown strings.Builder
	shown.WriteString(sandbox.StandIn)
	for rest := bytes.TrimPrefix(text, []byte("\ufeff")); len(rest) > 0; {
		var line []byte
		line, rest = cutLine(rest)
		if key, value, isSetting := bytes.Cut(line, []byte("=")); isSetting {
			shown.WriteString(npmSetting(bytes.TrimSpace(key), withoutComment(bytes.TrimSpace(value)), bound))
		}
	}
	return shown.String()
}

// withoutComment keeps a value's quotes, in which # and ; are text.
func withoutComment(value []byte) []byte {
	if bytes.IndexAny(value, `"'`) == 0 {
		if length := bytes.IndexByte(value[1:], value[0]); length >= 0 {
			return value[:length+len(`""`)]
		}
	}
	if comment := bytes.IndexAny(value, "#;"); comment >= 0 {
		value = value[:comment]
	}
	return bytes.TrimSpace(value)
}

// npmSetting gives the line that stands for a setting, if any does.
func npmSetting(key, written []byte, bound []string) string {
	value := bytes.Trim(written, " \t\"'")
	scope, isScoped := bytes.CutSuffix(key, []byte(":registry"))
	registry, isToken := bytes.CutSuffix(key, []byte(":_authToken"))
	namesBound := slices.ContainsFunc(bound, func(name string) bool { return string(value) == "${"+name+"}" })
	scheme, address, isURL := bytes.Cut(value, []byte("://"))
	isRegistry := string(key) == "registry" || isScoped && consistsOf(scope, alphanumerics+"@_.-")
	switch {
	case (isRegistry || isHarmless(key)) && (string(scheme) == "https" || string(scheme) == "http"):
		return string(key) + "=" + string(scheme) + "://" + bareAddress(address) + "\n"
	case isToken && namesBound && bytes.HasPrefix(registry, []byte("//")):
		return "//" + bareAddress(registry[len("//"):]) + ":_authToken=" + string(value) + "\n"
	case !isKey(key):
		return ""
	case string(value) == "true" || string(value) == "false", isHarmless(key) && !isURL && !harmless.SecretOptions().Match(value):
		return string(key) + "=" + string(written) + "\n"
	case slices.Contains([]string{"always-auth", "cert", "email", "https-proxy", "key", "noproxy", "otp", "proxy", "username"}, string(key)):
		return "" // these change nothing that is built
	}
	return LeftOut + string(key) + "\n"
}

// isKey is false for a comment, a login, and a line of a pasted key that happens to end in =.
func isKey(key []byte) bool {
	return consistsOf(key, lowerCase+"0123456789-_.[]") && key[0] != '_' && harmless.IsWords(key)
}

func isHarmless(key []byte) bool {
	matches := func(pattern string) bool { return match.Match(strings.ReplaceAll(string(key), "_", "-"), pattern) }
	return isKey(key) && slices.ContainsFunc(slices.Concat(harmless.NpmKeys(), harmless.NpmFileKeys()), matches)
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
