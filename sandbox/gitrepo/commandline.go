package gitrepo

import (
	"path/filepath"
	"slices"
	"strings"

	"nullray/sandbox"
)

// Reading a command line here decides only what is guarded besides; it lets nothing through.

// programsIn gives what a shell line runs. A path without a slash is a name to find on PATH.
func programsIn(line string) (programs []sandbox.Program) {
	var entered string
	for _, words := range splitCommands(fromTop(line)) {
		for _, program := range programsOf(words) {
			programs = append(programs, program)
			if entered != "" && strings.Contains(program.Path, "/") && filepath.IsLocal(program.Path) {
				programs = append(programs, sandbox.Program{Path: asPath(filepath.Join(entered, program.Path)), Guessed: true})
			}
		}
		if len(words) == 2 && words[0] == "cd" {
			entered = words[1]
		}
	}
	return programs
}

// fromTop rewrites the usual ways to say "the work tree".
func fromTop(line string) string {
	tops := []string{"$(git rev-parse --show-toplevel)", "`git rev-parse --show-toplevel`", "$(pwd)", "`pwd`", "${PWD}", "$PWD", "${toplevel}", "$toplevel"}
	for _, top := range tops {
		line = strings.ReplaceAll(line, top, ".")
	}
	return strings.ReplaceAll(line, "${HOME}", "$HOME")
}

func programsOf(words []string) (programs []sandbox.Program) {
	for len(words) > 0 && leadsCommand(words[0]) {
		words = words[1:]
	}
	if len(words) == 0 {
		return nil
	}
	programs = []sandbox.Program{{Path: words[0]}}
	name := strings.TrimRight(filepath.Base(words[0]), "0123456789.")
	isShell := slices.Contains([]string{"sh", "bash", "dash", "zsh", "ksh"}, name)
	awaitsScript := isShell || words[0] == "." || slices.Contains([]string{"source", "python", "node", "perl", "ruby", "php", "lua", "Rscript"}, name)
	takesFile := slices.Contains([]string{"sed", "awk", "gawk", "jq", "make"}, name)
	for i, word := range words[1:] {
		option := words[i]
		_, value, _ := strings.Cut(word, "=")
		switch {
		case strings.HasPrefix(word, "-") && isScriptName(value):
			programs = append(programs, sandbox.Program{Path: asPath(value), Guessed: true})
			continue
		case strings.HasPrefix(word, "-"):
			continue
		case isShell && strings.HasPrefix(option, "-") && strings.HasSuffix(option, "c"):
			programs = append(programs, programsIn(word)...)
		case name == "python" && option == "-m":
			module := "./" + strings.ReplaceAll(word, ".", "/")
			programs = append(programs, sandbox.Program{Path: module + ".py", Guessed: true}, sandbox.Program{Path: module + "/__main__.py", Guessed: true})
		case option == "-c" || option == "-e" && !isShell:
		case awaitsScript, takesFile && option == "-f":
			programs = append(programs, sandbox.Program{Path: asPath(word)})
		case isScriptName(word) || strings.HasPrefix(word, "./") || strings.HasPrefix(word, "/") || strings.Contains(word, "/") && strings.ContainsAny(word[:1], "~$"):
			programs = append(programs, sandbox.Program{Path: asPath(word), Guessed: true})
		}
		awaitsScript = false
	}
	return programs
}

func asPath(word string) string {
	if strings.Contains(word, "/") {
		return word
	}
	return "./" + word
}

func leadsCommand(word string) bool {
	isAssignment := strings.Contains(word, "=") && !strings.Contains(word[:strings.IndexByte(word, '=')], "/")
	return isAssignment || strings.HasPrefix(word, "-") ||
		slices.Contains([]string{"{", "}", "!", "if", "then", "else", "elif", "while", "do", "exec", "env", "command", "nice", "nohup", "time", "xargs"}, word)
}

func isScriptName(word string) bool {
	return slices.Contains([]string{".sh", ".bash", ".zsh", ".py", ".js", ".mjs", ".cjs", ".ts", ".pl", ".rb", ".php", ".lua", ".awk", ".sed", ".jq", ".jar", ".go",
		".ps1", ".fish", ".nu", ".tcl", ".R", ".jl", ".exs", ".groovy", ".kts", ".java", ".swift", ".el", ".vim", ".xsl", ".xslt"},
		filepath.Ext(word))
}

// splitCommands gives the words of each simple command, without quotes and the files that it writes to.
func splitCommands(line string) (commands [][]string) {
	var words []string
	var word []byte
	var quote byte
	redirected := false
	endWord := func() {
		if len(word) > 0 && !redirected {
			words = append(words, string(word))
		}
		redirected = redirected && len(word) == 0
		word = word[:0]
	}
	for i := 0; i < len(line); i++ {
		c := line[i]
		switch {
		case c == '\\' && quote != '\'' && i+1 < len(line):
			i++
			word = append(word, line[i])
		case quote != 0 && c == quote:
			quote = 0
		case quote != 0:
			word = append(word, c)
		case c == '"' || c == '\'':
			quote = c
		case c == ' ' || c == '\t':
			endWord()
		case c == '<' || c == '>':
			endWord()
			redirected = c == '>' // an input counts as an argument, since a shell may run it
		case strings.IndexByte(";|&()`\n", c) >= 0:
			endWord()
			commands, words, redirected = append(commands, words), nil, false
		default:
			word = append(word, c)
		}
	}
	endWord()
	return append(commands, words)
}
