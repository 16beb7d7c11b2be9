package manual

import (
	"fmt"
	"slices"
	"strings"

	"nullray/profiles/setting"
)

// Completions is the script for bash, zsh or fish.
func Completions(shell string) string {
	flags := slices.DeleteFunc(setting.Table(), func(e *setting.Entry) bool { return !hasFlag(e) })
	switch shell {
	case "zsh":
		return zsh(flags)
	case "fish":
		return fish(flags)
	}
	return bash(flags)
}

func bash(flags []*setting.Entry) string {
	var names []string
	var cases strings.Builder
	for _, e := range flags {
		names = append(names, "--"+e.Flag)
		pattern := strings.TrimSuffix("--"+e.Flag+"|-"+e.Short, "|-")
		if len(e.Choices) > 0 {
			fmt.Fprintf(&cases, "\t%s) words='%s' ;;\n", pattern, strings.Join(e.Choices, " "))
		}
	}
	return fmt.Sprintf(`_nullray() {
	local current=${COMP_WORDS[COMP_CWORD]#=} flag=${COMP_WORDS[COMP_CWORD-1]} words=
	[[ $flag != = ]] || flag=${COMP_WORDS[COMP_CWORD-2]}
	case $flag in
%s	esac
	if [[ $current == -* ]]; then
		words='%s'
	elif ((COMP_CWORD == 1)); then
		words='%s'
	fi
	mapfile -t COMPREPLY < <(compgen -W "$words" -- "$current")
}
complete -o default -F _nullray nullray
`, cases.String(), strings.Join(names, " "), strings.Join(subcommands, " "))
}

func zsh(flags []*setting.Entry) string {
	quote := strings.NewReplacer("'", `'\''`, "[", `\[`, "]", `\]`, ":", `\:`).Replace
	var out strings.Builder
	out.WriteString("#compdef nullray\n_arguments -S \\\n")
	for _, e := range flags {
		value := ""
		if e.Arg != "" {
			value = ":" + quote(e.Arg) + ":_files"
		}
		if len(e.Choices) > 0 {
			value = ":" + quote(e.Arg) + ":(" + strings.Join(e.Choices, " ") + ")"
		}
		long := e.Flag
		if value != "" {
			long += "=" // or the value is the next word
		}
		if value != "" && e.Bare != "" {
			value = ":" + value
		}
		fmt.Fprintf(&out, "\t'--%s[%s]%s' \\\n", long, quote(e.Help), value)
		if e.Short != "" {
			fmt.Fprintf(&out, "\t'-%s[%s]%s' \\\n", e.Short, quote(e.Help), value)
		}
	}
	return out.String() + "\t'1::command:(" + strings.Join(subcommands, " ") + ")' '*:prompt:_files'\n"
}

func fish(flags []*setting.Entry) string {
	quote := strings.NewReplacer(`\`, `\\`, "'", `\'`).Replace
	var out strings.Builder
	fmt.Fprintf(&out, "complete -c nullray -n __fish_use_subcommand -a '%s'\n", strings.Join(subcommands, " "))
	for _, e := range flags {
		out.WriteString("complete -c nullray -l " + e.Flag)
		if e.Short != "" {
			out.WriteString(" -s " + e.Short)
		}
		if len(e.Choices) > 0 {
			out.WriteString(" -x -a '" + strings.Join(e.Choices, " ") + "'")
		} else if e.Arg != "" {
			out.WriteString(" -r")
		}
		out.WriteString(" -d '" + quote(e.Help) + "'\n")
	}
	return out.String()
}
