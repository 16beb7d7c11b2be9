package monorepo

import (
	"slices"
	"strings"
)

// Tools are the programs that are checked.
func Tools() []string { return []string{"npm", "pnpm", "yarn"} }

// installers are the subcommands that write the root's node_modules or lock file.
func installers(tool string) string {
	const common = "add dedupe install link remove unlink upgrade up "
	return common + map[string]string{
		"npm":  "ci cit clean-install ddp i ic in ins inst insta instal install-ci-test install-clean install-test isntall it ln prune r rm un uninstall update",
		"pnpm": "ci i import install-test it ln patch-commit patch-remove prune rm un uninstall update",
		"yarn": "unplug upgrade-interactive",
	}[tool]
}

func isOneOf(word, list string) bool { return slices.Contains(strings.Fields(list), word) }

// commandLine has a tool's operands, and its options with their values.
type commandLine struct {
	tool     string
	operands []string
	options  map[string]string
}

func parse(tool string, args []string) commandLine {
	valued := "--cache --cwd --dir --filter --location --loglevel --prefix --registry --reporter --userconfig --workspace -C -F"
	if tool == "npm" {
		valued += " -w"
	}
	line := commandLine{tool: tool, options: map[string]string{}}
	for i := 0; i < len(args) && args[i] != "--"; i++ {
		name, value, hasValue := strings.Cut(args[i], "=")
		if !strings.HasPrefix(name, "-") {
			line.operands = append(line.operands, args[i])
			continue
		}
		if !hasValue && isOneOf(name, valued) && i+1 < len(args) {
			i++
			value = args[i]
		}
		line.options[name] = value
	}
	return line
}

func (l commandLine) has(options string) bool {
	return slices.ContainsFunc(strings.Fields(options), func(name string) bool {
		value, isGiven := l.options[name]
		return isGiven && value != "false"
	})
}

// installsAtRoot holds for a command that would, if it ran in a monorepo's package.
func (l commandLine) installsAtRoot() bool {
	staysLocal := l.has("--no-workspaces --ignore-workspace") || l.options["--workspaces"] == "false" || l.tool == "npm" && l.has("--prefix -C")
	if staysLocal || l.has("--dry-run --global -g --help -h --version -v") || l.options["--location"] == "global" {
		return false
	}
	words := l.operands
	if l.tool == "yarn" && len(words) > 2 && words[0] == "workspace" {
		words = words[2:]
	}
	switch {
	case len(words) == 0:
		return l.tool == "yarn"
	case len(words) > 1 && isOneOf(l.tool+"/"+words[0]+"/"+words[1], "npm/audit/fix yarn/workspaces/focus"):
		return true
	case len(words) > 1 && l.tool == "npm" && words[0] == "version":
		return !l.has("--no-workspaces-update") && l.options["--workspaces-update"] != "false"
	}
	return isOneOf(words[0], installers(l.tool))
}
