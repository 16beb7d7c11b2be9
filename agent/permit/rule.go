package permit

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"github.com/tidwall/match"

	"nullray/agent"
)

// Rule is one entry of an allow or deny list: Read, Edit(src/**), Bash(npm test:*)
// or a tool's name.
type Rule struct {
	// File is named in a refusal, where the user cannot take the rule back.
	File string

	text   string
	family agent.Family
	tool   string   // a pattern, when there is no family
	globs  []string // relative to the workspace, absolute, or under ~/
	words  command  // with prefix, what a command starts with; else all of it
	prefix bool
	line   string   // a whole shell line, to be matched as it is
	spelt  []string // patterns for the text of a command, in a rule of Claude Code's
	host   string   // a pattern for the hosts that tool may not fetch from
	saved  bool     // it was agreed to at a prompt, for the sake of one command
}

func (r Rule) String() string { return r.text }

// Tool is the tool that the rule names, if it names one and no family.
func (r Rule) Tool() string { return r.tool }

// ParseRule reads a rule of the allow list, or with deny, of the deny list.
func ParseRule(text string, deny bool) (Rule, error) {
	r := Rule{text: strings.TrimSpace(text)}
	if err := r.parse(deny); err != nil {
		return r, fmt.Errorf("rule %q: %w", text, err)
	}
	return r, nil
}

func (r *Rule) parse(deny bool) error {
	name, rest, hasScope := strings.Cut(r.text, "(")
	scope, closed := strings.CutSuffix(rest, ")")
	name, scope = strings.TrimSpace(name), strings.TrimSpace(scope)
	r.family = familyNamed(name)
	if deny && closed {
		var err error
		scope, err = tidyDenial(r.family, scope)
		if err != nil {
			return err
		}
	}
	switch {
	case r.family == "" && (hasScope || !isToolName(name)):
		return errors.New("use Read, Grep, Glob, Edit or Bash, or a tool's name alone")
	case r.family == "":
		r.tool = name
	case !hasScope:
	case !closed || scope == "":
		return errors.New("write it as Edit(src/**) or Bash(npm test:*)")
	case r.family == agent.Bash:
		return r.parseCommand(scope, deny)
	case !doublestar.ValidatePattern(scope) || slices.Contains(strings.Split(scope, "/"), "..") || scope[0] == '!':
		return errors.New("use a pattern such as src/** or *.pem, without .. or a leading ! in it")
	default:
		r.globs = globsFor(scope)
		// A folder may have brackets or braces in its name, as app/[id] and {{name}} have.
		if deny && strings.ContainsAny(scope, "[{") && !strings.Contains(scope, `\`) {
			r.globs = append(r.globs, globsFor(strings.NewReplacer("[", `\[`, "{", `\{`, "}", `\}`).Replace(scope))...)
		}
	}
	return nil
}

func familyNamed(name string) agent.Family {
	if isOneOf(strings.ToLower(name), "write multiedit") {
		return agent.Edit
	}
	for _, family := range [...]agent.Family{agent.Read, agent.Grep, agent.Glob, agent.Edit, agent.Bash} {
		if strings.EqualFold(name, string(family)) {
			return family
		}
	}
	return ""
}

func isToolName(name string) bool {
	return name != "" && name[0] >= 'a' && name[0] <= 'z' && !strings.ContainsAny(name, " \t\n,:)")
}

// globsFor reads a pattern as .gitignore does: a bare name matches at any depth,
// and a folder stands for all that it holds.
func globsFor(scope string) (globs []string) {
	roots := []string{strings.TrimSuffix(scope, "/")}
	switch root := roots[0]; {
	case root == "." || root == "":
		roots[0] = "**"
	case strings.HasPrefix(root, "//"):
		roots[0] = root[1:]
	case strings.HasPrefix(root, "/"):
		roots = append(roots, root[1:])
	case strings.HasPrefix(root, "./"):
		roots[0] = root[2:]
	case root != "~" && !strings.Contains(root, "/"):
		roots[0] = "**/" + root
	}
	for _, root := range roots {
		globs = append(globs, root, root+"/**")
	}
	return globs
}

func (r *Rule) parseCommand(scope string, deny bool) error {
	scope, r.prefix = strings.CutSuffix(scope, ":*")
	if scope == "*" || scope == "" {
		return nil
	}
	words, isSole := soleCommand(scope)
	switch {
	case isSole && !words.isDynamic():
		last := words[len(words)-1]
		r.words, r.prefix = words, r.prefix || last.kind == pattern && strings.HasSuffix(last.text, "*")
	case deny || r.prefix:
		return errors.New("name one command, without variables, pipes or redirections")
	default:
		r.line = scope
	}
	return nil
}

// isBare reports whether the rule covers every call of its family or tool.
func (r Rule) isBare() bool {
	return r.globs == nil && r.words == nil && r.line == "" && r.spelt == nil && r.host == ""
}

func (r Rule) names(tool string, family agent.Family) bool {
	if r.family != "" {
		return r.family == family
	}
	return match.Match(tool, r.tool) || strings.HasPrefix(r.tool, "mcp__") && strings.HasPrefix(tool, r.tool+"__")
}

func (w word) isStar() bool { return w == word{"*", pattern} }

func (w word) matches(text string) bool {
	return w.text == text || w.kind == pattern && match.Match(text, w.text)
}

// allows is strict: the command has the rule's words, as written and in order.
func (r Rule) allows(c command) bool {
	// Who saves "go test:*" has not been shown -exec, which runs any program.
	if r.saved && r.prefix && r.words != nil && harmlessPrefix(r.words) == len(r.words) && harmlessPrefix(c) == 0 {
		return false
	}
	return r.words != nil && fits(r.words, c, r.prefix, func(int) bool { return false },
		func(want, got word) bool {
			return got.kind != dynamic && want.matches(got.text) && (got.kind == literal || want.kind == pattern)
		})
}

// denies is generous: the program may have a folder, and options may come in any
// order or grouping. With guess, a dynamic word is whatever would match.
func (r Rule) denies(c command, guess bool) bool {
	if r.words == nil || !r.words[0].matches(c[0].text) && !(word{r.words.program(), r.words[0].kind}).matches(c.program()) {
		return false
	}
	wanted, args := r.words[1:], c[1:]
	if guess && args.isDynamic() {
		// A dynamic word can be many words, so only the operands before it can rule a match out.
		args = args[:slices.IndexFunc(args, func(w word) bool { return w.kind == dynamic })]
		for n := len(operands(wanted)); n > 0; n-- {
			if fitsOperands(operands(wanted)[:n], args, n == len(operands(wanted)) && r.prefix) {
				return true
			}
		}
		return fitsOperands(nil, args, len(operands(wanted)) == 0 && r.prefix)
	}
	for _, w := range wanted {
		if w.isFlag() && !hasOption(args, w) {
			return false
		}
	}
	return fitsOperands(operands(wanted), args, r.prefix)
}

// fitsOperands passes over options, and over the word after one, which may be its value.
func fitsOperands(wanted, args command, prefix bool) bool {
	return fits(wanted, args, prefix,
		func(i int) bool {
			return args[i].isFlag() || i > 0 && args[i-1].isFlag() && (prefix || len(wanted) > 0 && i < len(args)-1)
		},
		func(want, got word) bool { return got.kind != dynamic && want.matches(got.text) })
}

func hasOption(args command, option word) bool {
	synonyms := func(name string) string {
		for _, group := range [...]string{"-r -R --recursive", "-f --force"} {
			if isOneOf(name, group) {
				return group
			}
		}
		return name
	}
	if slices.ContainsFunc(args, func(w word) bool { return option.matches(w.text) }) {
		return true
	}
	if strings.HasPrefix(option.text, "--") {
		return args.hasFlag(synonyms(option.text))
	}
	return !strings.ContainsFunc(strings.TrimSuffix(option.text[1:], "*"), func(letter rune) bool {
		return !args.hasFlag(synonyms("-" + string(letter)))
	})
}

// fits matches args against wanted, in which a lone * is any number of words.
func fits(wanted, args command, prefix bool, skippable func(int) bool, same func(want, got word) bool) bool {
	// reached[n]: the arguments so far can account for the first n wanted words.
	reached := make([]bool, len(wanted)+1)
	reached[0] = true
	for i := 0; ; i++ {
		for n, want := range wanted {
			reached[n+1] = reached[n+1] || reached[n] && want.isStar()
		}
		if done := reached[len(wanted)]; i == len(args) || done && prefix {
			return done
		}
		for n := len(wanted); n >= 0; n-- {
			stays := reached[n] && (skippable(i) || n < len(wanted) && wanted[n].isStar())
			reached[n] = stays || n > 0 && reached[n-1] && same(wanted[n-1], args[i])
		}
	}
}
