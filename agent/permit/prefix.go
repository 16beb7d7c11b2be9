package permit

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"nullray/agent"
)

// launchers start the project's own copy of the tool that follows them.
var launchers = [...]struct{ programs, subcommand string }{
	{"python python3", "-m"}, {"uv poetry pdm pipenv hatch", "run"}, {"pnpm npm yarn bundle", "exec"}, {"npx bunx pnpm yarn", ""},
}

// launched are the only names that count after a launcher. It would fetch a package for any other, such as ls.
const launched = "python python3 pytest unittest mypy flake8 pylint ruff pyright tox nox tsc eslint jest vitest mocha playwright biome rspec rubocop"

// testers are habits of which adaptive knows nothing, so they only shape a proposed rule.
var testers = [...]habit{
	{programs: "rspec rubocop phpunit mocha biome tox nox pyright"},
	{programs: "playwright", subcommands: "test"},
	{programs: "dotnet swift mix deno bun zig", subcommands: "build test"},
	{programs: "mvn mvnw gradle gradlew", subcommands: "build test check verify compile", unless: "-I --init-script"},
}

// harmlessPrefix is how many words name a habit, such as "go test" or "uv run pytest", or else 0.
func harmlessPrefix(c command) int {
	if len(c) > 2 && isOneOf(c.program(), "npm pnpm yarn bun") && c[1].text == "run" {
		if c[2].isFlag() || c[2].kind != literal || c[3:].hasFlag("--script-shell --node-options") {
			return 0
		}
		return 3 // with the script's name
	}
	launcher := 0
	for range maxNesting {
		if n := habitLength(c[launcher:]); n > 0 {
			return launcher + n
		}
		n := launcherLength(c[launcher:])
		if n == 0 || !isOneOf(c[launcher+n].text, launched) {
			break
		}
		launcher += n
	}
	return 0
}

func habitLength(c command) int {
	for _, h := range slices.Concat(habits[:], testers[:]) {
		switch {
		case !isOneOf(c.program(), h.programs), h.writes, c[1:].hasFlag(h.unless):
		case h.subcommands == "":
			return 1
		case len(c) > 1 && isOneOf(c[1].text, h.subcommands):
			return 2
		}
	}
	return 0
}

// launcherLength is 0 unless the command has a launcher and something to launch.
func launcherLength(c command) int {
	for _, l := range launchers {
		switch {
		case !isOneOf(c.program(), l.programs):
		case l.subcommand == "" && len(c) > 1 && !c[1].isFlag():
			return 1
		case len(c) > 2 && c[1].text == l.subcommand:
			return 2
		}
	}
	return 0
}

// Scope is what a rule for commands has between its brackets.
func (r Rule) Scope() string { return strings.TrimSuffix(strings.TrimPrefix(r.text, "Bash("), ")") }

// EditedRules reads the scopes that the user has written in place of those proposed for a call.
// They must cover that call, or a slip would be saved unnoticed.
func (p Policy) EditedRules(tool *agent.Tool, action agent.Action, scopes []string) (rules []Rule, err error) {
	for _, scope := range scopes {
		if !strings.HasPrefix(scope, "Bash(") {
			scope = "Bash(" + scope + ")"
		}
		rule, err := ParseRule(scope, false)
		if err != nil {
			return nil, err
		}
		if rule.isBare() {
			return nil, errors.New("that would cover every command; name a program")
		}
		rule.saved = true
		rules = append(rules, rule)
	}
	p.Allow, p.RunsConfined = slices.Concat(p.Allow, rules), false
	if p.Judge(tool, action).Effect != Run {
		return nil, fmt.Errorf("%s does not cover this command; end a prefix with :*", strings.Join(Texts(rules), ", "))
	}
	return rules, nil
}
