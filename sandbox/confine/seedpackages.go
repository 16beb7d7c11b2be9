package confine

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"nullray/sandbox"
	"nullray/sandbox/safefile"
)

// uv cannot install from a folder that is a link, so each file of an unpacked package needs a
// link of its own. For a whole cache that would take minutes. So the project gets the packages
// that its manifests mention, and of the others the newest few. uv downloads one that is missing.
const fewPackages = 128

// seedPackages links the cache's Unpacked folders into dir.
func seedPackages(cache sandbox.Cache, dir, workspace string) {
	present := 0
	for _, name := range globIn(dir, cache.Unpacked) {
		present++
		// The user has pruned it, and uv would take the dead links for the package.
		if _, err := os.Lstat(filepath.Join(cache.Host, name)); err != nil && holdsLinks(filepath.Join(dir, name)) {
			_ = os.RemoveAll(filepath.Join(dir, name))
		}
	}
	mentioned := wordsIn(workspace, cache.Markers)
	for _, name := range newestFirst(cache.Host, globIn(cache.Host, cache.Packages...)) {
		if !mentioned[filepath.Base(name)] && present >= fewPackages {
			continue
		}
		versions, _ := os.ReadDir(filepath.Join(cache.Host, name))
		for _, version := range versions {
			if version.Type() == fs.ModeSymlink && linkPackage(cache, dir, filepath.Join(name, version.Name())) {
				present++
			}
		}
	}
}

// linkPackage links the files of the folder that pointer leads to, all or none. It reports whether that folder is new.
func linkPackage(cache sandbox.Cache, dir, pointer string) bool {
	from, _, _ := sandbox.Resolve(filepath.Join(cache.Host, pointer))
	name := strings.TrimPrefix(from, cache.Host+"/")
	isUnpacked, _ := filepath.Match(cache.Unpacked, name)
	if _, err := os.Lstat(filepath.Join(dir, name)); err == nil || !isUnpacked {
		return false
	}
	partial := filepath.Join(dir, ".nullray-partial")
	_ = os.RemoveAll(partial)
	err := fs.WalkDir(os.DirFS(from), ".", func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir():
			return os.Mkdir(filepath.Join(partial, path), 0o755)
		}
		return os.Symlink(filepath.Join(from, path), filepath.Join(partial, path))
	})
	return err == nil && os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o755) == nil && os.Rename(partial, filepath.Join(dir, name)) == nil
}

func holdsLinks(dir string) bool {
	return slices.ContainsFunc(globIn(dir, "*.dist-info/RECORD"), func(name string) bool {
		_, err := os.Readlink(filepath.Join(dir, name))
		return err == nil
	})
}

func globIn(dir string, patterns ...string) (names []string) {
	for _, pattern := range patterns {
		matches, _ := fs.Glob(os.DirFS(dir), pattern)
		names = append(names, matches...)
	}
	return names
}

func newestFirst(dir string, names []string) []string {
	changed := map[string]int64{}
	for _, name := range names {
		if info, err := os.Lstat(filepath.Join(dir, name)); err == nil {
			changed[name] = info.ModTime().Unix()
		}
	}
	slices.SortFunc(names, func(a, b string) int { return int(changed[b] - changed[a]) })
	return names
}

// wordsIn gives the words of a folder's files, spelt as the names of Python's packages are compared.
func wordsIn(dir string, files []string) map[string]bool {
	words := map[string]bool{}
	for _, file := range files {
		text, _ := safefile.ReadStart(filepath.Join(dir, file), 16<<20)
		normal := strings.NewReplacer("_", "-", ".", "-").Replace(strings.ToLower(string(text)))
		for word := range strings.FieldsFuncSeq(normal, func(r rune) bool { return r != '-' && !unicode.IsLetter(r) && !unicode.IsDigit(r) }) {
			words[word] = true
		}
	}
	return words
}
