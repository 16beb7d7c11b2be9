package source

import (
	"cmp"
	"path"
	"slices"
	"strings"
)

// Graph is which files import which, as far as their names tell. The zero value is empty.
type Graph struct {
	files map[string]File
	// byName has the files that an import's last word may mean.
	byName        map[string][]string
	uses, usedBy  map[string][]string
	withLandmarks []string // most exposed first
}

// maxMeanings keeps a name such as "utils" from tying a whole repository together.
const maxMeanings = 12

// Add takes rated files in. Tests are left out: they import everything, and no input comes through them.
func (g *Graph) Add(files []File) {
	if g.files == nil {
		g.files, g.byName, g.uses, g.usedBy = map[string]File{}, map[string][]string{}, map[string][]string{}, map[string][]string{}
	}
	files = slices.DeleteFunc(files, func(file File) bool { return file.Kind != Text || IsTest(file.Path) || !IsCode(file.Path) })
	for _, file := range files {
		g.files[file.Path] = file
		name := ModuleName(file.Path)
		g.byName[name] = append(g.byName[name], file.Path)
		if len(file.Landmarks) > 0 {
			g.withLandmarks = append(g.withLandmarks, file.Path)
		}
	}
	for _, file := range files {
		for _, imported := range file.Imports {
			for _, used := range g.resolve(file.Path, imported) {
				if used != file.Path && !slices.Contains(g.uses[file.Path], used) {
					g.uses[file.Path], g.usedBy[used] = append(g.uses[file.Path], used), append(g.usedBy[used], file.Path)
				}
			}
		}
	}
	slices.SortFunc(g.withLandmarks, g.byScore)
}

func (g *Graph) byScore(a, b string) int {
	return cmp.Or(g.files[b].Score-g.files[a].Score, cmp.Compare(a, b))
}

// ModuleName is the last word of an import of the file.
func ModuleName(file string) string { return path.Base(moduleOf(file)) }

// moduleOf is the path by which a file is imported: for some, their folder's.
func moduleOf(file string) string {
	extension := path.Ext(file)
	module := strings.TrimSuffix(file, extension)
	if extension == ".go" || slices.Contains([]string{"index", "__init__", "mod"}, path.Base(module)) && !isTemplate(file) {
		return path.Dir(file)
	}
	return module
}

// resolve gives the files whose paths share the longest end with an import, and of those the nearest.
func (g *Graph) resolve(from, imported string) (meant []string) {
	words := strings.Split(imported, "/")
	best := 0
	for _, candidate := range g.byName[words[len(words)-1]] {
		const perWord = 100
		module := strings.Split(moduleOf(candidate), "/")
		fit := perWord*shared(reversed(words), reversed(module)) + shared(strings.Split(from, "/"), module)
		if fit > best {
			best, meant = fit, nil
		}
		if fit == best {
			meant = append(meant, candidate)
		}
	}
	slices.SortFunc(meant, g.byScore)
	return meant[:min(len(meant), maxMeanings)]
}

func reversed(words []string) []string {
	words = slices.Clone(words)
	slices.Reverse(words)
	return words
}

func shared(a, b []string) (count int) {
	for count < min(len(a), len(b)) && a[count] == b[count] {
		count++
	}
	return count
}

// Neighbours are the files that one imports, and those that import it.
func (g *Graph) Neighbours(file string) []string { return slices.Concat(g.uses[file], g.usedBy[file]) }

// IsImported reports whether some file is known to import this one.
func (g *Graph) IsImported(file string) bool { return len(g.usedBy[file]) > 0 }

func (g *Graph) takesInput(file string) bool {
	return slices.ContainsFunc(g.files[file].Landmarks, func(mark Landmark) bool { return mark.Kind != Guard })
}

// Raise adds to the scores of the files where input enters, and of those that it reaches in two imports.
func (g *Graph) Raise(files []File) {
	const entering, oneAway, twoAway = 14, 9, 4
	nextToInput := func(file string) bool { return slices.ContainsFunc(g.usedBy[file], g.takesInput) }
	for i, file := range files {
		switch {
		case g.takesInput(file.Path):
			files[i].Score += entering
		case nextToInput(file.Path):
			files[i].Score += oneAway
		case slices.ContainsFunc(g.usedBy[file.Path], nextToInput):
			files[i].Score += twoAway
		}
	}
}

// Group orders ranked files so that each of the most exposed is followed by what it works with,
// up to size bytes: its neighbours, theirs, and then the rest of its folder.
func (g *Graph) Group(ranked []File, size int64) (order []string) {
	waiting, byFolder := map[string]File{}, map[string][]string{}
	for _, file := range ranked {
		waiting[file.Path] = file
		byFolder[path.Dir(file.Path)] = append(byFolder[path.Dir(file.Path)], file.Path)
	}
	for _, first := range ranked {
		if _, waits := waiting[first.Path]; !waits {
			continue
		}
		room, start := max(size, first.Size), len(order)
		take := func(paths []string) {
			for _, each := range paths {
				if file, waits := waiting[each]; waits && file.Size <= room && (each == first.Path || IsCode(each) && IsTest(each) == IsTest(first.Path)) {
					order, room = append(order, each), room-file.Size
					delete(waiting, each)
				}
			}
		}
		take([]string{first.Path})
		for i := start; i < len(order); i++ {
			take(slices.SortedFunc(slices.Values(g.Neighbours(order[i])), g.byScore))
		}
		take(byFolder[path.Dir(first.Path)])
	}
	return order
}

// Around gives the other files that have landmarks: those that lead to these first, then their neighbours, then the rest.
func (g *Graph) Around(paths []string) (files []File) {
	var callers, further, used []string
	for _, each := range paths {
		callers, used = append(callers, g.usedBy[each]...), append(used, g.uses[each]...)
	}
	for _, caller := range callers {
		further = append(further, g.usedBy[caller]...)
	}
	seen := map[string]bool{}
	for i, each := range slices.Concat(paths, callers, further, used, g.withLandmarks) {
		if i >= len(paths) && !seen[each] && len(g.files[each].Landmarks) > 0 {
			files = append(files, g.files[each])
		}
		seen[each] = true
	}
	return files
}
