package permit

import (
	"slices"
	"strings"
)

// isOneOf reports whether text is among the space-separated names.
func isOneOf(text, names string) bool {
	for name := range strings.FieldsSeq(names) {
		if name == text {
			return true
		}
	}
	return false
}

func (w word) isFlag() bool { return len(w.text) > 1 && w.text[0] == '-' }

func (c command) first() command { return c[:min(1, len(c))] }

func (c command) isLiteral() bool {
	return !slices.ContainsFunc(c, func(w word) bool { return w.kind != literal })
}

func (c command) isDynamic() bool {
	return slices.ContainsFunc(c, func(w word) bool { return w.kind == dynamic })
}

func (c command) texts() []string {
	texts := make([]string, len(c))
	for i, w := range c {
		texts[i] = w.text
	}
	return texts
}

func operands(args command) command {
	return slices.DeleteFunc(slices.Clone(args), word.isFlag)
}

// hasFlag reports whether any of the space-separated options is given. It finds
// -r in -rf, and --force in --force=x or shortened to --for.
func (c command) hasFlag(options string) bool {
	for option := range strings.FieldsSeq(options) {
		if slices.ContainsFunc(c, func(w word) bool { return w.gives(option) }) {
			return true
		}
	}
	return false
}

func (w word) gives(option string) bool {
	name, _, _ := strings.Cut(w.text, "=")
	switch {
	case !w.isFlag():
		return false
	case w.text == option || name == option:
		return true
	case strings.HasPrefix(name, "--"):
		return len(name) > 2 && strings.HasPrefix(option, name)
	}
	return len(option) == 2 && strings.Contains(name[1:], option[1:])
}

// subcommand splits "git -C sub push -f" into "push" and "-f".
func (c command) subcommand() (name string, args command) {
	for i := 1; i < len(c); i++ {
		if isOneOf(c[i].text, "-C -c -n --git-dir --work-tree --namespace --context --kubeconfig --profile --region --prefix") {
			i++
		} else if !c[i].isFlag() {
			return c[i].text, c[i+1:]
		}
	}
	return "", nil
}
