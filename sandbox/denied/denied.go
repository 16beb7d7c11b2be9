// Package denied matches paths against the Read deny rules.
package denied

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"nullray/sandbox"
)

// Rules are patterns of deny rules. Their methods take clean, absolute paths.
type Rules []sandbox.Unreadable

// Match gives the text of the first rule that covers a path, or "".
func (rules Rules) Match(path string) string {
	for _, rule := range rules {
		relative, inside := below(path, rule)
		if inside && (rule.Glob == "**" || relative != "" && doublestar.MatchUnvalidated(rule.Glob, relative)) {
			return rule.Rule
		}
	}
	return ""
}

// MayHold is false for a folder in which no rule can cover anything.
func (rules Rules) MayHold(dir string) bool {
	return slices.ContainsFunc(rules, func(rule sandbox.Unreadable) bool {
		relative, inside := below(dir, rule)
		return sandbox.Within(rule.Base, dir) || inside && mayBegin(rule.Glob, relative)
	})
}

// Freeze reports whether the rules may keep something in a folder from changing: what they cover, or a file that they stand in.
func (rules Rules) Freeze(dir string) bool {
	return rules.MayHold(dir) || slices.ContainsFunc(rules, func(rule sandbox.Unreadable) bool { return sandbox.Within(rule.File, dir) })
}

// below gives a path as the rule's glob takes it.
func below(path string, rule sandbox.Unreadable) (relative string, inside bool) {
	if !sandbox.Within(path, rule.Base) {
		return "", false
	}
	relative = strings.TrimPrefix(path[len(rule.Base):], "/")
	if rule.Lead != "" {
		relative = filepath.Join(rule.Lead, relative)
	}
	return relative, true
}

// UnderEachName gives a pattern for each name that mounts give to its folder, or to a part in which it may match.
func UnderEachName(pattern sandbox.Unreadable, twins sandbox.Twins) (rules Rules) {
	for _, name := range twins.Names(pattern.Base) {
		moved := pattern
		moved.Base = name
		rules = append(rules, moved)
	}
	alone := Rules{pattern}
	for _, twin := range twins {
		lead, isInside := below(twin.Path, pattern)
		if isInside && twin.Path != pattern.Base && (alone.Match(twin.Path) != "" || alone.MayHold(twin.Path)) {
			part := pattern
			part.Base, part.Lead = twin.Other, lead
			rules = append(rules, part)
		}
	}
	return rules
}

// Through gives patterns for a link's target, which cover there what the rules cover by way of the link.
func (rules Rules) Through(link, target string) (moved Rules) {
	for _, rule := range rules {
		lead, isInside := below(link, rule)
		switch alone := (Rules{rule}); {
		case alone.Match(link) != "":
			moved = append(moved, sandbox.Unreadable{Rule: rule.Rule, File: rule.File, Base: target, Glob: "**"})
		case isInside && alone.MayHold(link):
			moved = append(moved, sandbox.Unreadable{Rule: rule.Rule, File: rule.File, Base: target, Glob: rule.Glob, Lead: lead})
		}
	}
	return moved
}

// mayBegin reports whether a glob may match a path that leads through this folder.
func mayBegin(glob, folder string) bool {
	for name := range strings.SplitSeq(folder, "/") {
		step, rest, goesOn := strings.Cut(glob, "/")
		// Each of these can span a slash.
		if strings.Contains(step, "**") || strings.ContainsAny(step, `{[\`) {
			return true
		}
		if !goesOn || !doublestar.MatchUnvalidated(step, name) {
			return false
		}
		glob = rest
	}
	return true
}

// Explain is what the user and the model are told of a path that a rule covers.
func Explain(path, rule string) string {
	return path + " cannot be read or changed in the jail: the deny rule " + rule + " matches, and no setting opens it"
}
