package permit

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"nullray/agent"
)

// denies reports whether a deny rule certainly matches. What may not be read may
// not be searched or edited either, nor named in a command.
func (p Policy) denies(rule Rule, r request) bool {
	switch {
	case rule.isBare():
		return rule.names(r.tool.Name, r.Family) || rule.family == agent.Read && r.Family != "" && r.Family != agent.Bash ||
			rule.family == agent.Edit && len(r.script.writes) > 0
	case rule.family == agent.Bash:
		return slices.ContainsFunc(r.script.commands, func(c command) bool { return rule.denies(c, false) }) || rule.deniesAsSpelt(r.Command, r.script.commands)
	}
	var names []string
	if rule.family == r.Family || rule.family == agent.Read {
		names = slices.Clone(r.Paths)
	}
	for _, w := range r.script.pathsFor(rule.family) {
		names = append(names, p.places(r.script, w)...)
	}
	return slices.ContainsFunc(names, func(name string) bool {
		return slices.ContainsFunc(p.spellings(name), func(absolute string) bool { return p.matches(rule, absolute) })
	})
}

// pathsFor lists the words that the script may read or change as files.
func (s *script) pathsFor(family agent.Family) (words []word) {
	if family != agent.Read && family != agent.Edit {
		return nil
	}
	words = slices.Clone(s.writes)
	if family == agent.Read {
		words = append(words, s.reads...)
	}
	for _, c := range s.commands {
		named := operands(c[1:])
		switch name := c.program(); {
		case isOneOf(name, "echo printf"):
		case family == agent.Read && isOneOf(name, "grep egrep fgrep rg") && !c.hasFlag("-e -f --regexp --file --files"):
			words = append(words, named[len(named.first()):]...) // the first is the pattern
		case family == agent.Read, isOneOf(name, "rm rmdir unlink mv tee touch truncate chmod shred"), name == "sed" && c.hasFlag("-i --in-place"):
			words = append(words, named...)
		case isOneOf(name, "cp ln install") && len(named) > 0:
			words = append(words, named[len(named)-1])
		}
	}
	return words
}

// mayDeny reports whether a deny rule could match once the line is expanded.
func (p Policy) mayDeny(rule Rule, r request) bool {
	if rule.globs != nil {
		return slices.ContainsFunc(r.Paths, func(name string) bool { return followLinks(p.absolute(name)) == proc })
	}
	return rule.words != nil &&
		(r.script.hidden != "" || slices.ContainsFunc(r.script.commands, func(c command) bool { return rule.denies(c, true) }))
}

// allowing gives the allow rules that between them cover all of the call, or nil.
func (p Policy) allowing(r request) (used []string) {
	covered := func(covers func(Rule) bool) bool {
		at := slices.IndexFunc(p.Allow, covers)
		if at >= 0 && !slices.Contains(used, p.Allow[at].text) {
			used = append(used, p.Allow[at].text)
		}
		return at >= 0
	}
	coveredPath := func(family agent.Family, name string) bool {
		return covered(func(rule Rule) bool {
			return rule.family == family &&
				(rule.isBare() || every(p.spellings(name), func(absolute string) bool { return p.matches(rule, absolute) }))
		})
	}
	s := r.script
	switch {
	case len(p.Allow) == 0:
	case covered(func(rule Rule) bool {
		return rule.names(r.tool.Name, r.Family) && (rule.isBare() || rule.line != "" && rule.line == strings.TrimSpace(r.Command))
	}),
		r.Family != agent.Bash && every(r.Paths, func(name string) bool { return coveredPath(r.Family, name) }),
		r.Family == agent.Bash && s.unclear == "" &&
			every(s.commands, func(c command) bool {
				return covered(func(rule Rule) bool { return rule.allows(c) }) || p.needsNoRule(s, c)
			}) &&
			// A rule of exact words does not show what a command is given to read.
			every(s.fed, func(c command) bool {
				return covered(func(rule Rule) bool { return rule.prefix && rule.allows(c) }) || p.needsNoRule(s, c)
			}) &&
			every(s.reads, func(w word) bool { return p.staysInside(s, w) }) &&
			every(s.writes, func(w word) bool {
				return every(p.places(s, w), func(name string) bool { return coveredPath(agent.Edit, name) })
			}):
		return used
	}
	return nil
}

func (p Policy) needsNoRule(s *script, c command) bool {
	return c.isPlainWrapper() || p.isLocalChdir(s, c)
}

// suggest gives the narrowest useful rules that would allow the call.
func (p Policy) suggest(r request) []Rule {
	var choices [][]string
	switch r.Family {
	case "":
		choices = [][]string{{r.tool.Name}}
	case agent.Bash:
		choices = [][]string{p.commandRules(r.script), {"Bash(" + strings.TrimSpace(r.Command) + ")"}}
	default:
		choices = [][]string{p.pathRules(r)}
	}
	for i, texts := range choices {
		rules, err := ParseRules(texts, false)
		// A line that happens to read as a wildcard rule would allow more than the user saw.
		if err != nil || len(rules) == 0 || i > 0 && rules[0].line == "" {
			continue
		}
		with := p
		with.Allow = slices.Concat(p.Allow, rules)
		if with.allowing(r) != nil {
			return rules
		}
	}
	return nil
}

func (p Policy) pathRules(r request) (texts []string) {
	for _, name := range r.Paths {
		if relative, ok := p.inside(p.absolute(name)); ok {
			texts = append(texts, string(r.Family)+"(./"+escapeGlob(relative)+")")
		}
	}
	return slices.Compact(texts)
}

func (p Policy) commandRules(s *script) (texts []string) {
	const most = 6 // more than a user will read
	for _, c := range s.commands {
		if p.needsNoRule(s, c) || slices.ContainsFunc(p.Allow, func(rule Rule) bool { return rule.allows(c) }) {
			continue
		}
		words, suffix := c, ""
		if n := harmlessPrefix(c); n > 0 {
			words, suffix = c[:n], ":*"
		}
		quoted := make([]string, len(words))
		for i, w := range words {
			quoted[i], _ = syntax.Quote(w.text, syntax.LangBash)
		}
		if text := "Bash(" + strings.Join(quoted, " ") + suffix + ")"; !slices.Contains(texts, text) {
			texts = append(texts, text)
		}
		if len(texts) > most {
			return nil
		}
	}
	return texts
}
