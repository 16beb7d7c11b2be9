package permit

import (
	"path"
	"slices"
	"strconv"
	"strings"

	"nullray/agent/internal/tree"
)

// finder is one use of find.
type finder struct{ starts, expression command }

func (s *script) addFind(args command, depth int) {
	if !args.isLiteral() {
		s.doubt("an argument of find is known only when it runs")
	}
	s.finders = append(s.finders, readFinder(args))
	for i := 0; i < len(args); i++ {
		switch args[i].text {
		case "-delete":
			s.commands = append(s.commands, command{{text: "rm"}, {kind: dynamic}})
		case "-fprint", "-fprint0", "-fprintf", "-fls":
			s.writes = append(s.writes, args[i+1:].first()...)
		case "-exec", "-execdir", "-ok", "-okdir":
			inner := executed(args[i+1:])
			i += len(inner)
			if len(inner) > 0 {
				s.addExecuted(inner, depth+1)
			}
		}
	}
}

func readFinder(args command) (f finder) {
	for len(args) > 0 && isOneOf(args[0].text, "-H -L -P") {
		args = args[1:]
	}
	for len(args) > 0 && !args[0].isFlag() && !isOneOf(args[0].text, "( !") {
		f.starts, args = append(f.starts, args[0]), args[1:]
	}
	f.expression = args
	if f.starts == nil {
		f.starts = command{{text: "."}}
	}
	return f
}

// executed is the command that follows -exec.
func executed(args command) command {
	for i, w := range args {
		if w.text == ";" || w.text == "+" && i > 0 && args[i-1].text == "{}" {
			return args[:i]
		}
	}
	return args
}

// addExecuted takes the found files for dynamic words.
func (s *script) addExecuted(c command, depth int) {
	filled := slices.Clone(c)
	for i, w := range c {
		if before, _, found := strings.Cut(w.text, "{}"); found {
			filled[i] = word{before, dynamic}
		}
	}
	hidden := s.hidden
	s.add(filled, depth)
	if s.hidden != hidden {
		s.add(c, depth) // of sh -c 'rm {}', the rm is known at least
	}
}

// nameFound gives a removal of unnamed files those that the script's finds pick. So
// -delete, -exec rm, xargs rm and rm $(find) are all judged as "rm FILE..." is.
func (t Tree) nameFound(s *script) {
	at := slices.IndexFunc(s.commands, func(c command) bool {
		return isOneOf(c.program(), removers) && (c.isDynamic() || slices.Contains(c.texts(), "{}"))
	})
	if at < 0 {
		return
	}
	removal := slices.Clone(s.commands[at])
	for _, f := range s.finders {
		for _, start := range f.starts {
			if start.kind == dynamic {
				removal = append(removal, word{text: "-r"}, start)
			}
			for _, name := range t.targets(s, start) {
				removal = append(removal, t.picked(f.expression, start, name)...)
			}
		}
	}
	s.commands[at] = removal
}

// picked lists the files that find may act on, where its start means the place called name.
func (t Tree) picked(expression command, start word, name string) (files command) {
	absolute := followLinks(t.absolute(name))
	top, isInside := t.inside(absolute)
	if !isInside {
		return command{{text: name}}
	}
	try := func(below string, kind tree.Kind) trial {
		if below == "" {
			return tryFile(expression, start, kind, 0)
		}
		shown := word{strings.TrimSuffix(start.text, "/") + "/" + below, start.kind}
		return tryFile(expression, shown, kind, 1+strings.Count(below, "/"))
	}
	kind := tree.File
	if _, isFolder := t.files.folder(top); isFolder {
		kind = tree.Folder
	}
	// With no filter by name, it empties the workspace.
	const anyName = "\x01"
	if try("", kind).picked || top == "." && try(anyName, tree.File).picked {
		files = command{{text: absolute}}
	}
	t.files.walk(top, func(relative string, kind tree.Kind) bool {
		result := try(strings.TrimPrefix(relative, top+"/"), kind)
		if result.picked {
			files = append(files, word{text: t.Workspace + "/" + relative})
		}
		return !result.pruned
	})
	return files
}

// truth is a test's result, as far as a file's name and kind tell it.
type truth int

const (
	never truth = iota
	maybe
	always
)

func (v truth) not() truth { return always - v }

func truthOf(holds bool) truth {
	if holds {
		return always
	}
	return never
}

// trial runs find's expression on one file. Its methods consume rest, and are told
// whether find gets as far as their part.
type trial struct {
	rest  command
	path  word // as find prints it
	kind  tree.Kind
	depth int

	hasAction, outOfDepth bool
	picked, pruned        bool
}

func tryFile(expression command, path word, kind tree.Kind, depth int) trial {
	if slices.Contains(expression, word{text: ","}) { // find reorders the parts of such a list
		return trial{picked: true}
	}
	t := trial{rest: expression, path: path, kind: kind, depth: depth}
	matches := t.anyOf(always)
	t.picked = !t.outOfDepth && (t.picked || !t.hasAction && matches != never)
	return t
}

func (t *trial) next() (w word) {
	if len(t.rest) > 0 {
		w, t.rest = t.rest[0], t.rest[1:]
	}
	return w
}

func (t *trial) comes(operators string) bool {
	return len(t.rest) > 0 && isOneOf(t.rest[0].text, operators)
}

func (t *trial) anyOf(reached truth) truth {
	result := t.allOf(reached)
	for t.comes("-o -or") {
		t.next()
		result = max(result, t.allOf(min(reached, result.not())))
	}
	return result
}

func (t *trial) allOf(reached truth) truth {
	result := always
	for len(t.rest) > 0 && !t.comes("-o -or )") {
		result = min(result, t.term(min(reached, result)))
	}
	return result
}

func (t *trial) term(reached truth) truth {
	switch name := t.next().text; name {
	case "!", "-not":
		return t.term(reached).not()
	case "(":
		defer t.next()
		return t.anyOf(reached)
	case "-a", "-and", "-true", "-depth", "-xdev", "-mount":
	case "-maxdepth", "-mindepth":
		if limit, err := strconv.Atoi(t.next().text); err == nil {
			t.outOfDepth = t.outOfDepth || name == "-maxdepth" && t.depth > limit || name == "-mindepth" && t.depth < limit
			t.pruned = t.pruned || name == "-maxdepth" && t.depth >= limit
		}
	case "-prune":
		t.pruned = t.pruned || reached == always && !t.outOfDepth
	case "-exec", "-execdir", "-ok", "-okdir":
		t.rest = t.rest[len(executed(t.rest)):]
		fallthrough // the word that ends it is one more unknown test
	case "-delete", "-print", "-print0", "-printf":
		t.hasAction, t.picked = true, t.picked || reached != never
		return maybe
	default:
		return t.test(name)
	}
	return always
}

// test gives maybe for a test that it does not know, and then again for that test's value.
func (t *trial) test(name string) truth {
	switch name {
	case "-false", "-empty": // nothing is lost with an empty file
		return never
	case "-name", "-iname":
		return fnmatch(t.next(), path.Base(t.path.text), name == "-iname")
	case "-path", "-ipath", "-wholename":
		if glob := t.next(); t.path.kind == literal {
			return fnmatch(glob, t.path.text, name == "-ipath")
		}
	case "-type":
		// With -L, a link has the type of its target.
		switch letters := t.next(); {
		case letters.kind == dynamic:
		case t.kind == tree.File:
			return truthOf(strings.Contains(letters.text, "f"))
		case t.kind == tree.Folder:
			return truthOf(strings.Contains(letters.text, "d"))
		}
	}
	return maybe
}

// fnmatch matches as find does: a wildcard passes a slash.
func fnmatch(glob word, text string, ignoreCase bool) truth {
	if ignoreCase {
		glob.text, text = strings.ToLower(glob.text), strings.ToLower(text)
	}
	noSlash := func(text string) string { return strings.ReplaceAll(text, "/", "\x00") }
	matches, err := path.Match(strings.ReplaceAll(noSlash(glob.text), "[!", "[^"), noSlash(text))
	if err != nil || glob.kind == dynamic || strings.Contains(glob.text, "[:") {
		return maybe
	}
	return truthOf(matches)
}
