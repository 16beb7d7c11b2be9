package setup

import (
	"fmt"
	"strings"

	"github.com/tailscale/hujson"
	"github.com/tidwall/gjson"

	"nullray/sandbox/inspect"
)

// ClaudeRules answers profiles.ClaudeRules, in the inspector.
func ClaudeRules(file inspect.File) ([]string, error) { return denyRules(file.Name, file.Text) }

// denyRules gives permissions.deny of a settings file of Claude Code's. A broken file is an error if
// that could lose a rule. The error quotes nothing, since the file may hold keys.
func denyRules(name, text string) (rules []string, err error) {
	if !strings.Contains(text, `"deny"`) {
		return nil, nil
	}
	data, err := hujson.Standardize([]byte(text + "\n"))
	if err != nil {
		line := 1
		_, _ = fmt.Sscanf(err.Error(), "hujson: line %d", &line)
		return nil, fmt.Errorf("%s: line %d: not valid JSON, so its deny rules would be lost; mend it", name, line)
	}
	// Of a key that is given twice, each counts.
	for key, permissions := range gjson.ParseBytes(data).ForEach {
		for list, entries := range permissions.ForEach {
			if key.Str != "permissions" || list.Str != "deny" {
				continue
			}
			for _, entry := range entries.Array() {
				if entry.Type != gjson.String {
					return nil, fmt.Errorf("%s: permissions.deny must be a list of strings; mend it", name)
				}
				rules = append(rules, entry.Str)
			}
		}
	}
	return rules, nil
}
