package permit

import (
	"fmt"
	"path/filepath"
	"slices"

	"github.com/bmatcuk/doublestar/v4"

	"nullray/agent"
	"nullray/profiles"
	"nullray/profiles/userfile"
	"nullray/sandbox"
)

// ReadDenials gives the paths of the Read deny rules, for a cell's policy. It runs in an
// inspector, and refuses the files that the agent would.
func ReadDenials(sources profiles.RuleSources) ([]sandbox.Unreadable, error) {
	tree := Tree{Workspace: sources.Workspace, Home: sources.Home}
	administrators, err := AdministratorsRules(sources.Administrators)
	if err != nil {
		return nil, err
	}
	saved, err := savedDenials(sources.Saved.Name, sources.Saved.Text)
	if err != nil {
		return nil, err
	}
	patterns := tree.Denied(slices.Concat(administrators, saved), "")
	for _, file := range sources.Settings {
		rules, err := ParseSettings(file.Name, file.Text)
		if err != nil {
			return nil, err
		}
		patterns = append(patterns, tree.Denied(rules.Deny, file.Name)...)
	}
	for _, file := range sources.Claude {
		for _, text := range file.Rules {
			// The agent names a rule that it cannot apply.
			if rule, err := ClaudeDenial(text, file.Base); err == nil {
				patterns = append(patterns, tree.Denied([]Rule{rule}, file.Path)...)
			}
		}
	}
	return patterns, nil
}

func savedDenials(name, text string) ([]Rule, error) {
	file, err := userfile.DecodeJSON[struct{ Data savedRules }](name, text)
	if err != nil {
		return nil, fmt.Errorf("%w; repair or remove the file", err)
	}
	rules, err := ParseRules(file.Data.Deny, true)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return rules, nil
}

// DeniesPaths reports whether the rule, in a deny list, is one that the jail holds.
func (r Rule) DeniesPaths() bool { return r.family == agent.Read && r.globs != nil }

// Denied gives the patterns of the Read rules among these, which stand in file. One that
// leads through a link counts also for where that leads.
func (t Tree) Denied(rules []Rule, file string) (patterns []sandbox.Unreadable) {
	for _, rule := range rules {
		if !rule.DeniesPaths() {
			continue
		}
		for _, pattern := range t.patterns(rule) {
			base, glob := doublestar.SplitPattern(pattern)
			if !filepath.IsAbs(base) {
				base = filepath.Join(t.Workspace, base)
			}
			for _, spelling := range slices.Compact([]string{filepath.Clean(base), followLinks(base)}) {
				patterns = append(patterns, sandbox.Unreadable{Rule: rule.text, File: file, Base: spelling, Glob: glob})
			}
		}
	}
	return patterns
}
