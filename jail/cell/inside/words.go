package inside

import (
	"path/filepath"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"nullray/sandbox/confine"
)

// wordsOf gives those that may lie under ~: a command's arguments or, for "sh -c", its script's words with ~ and $HOME expanded.
// Only notes go by them, never a guard.
func wordsOf(jail *confine.Cell, argv []string) (words []string) {
	const maxScriptBytes = 64 << 10
	if !slices.Contains([]string{"sh", "bash", "dash", "zsh"}, filepath.Base(argv[0])) || !slices.Contains(argv, "-c") {
		return argv
	}
	script := argv[len(argv)-1]
	if !strings.Contains(script, "~") && !strings.Contains(script, "HOME") && !strings.Contains(script, jail.Home()) {
		return nil // as most do, it names nothing there
	}
	file, err := syntax.NewParser().Parse(strings.NewReader(script[:min(len(script), maxScriptBytes)]), "")
	if err != nil {
		return nil
	}
	syntax.Walk(file, func(node syntax.Node) bool {
		if word, isWord := node.(*syntax.Word); isWord && len(word.Parts) > 0 {
			words = append(words, expandWord(jail, word))
		}
		return true
	})
	return words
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
			if part.Param != nil && part.Param.Value == "HOME" {
				text.WriteString(jail.Home())
			} else {
				text.WriteByte('*')
			}
		default:
			text.WriteByte('*')
		}
	}
	return text.String()
}
