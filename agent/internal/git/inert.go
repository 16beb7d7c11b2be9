package git

import (
	"fmt"
	"slices"
	"strings"
)

// inertFlags switch off what no configuration key does. Looking into a submodule
// would run git there, under the submodule's own filters.
func inertFlags(verb string) []string {
	switch verb {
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

// environment outranks every configuration file. keys are those of the filters,
// merge drivers and hooks that the files define.
func environment(keys []string) []string {
	config := [][2]string{
		{"core.fsmonitor", ""}, {"core.hooksPath", "/dev/null"}, {"core.alternateRefsCommand", "true"},
		{"log.showSignature", "false"}, {"merge.verifySignatures", "false"}, {"commit.gpgSign", "false"}, {"tag.gpgSign", "false"},
		{"gc.auto", "0"}, {"maintenance.auto", "false"}, {"submodule.recurse", "false"}, {"status.submoduleSummary", "false"},
		// The rest keeps the output in the form that its readers expect.
		{"color.ui", "false"}, {"color.status", "false"}, {"color.branch", "false"}, {"core.quotePath", "false"},
		{"diff.submodule", "short"}, {"diff.noprefix", "false"}, {"diff.mnemonicPrefix", "false"}, {"diff.relative", "false"},
		{"diff.srcPrefix", "a/"}, {"diff.dstPrefix", "b/"}, {"diff.suppressBlankEmpty", "false"}, {"diff.orderFile", "/dev/null"},
	}
	for _, key := range slices.Compact(slices.Sorted(slices.Values(keys))) {
		if value, runs := inertValue(key); runs {
			config = append(config, [2]string{key, value})
		}
	}
	env := []string{
		"LC_ALL=C", "GIT_OPTIONAL_LOCKS=0", "GIT_TERMINAL_PROMPT=0", "GIT_EDITOR=true", "GIT_NO_REPLACE_OBJECTS=1",
		// A partial clone would fetch what it lacks, through a transport that it names itself.
		"GIT_NO_LAZY_FETCH=1", "GIT_ALLOW_PROTOCOL=none",
	}
	return append(env, configEnvironment(config)...)
}

func configEnvironment(config [][2]string) []string {
	env := []string{fmt.Sprint("GIT_CONFIG_COUNT=", len(config))}
	for i, pair := range config {
		env = append(env, fmt.Sprintf("GIT_CONFIG_KEY_%d=%s", i, pair[0]), fmt.Sprintf("GIT_CONFIG_VALUE_%d=%s", i, pair[1]))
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
