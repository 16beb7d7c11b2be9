package checkpoint

import (
	"maps"
	"path"
	"slices"
	"strings"
)

// refs are those of one git folder at one time. A loose file counts before a line in packed-refs.
type refs struct {
	gitDir string
	find   func(path string) Version
	packed map[string]string
}

const packedRefs = "packed-refs"

func refsOf(gitDir string, find func(path string) Version) refs {
	r := refs{gitDir, find, map[string]string{}}
	for line := range strings.SplitSeq(r.read(packedRefs), "\n") {
		if object, name, isRef := strings.Cut(line, " "); isRef && object != "#" {
			r.packed[name] = object
		}
	}
	return r
}

// refReader reads each git folder's packed-refs once.
type refReader struct {
	find  func(path string) Version
	known map[string]refs
}

func newRefReader(find func(path string) Version) refReader {
	return refReader{find, map[string]refs{}}
}

func (r refReader) of(gitDir string) refs {
	if _, isKnown := r.known[gitDir]; !isKnown {
		r.known[gitDir] = refsOf(gitDir, r.find)
	}
	return r.known[gitDir]
}

func (r refs) file(name string) Version { return r.find(path.Join(r.gitDir, name)) }

func (r refs) read(name string) string {
	file := r.file(name)
	if file.kind != regular {
		return ""
	}
	content, _ := file.bytes()
	return strings.TrimSpace(string(content))
}

// value is an object's name, "ref: " and another ref's, or "".
func (r refs) value(name string) string {
	if loose := r.read(name); loose != "" {
		return loose
	}
	return r.packed[name]
}

func isSymbolic(value string) bool { return strings.HasPrefix(value, "ref: ") }

// head is the commit that HEAD leads to, or "".
func (r refs) head() string {
	value := r.read("HEAD")
	if branch, isOnOne := strings.CutPrefix(value, "ref: "); isOnOne {
		return r.value(branch)
	}
	return value
}

// packedText has no header, so git assumes nothing of its order or of the tags in it.
func (r refs) packedText() string {
	var text strings.Builder
	for _, name := range slices.Sorted(maps.Keys(r.packed)) {
		text.WriteString(r.packed[name] + " " + name + "\n")
	}
	return text.String()
}

// splitRef gives the git folder of a loose ref or a packed-refs file, and its name there. Of any other path it gives "".
func splitRef(file string) (gitDir, name string) {
	if path.Base(file) == packedRefs {
		return path.Dir(file), packedRefs
	}
	gitDir, below, isLoose := strings.Cut(file, "/refs/")
	if !isLoose || path.Base(gitDir) == "logs" {
		return "", ""
	}
	return gitDir, "refs/" + below
}

// withRefsByName plans the refs of each git folder in which they have been packed, as by git gc, and the user has
// worked since. Going back file by file would then lose the refs that have moved from one file to another.
func (p *undoPlanner) withRefsByName(proposals []proposal) (_ []proposal, err error) {
	left := map[string]Version{}
	var gitDirs []string
	for _, next := range proposals {
		left[next.Path] = next.expected
		if gitDir, _ := splitRef(next.Path); gitDir != "" && !slices.Contains(gitDirs, gitDir) {
			gitDirs = append(gitDirs, gitDir)
		}
	}
	asLeft := func(path string) Version {
		if version, isChanged := left[path]; isChanged {
			return version
		}
		return p.first.version(path)
	}
	for _, gitDir := range gitDirs {
		packed := path.Join(gitDir, packedRefs)
		now := p.present.version(packed)
		_, turnsPacked := left[packed]
		userMoved := slices.ContainsFunc(proposals, func(next proposal) bool {
			dir, _ := splitRef(next.Path)
			return dir == gitDir && !next.Old.same(next.expected)
		})
		if now.kind != regular || now.same(asLeft(packed)) && (!turnsPacked || !userMoved) {
			continue
		}
		proposals, err = p.byName(proposals, refsOf(gitDir, p.first.version), refsOf(gitDir, asLeft), refsOf(gitDir, p.present.version))
		if err != nil {
			return nil, err
		}
	}
	return proposals, nil
}

// byName puts each ref that the turns have changed in packed-refs, with its first value, and removes its loose file.
func (p *undoPlanner) byName(proposals []proposal, first, left, now refs) ([]proposal, error) {
	var names, shared []string
	proposals = slices.DeleteFunc(proposals, func(next proposal) bool {
		gitDir, name := splitRef(next.Path)
		switch {
		case gitDir != now.gitDir, next.New.IsFolder(), next.expected.IsFolder(), isSymbolic(first.value(name)), isSymbolic(left.value(name)):
			return false
		case name == packedRefs:
			names = slices.Concat(names, slices.Collect(maps.Keys(first.packed)), slices.Collect(maps.Keys(left.packed)))
		case next.Mixed || !next.New.same(first.file(name)): // the user has changed it between two of the turns
			names, shared = append(names, name), append(shared, name)
		default:
			names = append(names, name)
		}
		return true
	})
	slices.Sort(names)
	names = slices.DeleteFunc(slices.Compact(names), func(name string) bool {
		return first.value(name) == left.value(name) || first.value(name) == now.value(name)
	})
	if len(names) == 0 {
		return proposals, nil
	}
	packed := now.file(packedRefs)
	whole := proposal{Change: Change{Path: path.Join(now.gitDir, packedRefs), Old: packed}, expected: packed}
	for _, name := range names {
		if now.value(name) != left.value(name) || slices.Contains(shared, name) {
			whole.shared = append(whole.shared, path.Join(now.gitDir, name))
		}
		if loose := now.file(name); loose.kind == regular {
			proposals = append(proposals, proposal{Change: Change{Path: path.Join(now.gitDir, name), Old: loose}, expected: loose})
		}
		now.packed[name] = first.value(name)
	}
	maps.DeleteFunc(now.packed, func(_, object string) bool { return object == "" })
	var err error
	whole.New, err = p.store.Merged(packed, packed, packed, now.packedText())
	return append(proposals, whole), err
}
