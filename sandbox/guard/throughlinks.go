package guard

import (
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"nullray/sandbox"
	"nullray/sandbox/denied"
)

// The kernel judges a file by where it lies, so what is secret or denied by the name of a symlink must be found by its own.

// mostFollowed bounds each search through links, in names.
const mostFollowed = 10_000

// walkShallow visits what lies below dir, shallowest first. visit says whether to enter a folder.
func (t *tree) walkShallow(dir string, visit func(path string, entry fs.DirEntry) (enter bool)) {
	left := mostFollowed
	for queue := []string{dir}; len(queue) > 0 && left > 0; queue = queue[1:] {
		for _, entry := range t.list(queue[0]) {
			left--
			path := filepath.Join(queue[0], entry.Name())
			if visit(path, entry) && entry.IsDir() {
				queue = append(queue, path)
			}
		}
	}
}

// usersTarget gives what a link leads to, if that lies in a grant of the user's and does not hold the link. Otherwise it gives "".
func (t *tree) usersTarget(link string) string {
	target, err := filepath.EvalSymlinks(link)
	isUsers := func(g sandbox.Grant) bool {
		return !g.Implicit && g.Search == sandbox.SearchAll && sandbox.Within(target, g.Path)
	}
	if err != nil || sandbox.Within(link, target) || !slices.ContainsFunc(t.policy.Grants, isUsers) {
		return ""
	}
	return target
}

// noteSecretsBehind adds the files that are secrets when they are named through a link to a folder, as in "secrets -> private".
func (f *folder) noteSecretsBehind(t *tree, link string) {
	target := t.usersTarget(link)
	if target == "" || !sandbox.IsFolder(target) {
		return
	}
	f.stamp.Changed = 0 // it shows no change behind the link, so the folder is read each time
	t.walkShallow(target, func(path string, entry fs.DirEntry) bool {
		if name := link + path[len(target):]; !entry.IsDir() && t.isSecret(name) {
			f.candidates = append(f.candidates, name)
		}
		return entry.Name() != ".git" && !isDependencies(entry.Name())
	})
}

// deniedThroughLinks gives patterns for the targets of the links that lie in a denied folder, or on the way to what is denied.
func (t *tree) deniedThroughLinks() (more denied.Rules) {
	rules := denyRulesOf(t.policy)
	for _, grant := range rules.grants() {
		if t.rootOf(grant) != grant {
			continue
		}
		t.walkShallow(grant, func(path string, entry fs.DirEntry) bool {
			isConcerned := (entry.IsDir() || entry.Type() == fs.ModeSymlink) && (rules.Match(path) != "" || rules.MayHold(path))
			if !isConcerned || isMadeByTools(entry.Name()) {
				return false
			}
			if entry.Type() == fs.ModeSymlink {
				more = append(more, t.deniedAt(path, rules.Rules)...)
			}
			return true
		})
	}
	return more
}

func (t *tree) deniedAt(link string, rules denied.Rules) denied.Rules {
	target := t.usersTarget(link)
	if target == "" || rules.Match(link) == "" && !sandbox.IsFolder(target) {
		return nil
	}
	return rules.Through(link, target)
}

func isDependencies(name string) bool { return name == "node_modules" || name == "site-packages" }

// isMadeByTools holds for the folders whose links lead to the project's own sources. People deny them only to spare the model their bulk.
func isMadeByTools(name string) bool {
	return isDependencies(name) || strings.HasPrefix(name, "bazel-") ||
		slices.Contains([]string{".git", ".venv", "venv", "vendor", "build", "_build", "dist", "out", "target"}, name)
}
