package profiles

import (
	"cmp"
	"path/filepath"
	"slices"

	"nullray/profiles/setting"
	"nullray/profiles/userfile"
	"nullray/sandbox"
	"nullray/sandbox/gitconfig"
	"nullray/sandbox/gitrepo"
	"nullray/sandbox/safefile"
)

// discoverGit is the supervisor's one way to learn anything from git's files.
func discoverGit(s *setting.Settings, workspace string, writable []string) gitrepo.Answer {
	usual := slices.Concat(s.Expand(gitSettingsFolder(s)+"/config"), s.Expand("~/.gitconfig"))
	q := gitrepo.Question{Workspace: workspace, Writable: writable, Home: s.Dirs.Home, Path: s.Expand("$PATH"), Global: usual}
	if s.Var("GIT_CONFIG_GLOBAL") != "" {
		q.Global = s.Expand("$GIT_CONFIG_GLOBAL")
	}
	q.OtherConfigs = slices.Concat(usual, s.Expand("~/.config/git/config"), s.Expand("$GIT_CONFIG_SYSTEM"),
		[]string{"/etc/gitconfig", "/usr/local/etc/gitconfig", "/home/linuxbrew/.linuxbrew/etc/gitconfig"})
	for _, name := range []string{"GIT_SSH", "GIT_SSH_COMMAND", "GIT_ASKPASS", "GIT_EDITOR", "GIT_SEQUENCE_EDITOR", "GIT_PAGER", "GIT_EXTERNAL_DIFF"} {
		q.Commands = append(q.Commands, s.Var(name))
	}
	answer := gitrepo.Discover(q)
	if answer.Check(q) != nil {
		// The workspace's .git may come from a stranger: what it names stays shut.
		answer.GitDirs, answer.WorktreeLinks = nil, nil
	}
	return answer
}

func gitSettingsFolder(s *setting.Settings) string {
	if filepath.IsAbs(s.Var("XDG_CONFIG_HOME")) {
		return filepath.Join(s.Var("XDG_CONFIG_HOME"), "git")
	}
	return "~/.config/git"
}

// grantGit grants the git folder of a linked worktree or submodule, and the one-line .git file
// of each other worktree. Where git cannot see that file it takes the worktree for
// deleted, and prune and gc remove its index and HEAD.
func (b *builder) grantGit(git gitrepo.Answer, access sandbox.Access) {
	b.GitDirs = git.GitDirs
	if len(b.GitDirs) > 0 {
		b.Grants = append(b.Grants, sandbox.Grant{Path: b.GitDirs[0], Access: access, Origin: "git", Search: sandbox.SearchNone})
	}
	for _, link := range git.WorktreeLinks {
		if !b.mayChange(link) {
			b.Grants = append(b.Grants, sandbox.Grant{Path: link, Access: sandbox.Read, Origin: "git", Search: sandbox.SearchNone})
		}
	}
}

// guardGit must run after the grants and denials, since it keeps only what they touch.
func (b *builder) guardGit(git gitrepo.Answer) {
	b.Controls, b.Listed, b.GitRuns = append(b.Controls, git.Controls...), append(b.Listed, git.Named...), git.Shared
	for _, named := range git.Configs {
		path, _, err := sandbox.Resolve(named)
		switch {
		case err != nil || !b.Allows(path, sandbox.Read) || b.isAllowedSecret(path):
		case slices.Contains(git.WithCredentials, named) && b.Allows(path, sandbox.Write):
			// A copy without the credentials could be committed in its place. A secret's stand-in is ignored.
			b.Stores = append(b.Stores, path)
		default:
			b.GitConfigs = append(b.GitConfigs, path)
		}
	}
	b.GitConfigs = sortedSet(b.GitConfigs)
}

// carryGitSettings gives the cell's git the user's identity and ignore rules.
func (b *builder) carryGitSettings(global []gitrepo.Setting) {
	var user gitconfig.File
	for _, setting := range global {
		// These name a file whose text the cell will get, so the workspace must have no say in them.
		if setting.Key() == "core.excludesfile" || setting.Key() == "core.attributesfile" {
			if resolved, planted := b.follow(setting.File); planted || b.mayChange(resolved) {
				continue
			}
		}
		user = append(user, setting.Entry)
	}
	folder := gitSettingsFolder(b.settings)
	b.GitIgnore = b.userGitFile(cmp.Or(user.Get("core.excludesfile"), folder+"/ignore"))
	b.GitAttributes = b.userGitFile(cmp.Or(user.Get("core.attributesfile"), folder+"/attributes"))
	signs, hooks := user.Get("commit.gpgsign"), user.Get("core.hookspath")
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
	if hooks != "" {
		// Likewise, so that vcs_commit passes over none of the user's hooks.
		carried = append(carried, gitconfig.Entry{Section: "nullray", Name: "hookspath", Value: b.settings.ExpandHome(hooks)})
	}
	b.GitConfig = carried.String()
}

func (b *builder) userGitFile(path string) string {
	path = b.settings.ExpandHome(path)
	if resolved, planted := b.follow(path); filepath.IsAbs(path) && !planted {
		content, _ := safefile.Read(resolved, userfile.MaxSize)
		return string(content)
	}
	return ""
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

// EnclosingRepository gives the repository that the workspace is only a part of.
// Its git folder is outside the grants, so git does not work in the cell.
func EnclosingRepository(s *setting.Settings, workspace string) string {
	return gitrepo.Enclosing(workspace, s.Dirs.Home)
}
