package permit

import (
	"fmt"
	"strings"

	"github.com/tailscale/hujson"

	"nullray/profiles/setting"
	"nullray/profiles/userfile/strictjson"
)

// Rules are the permissions of one settings.json.
type Rules struct {
	// Confined has commands run unasked while the jail holds. Only saved rules can say so.
	Confined    bool
	Default     setting.Permission // empty when the file names none
	Allow, Deny []Rule
}

// ParseSettings reads a settings.json. Anything in it that is not understood is an
// error, since it may be a deny rule that would otherwise be lost.
func ParseSettings(name, text string) (rules Rules, err error) {
	file, err := strictjson.Decode[struct {
		Schema      string `json:"$schema"`
		Permissions struct {
			Default string   `json:"default_mode"`
			Allow   []string `json:"allow"`
			Deny    []string `json:"deny"`
		} `json:"permissions"`
	}](name, text)
	if err != nil {
		return rules, err
	}
	at := func(offset int, err error) error {
		return fmt.Errorf("%s: line %d: %w", name, 1+strings.Count(text[:max(0, offset)], "\n"), err)
	}
	if mode := file.Permissions.Default; mode != "" {
		rules.Default, err = setting.Perms.Parse(mode)
		if err != nil {
			return rules, at(strings.Index(text, mode), fmt.Errorf("default_mode %q: %w", mode, err))
		}
	}
	rules.Allow, err = ParseRules(file.Permissions.Allow, false)
	if err != nil {
		return rules, at(stringOffset(text, file.Permissions.Allow[len(rules.Allow)]), err)
	}
	rules.Deny, err = ParseRules(file.Permissions.Deny, true)
	if err != nil {
		return rules, at(stringOffset(text, file.Permissions.Deny[len(rules.Deny)]), err)
	}
	return rules, nil
}

// ParseRules reads a list. With an error it gives the rules before the bad one.
func ParseRules(texts []string, deny bool) (rules []Rule, err error) {
	for _, text := range texts {
		rule, err := ParseRule(text, deny)
		if err != nil {
			return rules, err
		}
		rules = append(rules, rule)
	}
	return rules, nil
}

func stringOffset(text, wanted string) int {
	tree, _ := hujson.Parse([]byte(text + "\n"))
	for value := range tree.All() {
		if literal, ok := value.Value.(hujson.Literal); ok && literal.String() == wanted {
			return value.StartOffset
		}
	}
	return 0
}

// Looser reports whether a lets more run without a prompt than b does.
func Looser(a, b setting.Permission) bool { return looseness(a) > looseness(b) }

func looseness(perms setting.Permission) int {
	for rank, position := range [...]setting.Permission{setting.PermsSurvey, setting.PermsSilentDeny, setting.PermsStandard,
		setting.PermsAsk, setting.PermsAdaptive, setting.PermsAllow, setting.PermsYolo} {
		if position == perms {
			return rank
		}
	}
	return 0
}
