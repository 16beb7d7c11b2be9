package verify

import (
	"io/fs"
	"net/url"
	"path"
	"slices"
	"strings"
)

const (
	// maxLookUps bounds the work on a log that names file after file that does not exist.
	maxLookUps = 10_000
	maxFolders = 50
)

// locator gives the workspace's own file that a name in a log means. If that could be
// either of two, it gives "", as for none.
type locator struct {
	tree      fs.FS
	workspace string
	folders   []string // in which a tool may have run
	lines     []string

	known       map[string]string
	nextPackage int // the next line on which go test names a package
}

func newLocator(tree fs.FS, workspace string, folders, lines []string) *locator {
	l := &locator{tree: tree, workspace: workspace, folders: []string{"."}, lines: lines, known: map[string]string{}}
	for _, folder := range folders {
		l.addFolder(folder)
	}
	for _, line := range lines {
		if _, folder, found := strings.Cut(line, ": Entering directory '"); found {
			l.addFolder(strings.TrimSuffix(folder, "'"))
		}
	}
	return l
}

func (l *locator) addFolder(folder string) {
	folder = path.Clean(strings.TrimPrefix(folder, l.workspace+"/"))
	if fs.ValidPath(folder) && len(l.folders) < maxFolders && !slices.Contains(l.folders, folder) {
		l.folders = append(l.folders, folder)
	}
}

// foldersOf guesses where a shell line runs its tools. A word that is no folder does no harm.
func foldersOf(command string) (folders []string) {
	words := strings.FieldsFunc(command, func(r rune) bool { return strings.ContainsRune(" \t\n;&|()='\"", r) })
	for i, word := range words[:max(len(words)-1, 0)] {
		if isOneOf(word, "cd pushd -C --directory --prefix --cwd --dir -w --workspace") {
			folders = append(folders, words[i+1])
		}
	}
	return folders
}

func (l *locator) locate(name string, at int) string {
	if escaped, isURL := strings.CutPrefix(name, "file://"); isURL {
		name, _ = url.PathUnescape(escaped)
	}
	inside, isAbsolute := strings.CutPrefix(name, l.workspace+"/")
	switch {
	case strings.Contains(name, "node_modules/"), strings.Contains(name, "site-packages/"):
		return ""
	case isAbsolute:
		return l.once(name, func() []string { return []string{path.Clean(inside)} })
	case path.IsAbs(name):
		return ""
	case strings.HasSuffix(name, ".go") && !strings.Contains(name, "/"):
		// go test names a file without its folder, and then its package.
		name = path.Join(l.packageAfter(at), name)
	}
	return l.once(name, func() (candidates []string) {
		for _, folder := range l.folders {
			candidates = append(candidates, path.Join(folder, name))
		}
		if strings.HasSuffix(name, ".go") {
			candidates = append(candidates, l.byImportPath(name)...)
		}
		return candidates
	})
}

// javaSource takes a stack frame's package, with its final dot, and its file.
func (l *locator) javaSource(pkg, file string) string {
	name := strings.ReplaceAll(pkg, ".", "/") + file
	return l.once("java:"+name, func() (candidates []string) {
		for _, root := range [...]string{"", "src/", "src/*/*/", "*/src/*/*/"} {
			found, _ := fs.Glob(l.tree, root+name)
			candidates = append(candidates, found...)
		}
		return candidates
	})
}

// once gives the only candidate that is a file, and remembers it under key.
func (l *locator) once(key string, candidates func() []string) string {
	file, known := l.known[key]
	if known || len(l.known) >= maxLookUps {
		return file
	}
	files := slices.DeleteFunc(candidates(), func(name string) bool {
		info, err := fs.Stat(l.tree, name)
		return err != nil || !info.Mode().IsRegular()
	})
	slices.Sort(files)
	files = slices.Compact(files)
	if len(files) == 1 {
		file = files[0]
	}
	l.known[key] = file
	return file
}

// byImportPath tries each end of the name under each folder, and asks go.mod which is meant.
func (l *locator) byImportPath(name string) (candidates []string) {
	for _, folder := range l.folders {
		for end := name; end != ""; _, end, _ = strings.Cut(end, "/") {
			file := path.Join(folder, end)
			if _, err := fs.Stat(l.tree, file); err == nil && l.importPath(file) == name {
				candidates = append(candidates, file)
			}
		}
	}
	return candidates
}

func (l *locator) importPath(file string) string {
	for dir := path.Dir(file); ; dir = path.Dir(dir) {
		if module := l.moduleIn(dir); module != "" {
			return module + "/" + strings.TrimPrefix(file, dir+"/")
		} else if dir == "." {
			return ""
		}
	}
}

func (l *locator) moduleIn(dir string) string {
	name := path.Join(dir, "go.mod")
	if info, err := fs.Stat(l.tree, name); err != nil || !info.Mode().IsRegular() || info.Size() > 1<<20 {
		return ""
	}
	text, _ := fs.ReadFile(l.tree, name)
	for line := range strings.Lines(string(text)) {
		if fields := strings.Fields(line); len(fields) > 1 && fields[0] == "module" {
			return strings.Trim(fields[1], `"`)
		}
	}
	return ""
}

func (l *locator) packageAfter(at int) string {
	for l.nextPackage = max(l.nextPackage, at); l.nextPackage < len(l.lines); l.nextPackage++ {
		if line := l.lines[l.nextPackage]; strings.HasPrefix(line, "FAIL\t") || strings.HasPrefix(line, "ok  \t") {
			return strings.Fields(line)[1]
		}
	}
	return ""
}
