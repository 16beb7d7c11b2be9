package toolchain

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/tidwall/match"

	"nullray/profiles"
	"nullray/sandbox/harmless"
)

// judgeAt is judge for the file at a path. Its copy lies elsewhere, so the paths that count from the file are made absolute.
func (file settingsFile) judgeAt(path string) judge {
	return func(key, value string) (string, bool) {
		if matchesAny(file.relative, normal(key)) && !filepath.IsAbs(value) {
			value = filepath.Join(filepath.Dir(filepath.Dir(path)), value)
		}
		return file.judge(key, value)
	}
}

// judge gives a setting's value as the jail has it, if it arrives at all.
func (file settingsFile) judge(key, value string) (kept string, arrives bool) {
	key = normal(key)
	switch {
	case matchesAny(file.drop, key):
	case matchesAny(file.keep, key), matchesAny(file.plain, key):
		return withoutCredentials(value), true
	case matchesAny(file.variables, key):
		// A variable with a part cut out would be another one.
		if !namesCredential(key) && withoutCredentials(value) == value && harmless.IsWords([]byte(value)) {
			return value, true
		}
	case isSwitch(value) && !namesCredential(lastLevel(key)):
		return value, true
	}
	return "", false
}

func lastLevel(key string) string { return key[strings.LastIndex(key, ".")+1:] }

func normal(key string) string {
	return strings.ToLower(strings.ReplaceAll(strings.Trim(key, `"'`), "_", "-"))
}

func matchesAny(patterns []string, text string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool { return match.Match(text, pattern) })
}

// isSwitch holds for a value that is too short to be a secret.
func isSwitch(value string) bool {
	const mostDigits = 6
	value = strings.ToLower(strings.Trim(value, `"'`))
	isNumber := value != "" && len(value) <= mostDigits && strings.Trim(value, "0123456789") == ""
	return isNumber || slices.Contains([]string{"true", "false", "yes", "no", "on", "off"}, value)
}

func namesCredential(text string) bool {
	text = strings.ToLower(text)
	return slices.ContainsFunc([]string{"auth", "bearer", "cred", "key", "otp", "pass", "pin", "pw", "secret", "token", "user"},
		func(word string) bool { return strings.Contains(text, word) })
}

var urls = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\bhttps?://[^\s,|"']*`) })

// withoutCredentials cleans a value that is otherwise harmless. A URL keeps its host, so that no tool turns to a public one.
func withoutCredentials(value string) string {
	// Every forge has this account, and a lock file records it.
	const forge = "ssh://git@"
	if rest, isForges := strings.CutPrefix(value, forge); isForges && !strings.Contains(rest, "@") {
		return forge + withoutCredentials(rest)
	}
	value = profiles.WithoutURLPasswords(value)
	if strings.Contains(value, "://") {
		value = urls().ReplaceAllStringFunc(value, withoutTokens)
	}
	if namesCredential(value) {
		value = harmless.SecretOptions().ReplaceAllString(value, "")
	}
	return value
}

func withoutTokens(url string) string {
	const firstOfPath = 3 // after the scheme, nothing, and the host
	url, _, _ = strings.Cut(url, "?")
	parts := strings.Split(url, "/")
	for i := firstOfPath; i < len(parts); i++ {
		if harmless.IsToken([]byte(parts[i-1]), []byte(parts[i])) {
			parts[i] = harmless.Hidden
		}
	}
	return strings.Join(parts, "/")
}
