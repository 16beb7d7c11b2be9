package verify

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"nullray/agent/internal/markdown"
	"nullray/agent/internal/shorten"
)

// runners are the programs that are taken for commands even where they are missing, so that the check then fails.
const runners = "go cargo make npm npx pnpm yarn bun deno node pytest python python3 uv poetry tox nox mvn gradle dotnet swift zig mix " +
	"bundle rake ruby rspec composer php phpunit ctest cmake meson ninja bazel just task bash sh test [ grep diff cmp cd env " +
	"tsc eslint jest vitest ruff mypy golangci-lint gcc cc g++ clang"

func isOneOf(word, list string) bool { return slices.Contains(strings.Fields(list), word) }

// programOf is a command's first word after any assignments, or "".
func programOf(text string) string {
	words := strings.Fields(text)
	for len(words) > 1 && strings.Contains(words[0], "=") {
		words = words[1:]
	}
	if len(words) == 0 {
		return ""
	}
	return words[0]
}

func startsWithRunner(text string) bool {
	program := programOf(text)
	return isOneOf(program, runners) || strings.HasPrefix(program, "./") && !strings.HasSuffix(program, "...")
}

// candidate is a piece of a document that may be a command.
type candidate struct {
	text string
	runs certainty
}

type certainty int

const (
	never     certainty = iota // it is only named as left out
	ifProgram                  // it is a command if its first word is a program
	always
)

// likely is a piece that stands where a command would.
func likely(text string) candidate {
	if startsWithRunner(text) {
		return candidate{text, always}
	}
	return candidate{text, ifProgram}
}

// CheckIn gives the commands of a Verify section as one shell line that fails if any of them does.
// The Command is empty if the section is only prose.
func CheckIn(section markdown.Doc, find FindPrograms) Check {
	return checkOf(candidatesIn(section), find)
}

// checkOf puts each candidate in the command or among the skipped, so that none is lost in silence.
func checkOf(candidates []candidate, find FindPrograms) (check Check) {
	var asked, found, scripts []string
	for _, c := range candidates {
		if c.runs == ifProgram {
			asked = append(asked, programOf(c.text))
		}
	}
	if len(asked) > 0 {
		found = find(asked)
	}
	for _, c := range candidates {
		_, err := syntax.NewParser().Parse(strings.NewReader(c.text), "")
		name := shorten.Line(strings.TrimSpace(c.text), maxSkipped)
		switch {
		case err == nil && (c.runs == always || c.runs == ifProgram && slices.Contains(found, programOf(c.text))):
			scripts = append(scripts, c.text)
		case name != "" && !slices.Contains(check.Skipped, name):
			check.Skipped = append(check.Skipped, name)
		}
	}
	check.Skipped = slices.DeleteFunc(check.Skipped, func(name string) bool { return slices.Contains(scripts, name) })
	check.Command = chain(scripts)
	return check
}

// maxSkipped is how much is shown of each piece that is left out.
const maxSkipped = 80

// candidatesIn gives each code block whole, and what may be a command in the text around them.
func candidatesIn(section markdown.Doc) (candidates []candidate) {
	var block []string
	var language string
	endBlock := func() {
		if len(block) > 0 {
			candidates = append(candidates, blockCandidate(language, block))
		}
		block = nil
	}
	for _, line := range withSpansWhole(section) {
		switch {
		case line.Fence:
			endBlock()
			language = programOf(strings.ToLower(strings.Trim(line.Text, "`~ \t")))
		case line.Code:
			block = append(block, line.Text)
		case line.Level == 0:
			endBlock()
			line.Text = strings.TrimLeft(line.Text, "> \t")
			text, _, _ := line.Item()
			candidates = append(candidates, candidatesOn(text)...)
		default:
			for _, span := range markdown.Spans(line.Text) {
				candidates = append(candidates, candidate{span, never})
			}
		}
	}
	endBlock()
	return candidates
}

// withSpansWhole joins the lines of inline code that wraps, and writes HTML's in backticks.
func withSpansWhole(section markdown.Doc) (joined markdown.Doc) {
	isOpen := false
	for _, line := range section {
		if line.Code || line.Fence || line.Level > 0 {
			joined, isOpen = append(joined, line), false
			continue
		}
		line.Text = strings.NewReplacer("<code>", "`", "</code>", "`").Replace(line.Text)
		if text, isItem, _ := line.Item(); isOpen && text != "" && !isItem {
			joined[len(joined)-1].Text += " " + text
		} else {
			joined = append(joined, line)
		}
		isOpen = strings.Count(joined[len(joined)-1].Text, "`")%2 == 1
	}
	return joined
}

func blockCandidate(language string, lines []string) candidate {
	var script strings.Builder
	isShell, continued := language == "" || isOneOf(language, "sh bash shell zsh"), false
	for _, line := range lines {
		typed, prompted := strings.CutPrefix(strings.TrimSpace(line), "$ ")
		if prompted || continued {
			// In a block with prompts, the other lines are what the commands print.
			isShell, continued = false, strings.HasSuffix(typed, `\`)
			script.WriteString(typed + "\n")
		} else if isShell {
			script.WriteString(line + "\n")
		}
	}
	if script.Len() == 0 {
		return candidate{strings.Join(lines, "\n"), never}
	}
	return candidate{script.String(), always}
}

// candidatesOn reads one line of text.
func candidatesOn(text string) (candidates []candidate) {
	isAnnounced := false
	for _, lead := range [...]string{"$ ", "Run: ", "Run ", "run: ", "run ", "Command: ", "Verify: "} {
		if rest, found := strings.CutPrefix(text, lead); found {
			text, isAnnounced = rest, true
		}
	}
	spans := markdown.Spans(text)
	if len(spans) == 0 {
		return bareCandidates(text, isAnnounced)
	}
	if len(spans) == 1 && strings.TrimSuffix(text, ".") == "`"+spans[0]+"`" {
		return []candidate{{spans[0], always}}
	}
	for _, span := range spans {
		isWord := !strings.Contains(span, " ") && !strings.HasPrefix(span, "./")
		if forbids(text) || isWord && !isOneOf(span, "make pytest tox nox ctest rspec") && !standsForCommand(text, span, isAnnounced) {
			candidates = append(candidates, candidate{span, never})
		} else {
			candidates = append(candidates, likely(span))
		}
	}
	return candidates
}

// standsForCommand tells "`phpunit` passes" and "Lint: `rubocop`" from "`sort` is stable": a single word is
// often the name of a function, which a program may have too.
func standsForCommand(text, span string, isAnnounced bool) bool {
	before, after, _ := strings.Cut(strings.ToLower(text), "`"+strings.ToLower(span)+"`")
	before, after = strings.TrimRight(before, " *_"), strings.Trim(after, " .")
	isIntroduced := before == "" && isAnnounced || strings.HasSuffix(" "+before, " run") || strings.HasSuffix(before, ":") && after == ""
	return isIntroduced || isOneOf(programOf(after), "pass passes succeed succeeds reports exits")
}

// bareCandidates reads a line with no backticks. Many an English word is a program, such as look, file and install.
func bareCandidates(text string, isAnnounced bool) []candidate {
	if label, rest, found := strings.Cut(text, ": "); found && !isAnnounced && !startsLikeCommand(label) {
		text = strings.TrimLeft(rest, "*_ ")
		if startsLikeCommand(text) && !hasOperand(text) {
			return []candidate{{text, never}}
		}
	}
	words := strings.Fields(text)
	switch {
	case !startsLikeCommand(text) && !isAnnounced:
		return nil
	case forbids(text), slices.ContainsFunc(words, func(word string) bool { return isOneOf(word, "sure the that should must passes") }):
		return []candidate{{text, never}}
	case startsWithRunner(text), isAnnounced, len(words) == 1, hasOperand(text):
		return []candidate{likely(text)}
	}
	return []candidate{{text, never}}
}

// startsLikeCommand is false for a sentence, which starts with a capital.
func startsLikeCommand(text string) bool {
	program := programOf(text)
	return program != "" && (startsWithRunner(text) || 'a' <= program[0] && program[0] <= 'z' || strings.ContainsAny(program[:1], "./~$"))
}

// hasOperand holds if a word after the first is a flag, a path or a file's name, as no word of a sentence is.
func hasOperand(text string) bool {
	return slices.ContainsFunc(strings.Fields(text)[1:], func(word string) bool {
		return word[0] == '-' && len(word) > 1 || strings.ContainsAny(strings.TrimSuffix(word, "."), "./")
	})
}

func forbids(text string) bool {
	before, _, _ := strings.Cut(strings.ToLower(text), "`")
	return slices.ContainsFunc([]string{"never ", "do not ", "don't ", "avoid "}, func(word string) bool { return strings.Contains(before, word) })
}
