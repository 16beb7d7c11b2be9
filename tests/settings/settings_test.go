// Package settings tests the rows of the table that no other area does, and that none is left out.
package settings

import (
	"io/fs"
	"os"
	"regexp"
	"strings"
	"testing"

	"nullray/profiles"
	"nullray/tests/harness"
	"nullray/tests/scripted"
)

func TestScripts(t *testing.T) { scripted.RunScripts(t) }

// testWords gives every variable and flag that a test or a transcript names.
func testWords(t *testing.T) map[string]bool {
	words, word := map[string]bool{}, regexp.MustCompile(`NULLRAY_\w+|--[a-z][a-z-]*`)
	repository := os.DirFS(harness.RepositoryRoot())
	err := fs.WalkDir(repository, ".", func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && path != "." && entry.Name()[0] == '.':
			return fs.SkipDir
		case !strings.HasSuffix(path, "_test.go") && !strings.HasSuffix(path, ".txtar"):
			return nil
		}
		text, err := fs.ReadFile(repository, path)
		for _, found := range word.FindAll(text, -1) {
			words[string(found)] = true
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return words
}

func TestEveryRowIsNamedByATest(t *testing.T) {
	words := testWords(t)
	for _, e := range profiles.Table() {
		if !words[e.Name] && !words["--"+e.Flag] {
			t.Errorf("no test names %s; write one in which it changes what nullray does", e.Key())
		}
	}
}
