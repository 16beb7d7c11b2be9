package verify

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// chain joins every statement of the scripts with &&. checkOf has named those that are no shell.
func chain(scripts []string) string {
	scripts = slices.DeleteFunc(slices.Clone(scripts), func(script string) bool { return len(parsed(script).Stmts) == 0 })
	var parts []string
	for i, script := range scripts {
		file, isLast := parsed(script), i == len(scripts)-1
		// Bash ignores set -e in all but the last part of an && list, subshells included.
		if calls(file, setsErrexit) {
			parts = append(parts, "bash -o pipefail -c '"+strings.ReplaceAll(strings.TrimSpace(script), "'", `'\''`)+"'")
			continue
		}
		// The next one starts in the workspace, and starts even if this one ends its shell.
		isApart := !isLast && (worksElsewhere(file) || calls(file, endsShell))
		for _, statement := range file.Stmts {
			failEarly(statement, "exit")
		}
		switch {
		case len(scripts) == 1 && len(file.Stmts) == 1:
			parts = append(parts, printed(file.Stmts[0]))
		case isApart:
			parts = append(parts, "( "+joinStatements(file.Stmts)+" )")
		default:
			parts = append(parts, joinStatements(file.Stmts))
		}
	}
	return strings.Join(parts, " && ")
}

func parsed(script string) *syntax.File {
	file, err := syntax.NewParser().Parse(strings.NewReader(script), "")
	if err != nil {
		return &syntax.File{}
	}
	return file
}

// calls reports whether a script has a command whose words match. One that is no plain text is "".
func calls(script *syntax.File, matches func(words []string) bool) (found bool) {
	syntax.Walk(script, func(node syntax.Node) bool {
		if call, isCall := node.(*syntax.CallExpr); isCall && len(call.Args) > 0 {
			var words []string
			for _, word := range call.Args {
				words = append(words, word.Lit())
			}
			found = found || matches(words)
		}
		return true
	})
	return found
}

func setsErrexit(words []string) bool {
	return words[0] == "set" && slices.ContainsFunc(words[1:], func(word string) bool {
		return word == "errexit" || strings.HasPrefix(word, "-") && strings.Contains(word, "e")
	})
}

func endsShell(words []string) bool { return isOneOf(words[0], "exit exec") }

// failEarly has a compound command end, by exit or return, as soon as one in its body fails. Its own status is
// only that of its last. Where the script tests a status itself, as before ||, it is left alone.
func failEarly(statement *syntax.Stmt, leave string) {
	if statement.Negated {
		return
	}
	switch compound := statement.Cmd.(type) {
	case *syntax.ForClause:
		leaveOnFailure(compound.Do, len(compound.Do), leave)
	case *syntax.WhileClause:
		leaveOnFailure(compound.Do, len(compound.Do), leave)
	case *syntax.IfClause:
		for branch := compound; branch != nil; branch = branch.Else {
			leaveOnFailure(branch.Then, len(branch.Then)-1, leave)
		}
	case *syntax.CaseClause:
		for _, item := range compound.Items {
			leaveOnFailure(item.Stmts, len(item.Stmts)-1, leave)
		}
	case *syntax.Block:
		leaveOnFailure(compound.Stmts, len(compound.Stmts)-1, leave)
	case *syntax.Subshell:
		leaveOnFailure(compound.Stmts, len(compound.Stmts)-1, "exit")
	case *syntax.FuncDecl:
		failEarly(compound.Body, "return")
	case *syntax.BinaryCmd:
		if compound.Op != syntax.OrStmt {
			failEarly(compound.X, leave)
			failEarly(compound.Y, leave)
		}
	}
}

// leaveOnFailure adds "|| exit" or "|| return" to the first count statements of a body.
func leaveOnFailure(body []*syntax.Stmt, count int, leave string) {
	for i, statement := range body {
		failEarly(statement, leave)
		if i >= count || mayFail(statement) || isTestedByNext(body, i) {
			continue
		}
		call := &syntax.CallExpr{Args: []*syntax.Word{{Parts: []syntax.WordPart{&syntax.Lit{Value: leave}}}}}
		body[i] = &syntax.Stmt{Position: statement.Position, Cmd: &syntax.BinaryCmd{Op: syntax.OrStmt, X: statement, Y: &syntax.Stmt{Cmd: call}}}
	}
}

// mayFail holds for a statement whose failure is no failure of the check, as in "[ -f x ] && continue".
func mayFail(statement *syntax.Stmt) bool {
	if pair, isPair := statement.Cmd.(*syntax.BinaryCmd); isPair {
		jumps := pair.Op == syntax.AndStmt && isOneOf(programOf(printed(pair.Y)), "continue break return exit")
		return jumps || pair.Op == syntax.OrStmt || statement.Background
	}
	return statement.Background || strings.HasPrefix(printed(statement), "((")
}

// isTestedByNext holds for a statement before one such as "test $? -eq 1", which gives the verdict on it.
func isTestedByNext(statements []*syntax.Stmt, at int) bool {
	if at+1 == len(statements) {
		return false
	}
	next := statements[at+1]
	_, isCompound := next.Cmd.(*syntax.BinaryCmd)
	return !isCompound && isOneOf(programOf(printed(next)), "test [ [[") && strings.Contains(printed(next), "$?")
}

func printed(statement *syntax.Stmt) string {
	var text strings.Builder
	_ = syntax.NewPrinter().Print(&text, statement)
	return text.String()
}

func joinStatements(statements []*syntax.Stmt) string {
	var parts []string
	for i := 0; i < len(statements); i++ {
		statement := statements[i]
		text := printed(statement)
		if isTestedByNext(statements, i) {
			i++
			text += "\n" + printed(statements[i])
		}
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
	isMove := func(words []string) bool { return isOneOf(words[0], "cd pushd") }
	return calls(script, isMove) && calls(script, func(words []string) bool { return !isMove(words) })
}
