package verify

import (
	"cmp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"nullray/agent/internal/markdown"
)

// runners are the programs by which a command is told from prose, or from a name in backticks.
const runners = "go cargo make npm npx pnpm yarn bun deno node pytest python python3 uv poetry tox nox mvn gradle dotnet swift zig mix " +
	"bundle rake ruby rspec composer php phpunit ctest cmake meson ninja bazel just task bash sh test [ grep diff cmp cd env " +
	"tsc eslint jest vitest ruff mypy golangci-lint gcc cc g++ clang"

func isOneOf(word, list string) bool { return slices.Contains(strings.Fields(list), word) }

func startsWithRunner(text string) bool {
	words := strings.Fields(text)
	for len(words) > 1 && strings.Contains(words[0], "=") {
		words = words[1:]
	}
	return len(words) > 0 && (isOneOf(words[0], runners) || strings.HasPrefix(words[0], "./") && !strings.HasSuffix(words[0], "..."))
}

// CommandIn gives the commands of a Verify section as one shell line that fails if any
// of them does. It is empty if the section is only prose.
func CommandIn(section markdown.Doc) string { return chain(commandsIn(section)) }

// commandsIn gives each code block whole, and each command in the text around them.
func commandsIn(section markdown.Doc) (commands []string) {
	isShell, continued := false, false
	for _, line := range section {
		switch {
		case line.Fence:
			language := strings.ToLower(strings.Trim(line.Text, "`~ \t"))
			isShell, continued = language == "" || isOneOf(language, "sh bash shell zsh"), false
			commands = append(commands, "")
		case line.Code && len(commands) > 0:
			typed, prompted := strings.CutPrefix(strings.TrimSpace(line.Text), "$ ")
			if prompted || continued {
				// In a block with prompts, the other lines are what the commands print.
				isShell, continued = false, strings.HasSuffix(typed, `\`)
				commands[len(commands)-1] += typed + "\n"
			} else if isShell {
				commands[len(commands)-1] += line.Text + "\n"
			}
		case line.Level == 0:
			text, _, _ := line.Item()
			commands = append(commands, commandsOn(text)...)
		}
	}
	return commands
}

func commandsOn(text string) []string {
	for _, lead := range [...]string{"$ ", "Run: ", "Run ", "run: ", "run ", "Command: ", "Verify: "} {
		text = strings.TrimPrefix(text, lead)
	}
	spans := markdown.Spans(text)
	switch words := strings.Fields(text); {
	case len(spans) == 1 && strings.TrimSuffix(text, ".") == "`"+spans[0]+"`":
		return spans
	case forbids(text):
		return nil
	case len(spans) > 0:
		return slices.DeleteFunc(spans, func(span string) bool {
			return !startsWithRunner(span) || !strings.ContainsAny(span, " /") && !isOneOf(span, "make pytest tox nox ctest rspec")
		})
	case !startsWithRunner(text), slices.ContainsFunc(words, func(word string) bool { return isOneOf(word, "sure the that should must passes") }):
		return nil
	}
	return []string{text}
}

func forbids(text string) bool {
	before, _, _ := strings.Cut(strings.ToLower(text), "`")
	return slices.ContainsFunc([]string{"never ", "do not ", "don't ", "avoid "}, func(word string) bool { return strings.Contains(before, word) })
}

// chain joins every statement of the scripts with &&. What is no shell is left out.
func chain(scripts []string) string {
	var files []*syntax.File
	for _, script := range scripts {
		if file, err := syntax.NewParser().Parse(strings.NewReader(script), ""); err == nil && len(file.Stmts) > 0 {
			syntax.Walk(file, failInLoops)
			files = append(files, file)
		}
	}
	if len(files) == 1 && len(files[0].Stmts) == 1 {
		return printed(files[0].Stmts[0])
	}
	var parts []string
	for i, file := range files {
		part := joinStatements(file.Stmts)
		if i < len(files)-1 && worksElsewhere(file) {
			part = "( " + part + " )" // so that the next one starts in the workspace
		}
		parts = append(parts, part)
	}
	return strings.Join(parts, " && ")
}

// failInLoops has each command of a loop's body end the check if it fails. A loop's own status is only that of its last.
func failInLoops(node syntax.Node) bool {
	var body []*syntax.Stmt
	switch loop := node.(type) {
	case *syntax.ForClause:
		body = loop.Do
	case *syntax.WhileClause:
		body = loop.Do
	}
	for i, statement := range body {
		text := printed(statement)
		pair, _ := statement.Cmd.(*syntax.BinaryCmd)
		isCondition := strings.HasPrefix(text, "[") || strings.HasPrefix(text, "test ") || strings.HasPrefix(text, "((")
		if isCondition || statement.Background || pair != nil && pair.Op == syntax.OrStmt {
			continue
		}
		exit := &syntax.CallExpr{Args: []*syntax.Word{{Parts: []syntax.WordPart{&syntax.Lit{Value: "exit"}}}}}
		body[i] = &syntax.Stmt{Position: statement.Position, Cmd: &syntax.BinaryCmd{Op: syntax.OrStmt, X: statement, Y: &syntax.Stmt{Cmd: exit}}}
	}
	return true
}

func printed(statement *syntax.Stmt) string {
	var text strings.Builder
	_ = syntax.NewPrinter().Print(&text, statement)
	return text.String()
}

func joinStatements(statements []*syntax.Stmt) string {
	var parts []string
	for _, statement := range statements {
		text := printed(statement)
		pair, _ := statement.Cmd.(*syntax.BinaryCmd)
		if statement.Background || strings.Contains(text, "\n") || pair != nil && pair.Op == syntax.OrStmt {
			text = "{ " + text + "\n}"
		}
		parts = append(parts, text)
	}
	return strings.Join(parts, " && ")
}

// worksElsewhere holds for a script that changes its folder and runs something. A cd alone is meant for what follows.
func worksElsewhere(script *syntax.File) bool {
	var moves, runs bool
	syntax.Walk(script, func(node syntax.Node) bool {
		if call, isCall := node.(*syntax.CallExpr); isCall && len(call.Args) > 0 {
			isMove := isOneOf(call.Args[0].Lit(), "cd pushd")
			moves, runs = moves || isMove, runs || !isMove
		}
		return true
	})
	return moves && runs
}

// commandInInstructions takes all that an AGENTS.md has under "Verify", and failing
// that the first command in it that runs tests.
func commandInInstructions(doc markdown.Doc) string {
	if section, found := doc.Under("verify", "verification"); found && CommandIn(section) != "" {
		return CommandIn(section)
	}
	var first string
	var named []string
	for _, line := range doc {
		text, _, _ := line.Item()
		candidates := commandsOn(text)
		if label, rest := line.Title(); !line.Code && rest != "" && len(label) < 40 && !forbids(text) {
			if labelled := commandsOn(rest); isOneOf(label, "verify verification") && len(labelled) > 0 {
				named = append(named, labelled...)
			} else if len(candidates) == 0 {
				candidates = labelled
			}
		}
		if at := slices.IndexFunc(candidates, runsTests); first == "" && at >= 0 {
			first = chain(candidates[at : at+1])
		}
	}
	return cmp.Or(chain(named), first)
}

// runsTests is false for a watcher, which never ends, and for an example with a blank to fill in.
func runsTests(command string) bool {
	words := strings.FieldsFunc(command, func(r rune) bool { return r < 'a' || r > 'z' })
	has := func(list string) bool {
		return slices.ContainsFunc(words, func(word string) bool { return isOneOf(word, list) })
	}
	isTest := has("test pytest unittest nextest ctest jest vitest rspec phpunit tox") || strings.HasPrefix(command, "make check")
	return isTest && startsWithRunner(command) && !has("watch install add") && !strings.Contains(command, "<") && !strings.Contains(command, "path/to")
}
