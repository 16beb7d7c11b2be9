package inside

import (
	"path/filepath"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"nullray/sandbox/confine"
)

// commandLine is what a command shows of itself before it runs. Only notes and rescues go by it, never a guard.
type commandLine struct {
	calls [][]string
	words []string // of the calls, redirections and assignments
}

// readCommandLine looks into the script of "sh -c", in which it expands ~, $HOME and $TMPDIR.
func readCommandLine(jail *confine.Cell, argv []string) commandLine {
	const maxScriptBytes = 64 << 10
	script := argv[len(argv)-1]
	if !slices.Contains([]string{"sh", "bash", "dash", "zsh"}, filepath.Base(argv[0])) || !slices.Contains(argv, "-c") {
		return commandLine{[][]string{argv}, argv}
	}
	var line commandLine
	file, err := syntax.NewParser().Parse(strings.NewReader(script[:min(len(script), maxScriptBytes)]), "")
	if err != nil {
		return line
	}
	syntax.Walk(file, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.Word:
			line.words = append(line.words, expandWord(jail, node))
		case *syntax.CallExpr:
			var call []string
			for _, word := range node.Args {
				call = append(call, expandWord(jail, word))
			}
			line.calls = append(line.calls, call)
		}
		return true
	})
	return line
}

func expandWord(jail *confine.Cell, word *syntax.Word) string {
	text := expandParts(jail, word.Parts)
	if _, isBare := word.Parts[0].(*syntax.Lit); isBare && (text == "~" || strings.HasPrefix(text, "~/")) {
		return jail.Home() + text[1:]
	}
	return text
}

// expandParts gives * for what it cannot know.
func expandParts(jail *confine.Cell, parts []syntax.WordPart) string {
	var text strings.Builder
	for _, part := range parts {
		switch part := part.(type) {
		case *syntax.Lit:
			text.WriteString(strings.ReplaceAll(part.Value, `\ `, " "))
		case *syntax.SglQuoted:
			text.WriteString(part.Value)
		case *syntax.DblQuoted:
			text.WriteString(expandParts(jail, part.Parts))
		case *syntax.ParamExp:
			if part.Param != nil && (part.Param.Value == "HOME" || part.Param.Value == "TMPDIR") {
				text.WriteString(jail.Getenv(part.Param.Value))
			} else {
				text.WriteByte('*')
			}
		default:
			text.WriteByte('*')
		}
	}
	return text.String()
}
