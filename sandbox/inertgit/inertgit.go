// Package inertgit switches off everything by which a repository makes git run a program.
// Each git command of nullray's own gets its environment from here.
package inertgit

import (
	"fmt"
	"slices"
	"strings"
)

// Setting is a configuration key and its value.
type Setting [2]string

// ProgramKeys matches the keys that name a program under a name of the repository's choice.
// No fixed setting covers those, so a command that may use one must look them up first.
const ProgramKeys = `^(filter|merge|hook)\..*\.`

// SignedInReflog is the message with which a branch moves to the signed copies of its commits.
const SignedInReflog = "nullray: sign"

// Environment disarms git, and outranks every configuration file. programKeys are those that
// match ProgramKeys. A command that needs a transport must follow it with GIT_ALLOW_PROTOCOL.
func Environment(programKeys []string, more ...Setting) []string {
	settings := append(unattended(),
		Setting{"core.hooksPath", "/dev/null"},
		Setting{"core.alternateRefsCommand", "true"},
		Setting{"credential.helper", ""},
		Setting{"log.showSignature", "false"},
		Setting{"merge.verifySignatures", "false"},
		Setting{"tag.gpgSign", "false"},
		Setting{"submodule.recurse", "false"},
		Setting{"status.submoduleSummary", "false"})
	for _, key := range slices.Compact(slices.Sorted(slices.Values(programKeys))) {
		if value, runs := inertValue(key); runs {
			settings = append(settings, Setting{key, value})
		}
	}
	return append(Variables(append(settings, more...)),
		"LC_ALL=C", "GIT_OPTIONAL_LOCKS=0", "GIT_TERMINAL_PROMPT=0", "GIT_EDITOR=true", "GIT_NO_REPLACE_OBJECTS=1",
		// A partial clone would fetch what it lacks, through a transport that it names itself.
		"GIT_NO_LAZY_FETCH=1", "GIT_ALLOW_PROTOCOL=none")
}

// WithHooks is the environment of a git that is meant to run the hooks in dir. Hooks run git
// themselves, so it leaves filters on.
func WithHooks(dir string) []string {
	return Variables(append(unattended(), Setting{"core.hooksPath", dir}))
}

// unattended stops the programs that git starts in the background, or that would ask the user.
func unattended() []Setting {
	return []Setting{{"core.fsmonitor", ""}, {"commit.gpgSign", "false"}, {"gc.auto", "0"}, {"maintenance.auto", "false"}}
}

// Flags follow a subcommand, and switch off what no configuration key does. Looking into a
// submodule would run git there, under the submodule's own filters.
func Flags(subcommand string) []string {
	switch subcommand {
	case "diff", "diff-files", "diff-index", "diff-tree", "log", "show":
		return []string{"--no-ext-diff", "--no-textconv", "--no-color", "--ignore-submodules=dirty"}
	case "status":
		return []string{"--ignore-submodules=dirty"}
	case "switch":
		return []string{"--quiet"} // or it lists the changes, in the new branch's submodules too
	case "blame":
		return []string{"--no-textconv"}
	}
	return nil
}

// Variables give git the settings, above those of every file.
func Variables(settings []Setting) []string {
	env := []string{fmt.Sprint("GIT_CONFIG_COUNT=", len(settings))}
	for i, setting := range settings {
		env = append(env, fmt.Sprintf("GIT_CONFIG_KEY_%d=%s", i, setting[0]), fmt.Sprintf("GIT_CONFIG_VALUE_%d=%s", i, setting[1]))
	}
	return env
}

func inertValue(key string) (value string, runs bool) {
	section, _, _ := strings.Cut(key, ".")
	switch section + key[max(0, strings.LastIndexByte(key, '.')):] {
	case "filter.clean", "filter.smudge", "filter.process":
		return "", true
	case "filter.required":
		return "false", true
	case "merge.driver":
		return "git merge-file %A %O %B", true
	case "hook.command":
		return "true", true
	}
	return "", false
}
