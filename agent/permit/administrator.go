package permit

import (
	"fmt"
	"path/filepath"
	"strings"

	"nullray/profiles/setting"
)

// AdministratorsRules gives the deny rules of setting.PolicyFile. In these ~ also
// stands for the account's home, or another $HOME would lift them.
func AdministratorsRules(bounds setting.Bounds) ([]Rule, error) {
	rules, err := ParseRules(bounds.Deny, true)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", setting.PolicyFile, err)
	}
	for i, rule := range rules {
		rules[i].File = setting.PolicyFile
		for _, glob := range rule.globs {
			if bounds.AccountHome != "" && (glob == "~" || strings.HasPrefix(glob, "~/")) {
				rules[i].globs = append(rules[i].globs, filepath.Join(escapeGlob(bounds.AccountHome), glob[1:]))
			}
		}
	}
	return rules, nil
}
