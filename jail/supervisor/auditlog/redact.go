package auditlog

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"nullray/jail/audit"
	"nullray/profiles/setting"
)

const (
	redacted = "[redacted]"
	// A shorter value is too likely to be an ordinary word.
	minSecret = 8
	// maxText bounds a field, so that a few huge commands cannot push the history out.
	maxText = 8 << 10
)

var secretWords = [...]string{"key", "token", "secret", "passw", "credential"}

func mentionsSecret(lowerCase string) bool {
	return slices.ContainsFunc(secretWords[:], func(word string) bool { return strings.Contains(lowerCase, word) })
}

// secretValues are the values of the variables that are named like secrets, longest first.
func secretValues(settings *setting.Settings) (values []string) {
	for name, value := range settings.Values {
		isNoValue := strings.HasSuffix(name, "_FILE") || strings.HasSuffix(name, "_PATH") || strings.HasPrefix(name, "NULLRAY_SECRETS_")
		if len(value.Text) >= minSecret && !isNoValue && mentionsSecret(strings.ToLower(name)) {
			values = append(values, value.Text)
		}
	}
	slices.SortFunc(values, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	return values
}

// secretShapes match credentials that we were never told of; the groups are kept.
// A value ends at any character that a shell acts on, so no command hides in one.
var secretShapes = sync.OnceValue(func() *regexp.Regexp {
	const word = `[^\s"'&;|()<>$\x60]+`
	const name = `(?:[_-]key|apikey|token|secret|password|passwd)`
	const lead = name + `["']?(?:=|: *)|--(?:[a-z-]*` + name + `) +|authorization: *(?:[a-z]+ +)?|bearer +| (?:-u|--user) +["']?[\w.@-]+:`
	return regexp.MustCompile(`(?i)((?:` + lead + `)["']?)` + word + `|(://)[^/@\s"'&;|()<>$\x60]+(@)` +
		`|(?-i:\b(?:sk-|gh[pousr]_|github_pat_|glpat-|xox[abps]-|AKIA)[\w-]{16,})`)
})

// shapeHints spare most commands the regular expression.
var shapeHints = [...]string{"authorization", "bearer", "@", " -u ", "--user", "sk-", "ghp_", "gho_", "ghu_", "ghs_", "ghr_", "_pat_", "glpat-", "xox", "akia"}

func redact(text string, secrets []string) string {
	for _, secret := range secrets {
		text = strings.ReplaceAll(text, secret, redacted)
	}
	var cut string
	if len(text) > maxText {
		text, cut = text[:maxText], fmt.Sprintf(" [cut from %d bytes, sha256 %s]", len(text), audit.Digest([]byte(text)))
	}
	lower := strings.ToLower(text)
	if mentionsSecret(lower) || slices.ContainsFunc(shapeHints[:], func(hint string) bool { return strings.Contains(lower, hint) }) {
		text = secretShapes().ReplaceAllString(text, "${1}${2}"+redacted+"${3}")
	}
	return text + cut
}

func redactEvent(e audit.Event, secrets []string) audit.Event {
	e.Outcome = audit.Outcome(redact(string(e.Outcome), secrets))
	e.Subject, e.By, e.Detail = redact(e.Subject, secrets), redact(e.By, secrets), redact(e.Detail, secrets)
	return e
}
