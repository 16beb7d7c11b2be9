package permit

import (
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"github.com/tidwall/match"

	"nullray/agent"
)

// claudeTools are Claude Code's names for the tools that have no family.
var claudeTools = [...]struct{ theirs, ours string }{
	{"*", "*"}, {"LS", "list_dir"}, {"WebFetch", "fetch_url"}, {"WebSearch", "web_search"}, {"Task", "task"}, {"Agent", "task"},
	{"TodoWrite", "todo_write"}, {"Skill", "load_skill"}, {"AskUserQuestion", "ask_question"},
}

// ErrNoSuchTool is ClaudeDenial's answer to a rule for a tool that nullray does not have.
var ErrNoSuchTool = errors.New("nullray has no such tool")

// ClaudeDenial reads a deny rule in Claude Code's syntax. A /path starts at base. Where a
// rule can be read in two ways, it denies both.
func ClaudeDenial(text, base string) (Rule, error) {
	r := Rule{text: strings.TrimSpace(text)}
	name, rest, hasScope := strings.Cut(r.text, "(")
	scope, closed := strings.CutSuffix(rest, ")")
	name, scope = strings.TrimSpace(name), strings.TrimSpace(scope)
	if hasScope && !closed {
		return r, errors.New("its bracket is not closed")
	}
	if scope == "*" {
		scope = ""
	}
	if name == "NotebookEdit" {
		name = "Edit"
		if scope == "" {
			scope = "*.ipynb"
		}
	}
	r.family = familyNamed(name)
	switch {
	case r.family == "":
		return r, r.parseClaudeTool(name, scope)
	case scope == "":
	case r.family == agent.Bash:
		r.parseClaudeCommand(scope)
	default:
		return r, r.parseClaudePath(scope, base)
	}
	return r, nil
}

func (r *Rule) parseClaudeTool(name, scope string) error {
	if strings.HasPrefix(name, "mcp__") {
		r.tool = name
	}
	for _, tool := range claudeTools {
		if tool.theirs == name {
			r.tool = tool.ours
		}
	}
	host, isHost := strings.CutPrefix(scope, "domain:")
	switch {
	case r.tool == "":
		return ErrNoSuchTool
	case isHost && name == "WebFetch":
		r.host = plainHost(host)
	case scope != "":
		return errors.New("nullray can deny that tool only as a whole")
	}
	return nil
}

func plainHost(host string) string {
	return strings.TrimSuffix(strings.ToLower(strings.TrimSpace(host)), ".")
}

// CheckFetch refuses a host that a deny rule names. Each redirect must pass it too.
func (p Policy) CheckFetch(host string) error {
	for _, rule := range p.Deny {
		if rule.host != "" && matchesText(plainHost(host), rule.host) {
			return errors.New("the deny rule " + rule.text + " matches")
		}
	}
	return nil
}

// parseClaudeCommand keeps the scope as a pattern for a command's text, which is how Claude Code
// takes it. Where it is also a rule of nullray's, that sees through the order of options.
func (r *Rule) parseClaudeCommand(scope string) {
	literal := strings.NewReplacer(`\(`, "(", `\)`, ")", `\*`, `\*`, `\`, `\\`, "?", `\?`)
	start, isPrefix := strings.CutSuffix(scope, ":*")
	if !isPrefix {
		start, isPrefix = strings.CutSuffix(scope, " *")
	}
	r.spelt = []string{literal.Replace(start)}
	if isPrefix {
		r.spelt = append(r.spelt, literal.Replace(start)+" *")
	}
	// A pattern such as "* --force" names no program, and would make every line with a variable a prompt.
	if own := (Rule{}); !strings.HasPrefix(scope, "*") && own.parseCommand(scope, true) == nil {
		r.words, r.prefix = own.words, own.prefix
	}
}

func (r *Rule) parseClaudePath(scope, base string) error {
	if scope[0] == '!' || !doublestar.ValidatePattern(scope) {
		return errors.New("nullray takes no exception with !, and no unclosed [ or {")
	}
	first, rest, _ := strings.Cut(scope, "/")
	if !isOneOf(first, "~ . ..") && first != "" && (rest == "" || rest == "**") {
		scope = "**/" + scope // one name counts at any depth
	}
	spellings := []string{scope}
	if first != "~" && !strings.HasPrefix(scope, "//") {
		spellings = append(spellings, "/"+filepath.Join(escapeGlob(base), scope))
	}
	for _, spelling := range spellings {
		r.globs = append(r.globs, globsFor(spelling)...)
	}
	return nil
}

// deniesAsSpelt matches the rule's patterns against the whole line, and each command in it.
func (r Rule) deniesAsSpelt(line string, commands []command) bool {
	if r.spelt == nil {
		return false
	}
	texts := []string{strings.TrimSpace(line)}
	for _, c := range commands {
		words := make([]string, len(c))
		for i, w := range c {
			words[i] = w.text
		}
		texts = append(texts, strings.Join(words, " "))
	}
	return slices.ContainsFunc(r.spelt, func(pattern string) bool {
		return slices.ContainsFunc(texts, func(text string) bool { return text != "" && matchesText(text, pattern) })
	})
}

// matchesText gives up, and so denies, where a project's pattern would take for ever.
func matchesText(text, pattern string) bool {
	const effort = 100
	matched, gaveUp := match.MatchLimit(text, pattern, effort)
	return matched || gaveUp
}
