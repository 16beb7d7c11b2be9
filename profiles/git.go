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
	"nullray/sandbox/guard"
)

// addGit gives the cell's git the user's identity and ignore rules, and the git
// folder of a linked worktree or submodule.
func (b *builder) addGit(access sandbox.Access) {
	gitDir := filepath.Join(b.Workspace, ".git")
	if b.GitDirs = b.linkedGitDirs(); len(b.GitDirs) > 0 {
		gitDir = b.GitDirs[len(b.GitDirs)-1]
		b.Grants = append(b.Grants, sandbox.Grant{Path: b.GitDirs[0], Access: access, Origin: "git", Search: sandbox.SearchNone})
	}
	dirs := append([]string{gitDir}, b.GitDirs[:max(0, len(b.GitDirs)-1)]...)
	for i := 0; i < len(dirs); i++ {
		b.showWorktrees(dirs[i])
		dirs = append(dirs, guard.SubmodulesIn(filepath.Join(dirs[i], "modules"))...)
	}
	s := b.settings
	xdg := cmp.Or(s.Var("XDG_CONFIG_HOME"), s.expandHome("~/.config"))
	user := b.userGitConfig(gitDir)
	b.GitIgnore = b.userGitFile(cmp.Or(user.Get("core.excludesfile"), filepath.Join(xdg, "git/ignore")))
	b.GitAttributes = b.userGitFile(cmp.Or(user.Get("core.attributesfile"), filepath.Join(xdg, "git/attributes")))
	b.GitHooksPath = user.Get("core.hookspath")
	signs := user.Get("commit.gpgsign")
	carried := slices.DeleteFunc(user, func(e gitconfig.Entry) bool { return !carriesOver(e) })
	for _, e := range carried {
		// Git would commit the plain text if an encrypting filter failed in the jail.
		if e.Key() == "filter.clean" {
			carried = append(carried, gitconfig.Entry{Section: e.Section, Subsection: e.Subsection, Name: "required", Value: "true"})
		}
	}
	if signs != "" {
		// Under a name that git ignores, so that the agent can say that its commits are unsigned.
		carried = append(carried, gitconfig.Entry{Section: "nullray", Name: "gpgsign", Value: signs})
	}
	if b.GitHooksPath != "" {
		// Likewise, so that vcs_commit passes over none of the user's hooks.
		carried = append(carried, gitconfig.Entry{Section: "nullray", Name: "hookspath", Value: s.expandHome(b.GitHooksPath)})
	}
	b.GitConfig = carried.String()
}

// userGitFile gives text that the cell will get, so the workspace must have no say in which file it is.
func (b *builder) userGitFile(path string) string {
	if path = b.settings.expandHome(path); !filepath.IsAbs(path) {
		return ""
	}
	if resolved, planted := b.follow(path); !planted {
		return readRegular(resolved)
	}
	return ""
}

// showWorktrees grants the one-line .git file of each other worktree. Where git cannot see that
// file it takes the worktree for deleted, and prune and gc remove its index and HEAD.
func (b *builder) showWorktrees(gitDir string) {
	records := filepath.Join(gitDir, "worktrees")
	entries, _ := os.ReadDir(records)
	for _, entry := range entries {
		record := filepath.Join(records, entry.Name())
		link := realPathFrom(record, readRegular(filepath.Join(record, "gitdir")))
		if filepath.Base(link) != ".git" || b.mayChange(link) {
			continue
		}
		// Commands can write a record, so the file must name it in return.
		if named, isLink := strings.CutPrefix(readRegular(link), "gitdir:"); isLink && realPathFrom(filepath.Dir(link), named) == record {
			b.Grants = append(b.Grants, sandbox.Grant{Path: link, Access: sandbox.Read, Origin: "git", Search: sandbox.SearchNone})
		}
	}
}

// carriesOver picks what shapes a commit, and what gc keeps. Credentials, signing and helpers stay behind.
func carriesOver(e gitconfig.Entry) bool {
	switch e.Key() {
	case "user.name", "user.email", "author.name", "author.email", "committer.name", "committer.email",
		"init.defaultbranch", "core.autocrlf", "core.eol", "core.quotepath", "pull.rebase", "pull.ff", "merge.ff", "merge.conflictstyle",
		"core.safecrlf", "core.sharedrepository", "core.commentchar", "commit.cleanup", "rebase.autostash", "rebase.autosquash":
		return true
	}
	return e.Section == "filter" || e.Section == "gc"
}

// readGitConfig reads a file and those that it includes. A repository's can include
// itself, many times over, so the files are counted and not their depth.
func (b *builder) readGitConfig(path, gitDir string) (all gitconfig.File) {
	filesLeft, bytesLeft := 100, MaxUserFile
	var read func(path string)
	read = func(path string) {
		if filesLeft--; filesLeft < 0 || bytesLeft < 0 || !filepath.IsAbs(path) {
			return
		}
		text := readRegular(path)
		bytesLeft -= len(text)
		file, _ := gitconfig.Parse(text)
		for _, e := range file {
			switch {
			case e.Key() == "include.path", e.Key() == "includeif.path" && b.gitDirMatches(e.Subsection, gitDir):
				included := b.settings.expandHome(e.Value)
				if !filepath.IsAbs(included) {
					included = filepath.Join(filepath.Dir(path), included)
				}
				read(included)
			case e.Key() != "core.excludesfile" && e.Key() != "core.attributesfile":
				all = append(all, e)
			default:
				if resolved, planted := b.follow(path); !planted && !b.mayChange(resolved) {
					all = append(all, e)
				}
			}
		}
	}
	read(path)
	return all
}

// readRegular gives "" for all but a regular file: a repository's link can lead to a terminal.
func readRegular(path string) (text string) {
	if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
		text, _ = ReadText(path)
	}
	return text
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
// if it is a repository and names this workspace in return.
func (b *builder) linkedGitDirs() []string {
	workspace := b.Workspace
	named, isLink := strings.CutPrefix(readRegular(filepath.Join(workspace, ".git")), "gitdir:")
	gitDir := realPathFrom(workspace, named)
	if !isLink || gitDir == "" || sandbox.Within(gitDir, workspace) {
		return nil
	}
	back := realPathFrom(gitDir, readRegular(filepath.Join(gitDir, "gitdir")))
	if parent := filepath.Dir(gitDir); filepath.Base(parent) == "worktrees" && back == filepath.Join(workspace, ".git") && b.isRepository(filepath.Dir(parent)) {
		return []string{filepath.Dir(parent), gitDir}
	}
	config, _ := gitconfig.Parse(readRegular(filepath.Join(gitDir, "config")))
	if realPathFrom(gitDir, config.Get("core.worktree")) == workspace && strings.Contains(gitDir, "/modules/") && b.isRepository(gitDir) {
		return []string{gitDir}
	}
	return nil
}

func (b *builder) isRepository(gitDir string) bool {
	return realPathFrom(gitDir, "HEAD") != "" && realPathFrom(gitDir, "objects") != "" && !b.holdsHome(gitDir)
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
