package tests

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var (
	fencedCode  = regexp.MustCompile("(?ms)^ *```.*?^ *```$")
	inlineCode  = regexp.MustCompile("`[^`\n]*`")
	heading     = regexp.MustCompile(`(?m)^#+ (.*)$`)
	linkTarget  = regexp.MustCompile(`\]\(([^)\s]+)\)`)
	notInAnchor = regexp.MustCompile(`[^\pL\pN _-]`)
)

// manualPages gives the path of each page, from this folder.
func manualPages(t *testing.T) []string {
	t.Helper()
	pages, err := filepath.Glob("../docs/*.md")
	if err != nil || len(pages) == 0 {
		t.Fatalf("no pages: %v", err)
	}
	return append(pages, "../README.md", "../CHANGELOG.md")
}

// proseOf gives a page without its examples, in which # and ]( mean other things.
func proseOf(t *testing.T, page string) string {
	t.Helper()
	text, err := os.ReadFile(page)
	if err != nil {
		t.Fatal(err)
	}
	return fencedCode.ReplaceAllString(string(text), "")
}

// anchorsOf names a page's headings as GitHub does.
func anchorsOf(t *testing.T, page string) []string {
	t.Helper()
	var anchors []string
	for _, match := range heading.FindAllStringSubmatch(proseOf(t, page), -1) {
		words := notInAnchor.ReplaceAllString(strings.ToLower(match[1]), "")
		anchors = append(anchors, strings.ReplaceAll(words, " ", "-"))
	}
	return anchors
}

type link struct{ file, anchor string }

// linksOf gives the links that stay inside the repository.
func linksOf(t *testing.T, page string) []link {
	t.Helper()
	var links []link
	prose := inlineCode.ReplaceAllString(proseOf(t, page), "")
	for _, match := range linkTarget.FindAllStringSubmatch(prose, -1) {
		if strings.Contains(match[1], "://") {
			continue
		}
		name, anchor, _ := strings.Cut(match[1], "#")
		file := page
		if name != "" {
			file = filepath.Join(filepath.Dir(page), name)
		}
		links = append(links, link{file, anchor})
	}
	return links
}

func TestManualLinksLeadSomewhere(t *testing.T) {
	for _, page := range manualPages(t) {
		for _, to := range linksOf(t, page) {
			_, err := os.Stat(to.file)
			switch {
			case err != nil:
				t.Errorf("%s: %v", page, err)
			case to.anchor != "" && !slices.Contains(anchorsOf(t, to.file), to.anchor):
				t.Errorf("%s: %s has no heading #%s", page, to.file, to.anchor)
			}
		}
	}
}

func TestReadmeListsEveryPage(t *testing.T) {
	listed := linksOf(t, "../README.md")
	for _, page := range manualPages(t) {
		if page != "../README.md" && !slices.Contains(listed, link{file: page}) {
			t.Errorf("README.md does not link to %s", page)
		}
	}
}
