package permit

import (
	"slices"

	"mvdan.cc/sh/v3/syntax"
)

// filters take what they read as data. Any other program may take it as code, as
// python3, psql and make -f - do.
const filters = "cat tee head tail wc grep egrep fgrep rg sort uniq tr cut nl rev tac paste column fold fmt od hexdump xxd strings " +
	"jq diff cmp comm base64 gzip gunzip zcat md5sum sha1sum sha256sum echo printf true false sleep"

// feeds follows a walk of the syntax tree, and knows whether the line gives the node an input:
// by a pipe, a here-document or a redirection, its own or that of a statement around it.
type feeds struct {
	piped map[*syntax.Stmt]bool
	stack []bool
}

func (f *feeds) fed() bool { return len(f.stack) > 0 && f.stack[len(f.stack)-1] }

// step takes each node that Walk gives. nil ends the latest one.
func (f *feeds) step(node syntax.Node) {
	fed := f.fed()
	switch node := node.(type) {
	case nil:
		f.stack = f.stack[:len(f.stack)-1]
		return
	case *syntax.BinaryCmd:
		f.piped[node.Y] = node.Op == syntax.Pipe || node.Op == syntax.PipeAll
	case *syntax.Stmt:
		fed = fed || f.piped[node] || slices.ContainsFunc(node.Redirs, isInput)
	case *syntax.ProcSubst:
		fed = fed || node.Op == syntax.CmdOut
	}
	f.stack = append(f.stack, fed)
}

func isInput(r *syntax.Redirect) bool {
	switch r.Op {
	case syntax.Hdoc, syntax.DashHdoc, syntax.WordHdoc, syntax.DplIn, syntax.RdrInOut:
		return true
	case syntax.RdrIn:
		return readWord(r.Word) != word{text: "/dev/null"}
	}
	return r.N != nil && r.N.Value == "0"
}

// noteFed records commands that have an input, unless it is certainly data to them.
func (s *script) noteFed(commands []command) {
	for _, c := range commands {
		switch name := c.program(); {
		case name == "exec":
			s.doubt("it changes the input of later commands")
		case isOneOf(name, filters), c.isPlainWrapper():
		case isOneOf(name, "sed awk gawk mawk") && !c.hasFlag("-f -E -i --file --exec --include"):
		default:
			s.fed = append(s.fed, c)
		}
	}
}
