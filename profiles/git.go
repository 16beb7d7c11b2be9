package profiles

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"nullray/sandbox"
	"nullray/sandbox/gitconfig"
)

// addGit gives the cell's git the user's identity and ignore rules, and the git
// folder of a linked worktree or submodule.
func (b *builder) addGit(access sandbox.Access) {
	gitDir := filepath.Join(b.Workspace, ".git")
	if b.GitDirs = linkedGitDirs(b.Workspace); len(b.GitDirs) > 0 {
		gitDir = b.GitDirs[len(b.GitDirs)-1]
		b.Grants = append(b.Grants, sandbox.Grant{Path: b.GitDirs[0], Access: access, Origin: "git"})
	}
	s := b.settings
	xdg := cmp.Or(s.Var("XDG_CONFIG_HOME"), s.expandHome("~/.config"))
	user := b.userGitConfig(gitDir)
	b.GitIgnore, _ = ReadText(s.expandHome(cmp.Or(user.Get("core.excludesfile"), filepath.Join(xdg, "git/ignore"))))
	b.GitHooksPath = user.Get("core.hookspath")
	carried := slices.DeleteFunc(user, func(e gitconfig.Entry) bool { return !carriesOver(e) })
	for _, e := range carried {
		// Git would commit the plain text if an encrypting filter failed in the jail.
		if e.Key() == "filter.clean" {
			carried = append(carried, gitconfig.Entry{Section: e.Section, Subsection: e.Subsection, Name: "required", Value: "true"})
		}
	}
	b.GitConfig = carried.String()
}

// carriesOver picks what shapes a commit. Credentials, signing and helpers stay behind.
func carriesOver(e gitconfig.Entry) bool {
	switch e.Key() {
	case "user.name", "user.email", "author.name", "author.email", "committer.name", "committer.email",
		"init.defaultbranch", "core.autocrlf", "core.eol", "core.quotepath", "pull.rebase", "pull.ff", "merge.ff", "merge.conflictstyle":
		return true
	}
	return e.Section == "filter"
}

func (b *builder) readGitConfig(path, gitDir string, depth int) (all gitconfig.File) {
	const maxIncludeDepth = 10
	if !filepath.IsAbs(path) || depth > maxIncludeDepth {
		return nil
	}
	text, _ := ReadText(path)
	file, _ := gitconfig.Parse(text)
	for _, e := range file {
		if e.Key() != "include.path" && (e.Key() != "includeif.path" || !b.gitDirMatches(e.Subsection, gitDir)) {
			all = append(all, e)
			continue
		}
		included := b.settings.expandHome(e.Value)
		if !filepath.IsAbs(included) {
			included = filepath.Join(filepath.Dir(path), included)
		}
		all = append(all, b.readGitConfig(included, gitDir, depth+1)...)
	}
	return all
}

func (b *builder) gitDirMatches(condition, gitDir string) bool {
	kind, pattern, _ := strings.Cut(condition, ":")
	if pattern = b.settings.expandHome(pattern); !filepath.IsAbs(pattern) {
		pattern = "/**/" + pattern
	}
	if strings.HasSuffix(pattern, "/") {
		pattern += "**"
	}
	if kind == "gitdir/i" {
		kind, pattern, gitDir = "gitdir", strings.ToLower(pattern), strings.ToLower(gitDir)
	}
	return kind == "gitdir" && doublestar.MatchUnvalidated(pattern, gitDir)
}

// linkedGitDirs gives the folders outside the workspace that its .git file names,
// the outermost first. The file may come from a stranger, so a folder counts only
// if it names this workspace in return.
func linkedGitDirs(workspace string) []string {
	text, _ := ReadText(filepath.Join(workspace, ".git"))
	named, isLink := strings.CutPrefix(text, "gitdir:")
	gitDir := realPathFrom(workspace, named)
	if !isLink || gitDir == "" || sandbox.Within(gitDir, workspace) {
		return nil
	}
	back, _ := ReadText(filepath.Join(gitDir, "gitdir"))
	if parent := filepath.Dir(gitDir); filepath.Base(parent) == "worktrees" && realPathFrom(gitDir, back) == filepath.Join(workspace, ".git") {
		return []string{filepath.Dir(parent), gitDir}
	}
	text, _ = ReadText(filepath.Join(gitDir, "config"))
	config, _ := gitconfig.Parse(text)
	if realPathFrom(gitDir, config.Get("core.worktree")) == workspace && strings.Contains(gitDir, "/modules/") {
		return []string{gitDir}
	}
	return nil
}

func realPathFrom(dir, path string) string {
	if path = strings.TrimSpace(path); path == "" {
		return ""
	}
	if !filepath.IsAbs(path) {
		path = filepath.Join(dir, path)
	}
	resolved, _ := filepath.EvalSymlinks(path)
	return resolved
}

// EnclosingRepository gives the repository that the workspace is only a part of.
// Its git folder is outside the grants, so git does not work in the cell.
func EnclosingRepository(s *Settings, workspace string) string {
	for dir := workspace; dir != "/" && dir != s.Dirs.Home; dir = filepath.Dir(dir) {
		if _, err := os.Lstat(filepath.Join(dir, ".git")); err == nil {
			if dir == workspace {
				break
			}
			return dir
		}
	}
	return ""
}
