package foldergit

import (
	"slices"
	"strings"
)

// splitAtSubcommand parts git's own options from the subcommand and what follows it.
func splitAtSubcommand(args []string) (options, words []string) {
	at := 0
	for at < len(args) && strings.HasPrefix(args[at], "-") {
		if isOneOf(args[at], "-C -c --git-dir --work-tree --namespace --config-env --attr-source") {
			at++
		}
		at++
	}
	at = min(at, len(args))
	return args[:at], args[at:]
}

func isOneOf(word, words string) bool { return slices.Contains(strings.Fields(words), word) }

// commandLine is a subcommand's arguments.
type commandLine struct {
	options map[string]string
	// operands stand before "--", and paths after it.
	operands, paths []string
}

// parse follows gitcli(7). valued are the options that take the next word, with spaces between them.
func parse(args []string, valued string) commandLine {
	line := commandLine{options: map[string]string{}}
	next := func() (word string) {
		if len(args) > 0 {
			word, args = args[0], args[1:]
		}
		return word
	}
	for len(args) > 0 {
		word := next()
		switch {
		case word == "--":
			line.paths, args = args, nil
		case word == "-" || !strings.HasPrefix(word, "-"):
			line.operands = append(line.operands, word)
		case strings.HasPrefix(word, "--"):
			name, value, hasValue := strings.Cut(word, "=")
			if !hasValue && isOneOf(name, valued) {
				value = next()
			}
			line.options[name] = value
		default:
			line.addLetters(word[1:], valued, next)
		}
	}
	return line
}

// addLetters takes a group such as the "fb" of "-fb NAME".
func (l commandLine) addLetters(letters, valued string, next func() string) {
	for i := range len(letters) {
		name, rest := "-"+letters[i:i+1], letters[i+1:]
		if !isOneOf(name, valued) {
			l.options[name] = ""
			continue
		}
		if rest == "" {
			rest = next()
		}
		l.options[name] = rest
		return
	}
}

// has reports whether any of the space-separated options was given.
func (l commandLine) has(names string) bool {
	return slices.ContainsFunc(strings.Fields(names), func(name string) bool {
		_, given := l.options[name]
		return given
	})
}

// operand gives "" for one that is missing.
func (l commandLine) operand(n int) string {
	if n < len(l.operands) {
		return l.operands[n]
	}
	return ""
}

// pathsFrom gives the pathspecs, which begin at the nth operand. Those in a file could be any.
func (l commandLine) pathsFrom(n int) []string {
	if l.has("--pathspec-from-file") {
		return []string{"."}
	}
	return slices.Concat(l.operands[min(n, len(l.operands)):], l.paths)
}
