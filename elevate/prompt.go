package elevate

import (
	"fmt"
	"path/filepath"
	"strings"

	"nullray/sandbox/safetext"
)

const maxReason = 400

// describe shows all that would run. The model's own words come first, where they
// cannot pass for one of the lines that follow.
func describe(c Command, e Exposure, reason string) string {
	var out strings.Builder
	row := func(label, value string, exposed bool) {
		if exposed {
			value += "   << THE JAIL CAN WRITE THIS"
		}
		fmt.Fprintf(&out, "  %-9s %s\n", label, value)
	}
	fmt.Fprintf(&out, "The agent asks to run a command as %s, outside the jail.\n", quote(c.User))
	reason = strings.Join(strings.Fields(reason), " ")
	if reason != "" {
		row("reason", `"`+safetext.Line(fmt.Sprintf("%.*s", maxReason, reason))+`"`, false)
	}
	program := quote(c.Program)
	if target, err := filepath.EvalSymlinks(c.Program); err == nil && target != c.Program {
		program += " -> " + quote(target)
	}
	row("program", program, false)
	for i, arg := range c.Args {
		row("argument", quote(arg), e.Args[i])
	}
	row("folder", quote(c.Dir), e.Dir)
	for _, path := range e.Code {
		row("runs", quote(path), true)
	}
	return out.String()
}
