package profiles

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"nullray/profiles/setting"
	"nullray/sandbox"
	"nullray/sandbox/gitrepo/discovery"
	"nullray/sandbox/inspect"
)

// discoverGit and survey are the supervisor's only ways to learn anything from git's files.
func (b *builder) discoverGit() (discovery.Answer, error) {
	q := b.gitQuestion()
	a, err := discovery.Run(allButKeys(b.settings, q.Writable), q)
	return withEnclosing(a, q), err
}

// withEnclosing adds the git folder of the repository above the workspace, which takes no inspector's word.
func withEnclosing(a discovery.Answer, q discovery.Question) discovery.Answer {
	if dotGit := filepath.Join(q.Top, ".git"); q.Top != "" && isPlainFolder(dotGit) {
		a.GitDirs = []string{dotGit}
	}
	return a
}

func (b *builder) gitQuestion() discovery.Question {
	s := b.settings
	q := discovery.Question{
		Workspace: b.Workspace, Top: EnclosingRepository(s, b.Workspace), Writable: []string{b.Workspace}, Shut: b.editable.Denials,
		Home: s.Dirs.Home, Path: s.Expand("$PATH"), Folder: "~/.config/git", Copies: filepath.Join(b.Workspace, Worktrees), Variables: map[string]string{},
	}
	for _, given := range append([]string{setting.Workspace.In(s)}, setting.ExtraRW.In(s)...) {
		if named, err := filepath.Abs(s.ExpandHome(given)); err == nil {
			q.Named = append(q.Named, named)
		}
	}
	for _, grant := range b.editable.Grants {
		q.Writable = append(q.Writable, grant.Path)
	}
	q.Writable = b.Twins.Names(q.Writable...)
	if filepath.IsAbs(s.Var("XDG_CONFIG_HOME")) {
		q.Folder = filepath.Join(s.Var("XDG_CONFIG_HOME"), "git")
	}
	q.Global = s.Expand(q.Folder+"/config", "~/.gitconfig")
	q.OtherConfigs = append(s.Expand(q.Folder+"/config", "~/.gitconfig", "~/.config/git/config", "$GIT_CONFIG_SYSTEM"),
		"/etc/gitconfig", "/usr/local/etc/gitconfig", "/home/linuxbrew/.linuxbrew/etc/gitconfig")
	if s.Var("GIT_CONFIG_GLOBAL") != "" {
		q.Global = s.Expand("$GIT_CONFIG_GLOBAL")
	}
	for name, value := range s.Values {
		if (strings.HasPrefix(name, "GIT_") || name == "USER" || filepath.IsAbs(value.Text)) && !s.IsKey(name) {
			q.Variables[name] = value.Text
		}
	}
	return q
}

// EnclosingRepository gives the project of which the workspace is a subfolder, or "". A repository
// of the home folder, of its settings or of the system's is no project, and stays shut.
func EnclosingRepository(s *setting.Settings, workspace string) string {
	top := discovery.Enclosing(workspace)
	if top == "" || slices.Contains([]string{"/etc", "/home", "/opt", "/srv", "/usr", "/usr/local", "/var"}, top) {
		return ""
	}
	shut := s.Expand("~", "~/.config", "~/.local/share", "$XDG_CONFIG_HOME", "$XDG_DATA_HOME")
	for _, path := range sandbox.HostTwins().Names(existing(shut)...) {
		if sandbox.Within(path, top) {
			return ""
		}
	}
	for _, ceiling := range existing(s.Expand("$GIT_CEILING_DIRECTORIES")) {
		if sandbox.Within(ceiling, top) && sandbox.Within(filepath.Dir(workspace), ceiling) {
			return ""
		}
	}
	// In a folder that is shared, as /tmp is, anyone may have left a .git.
	var stat unix.Stat_t
	dotGit := filepath.Join(top, ".git")
	if unix.Stat(top, &stat) != nil || stat.Mode&unix.S_ISVTX != 0 || isPlainFolder(dotGit) && !discovery.IsGitDir(dotGit) {
		return ""
	}
	return top
}

// allButKeys is what discovery may read. Git's files can lie anywhere, but not among those that nullray takes keys from.
func allButKeys(s *setting.Settings, needed []string) sandbox.Policy {
	policy := inspect.Reading("/")
	keys := existing(slices.Concat([]string{s.Dirs.Config}, linksIn(s.Dirs.Config), listedIn(s, "adopted")))
	for _, path := range sandbox.HostTwins().Covering(keys...) {
		policy.Denials = append(policy.Denials, sandbox.Denial{Path: path})
	}
	// Landlock makes a denial by granting all beside it, which cannot be found in a folder that may not be listed.
	for _, path := range existing(append(s.Expand("~"), needed...)) {
		for ; path != "/"; path = filepath.Dir(path) {
			if unix.Access(filepath.Dir(path), unix.R_OK) != nil && policy.Allows(path, sandbox.Read) {
				policy.Grants = append(policy.Grants, sandbox.Grant{Path: path, Access: sandbox.Read})
			}
		}
	}
	return policy
}

// grantGit grants the repository around the workspace, its git folder, and the one-line .git file
// of each other worktree. Where git cannot see that file it takes the worktree for
// deleted, and prune and gc remove its index and HEAD.
func (b *builder) grantGit(git discovery.Answer, access sandbox.Access) {
	b.Top, b.GitDirs = EnclosingRepository(b.settings, b.Workspace), git.GitDirs
	if b.Top != "" {
		b.Grants = append(b.Grants, sandbox.Grant{Path: b.Top, Access: sandbox.Read, Origin: "repository"})
	}
	// The binary stands before git, to refuse what git could only half do.
	if binary, err := os.Executable(); err == nil && (b.Top != "" || access == sandbox.Write) {
		b.Grants = append(b.Grants, sandbox.Grant{Path: binary, Access: sandbox.Read, Origin: "git", Search: sandbox.SearchNone})
	}
	if len(b.GitDirs) > 0 {
		b.Grants = append(b.Grants, sandbox.Grant{Path: b.GitDirs[0], Access: access, Origin: "git"})
	}
	for _, path := range git.RuleFiles {
		_, _ = b.add(sandbox.Grant{Path: path, Access: sandbox.Read, Origin: "git", Search: sandbox.SearchNone})
	}
	if git.HookFolder != "" && access == sandbox.Write {
		_, _ = b.add(sandbox.Grant{Path: git.HookFolder, Access: sandbox.Read, Origin: "git", Search: sandbox.SearchAll})
	}
	for _, link := range git.WorktreeLinks {
		if !b.mayChange(link) {
			b.Grants = append(b.Grants, sandbox.Grant{Path: link, Access: sandbox.Read, Origin: "git", Search: sandbox.SearchNone})
		}
	}
}

// guardGit must run after the grants and denials, since it keeps only what they touch.
func (b *builder) guardGit(git discovery.Answer, access sandbox.Access) {
	for _, needed := range git.Unproven {
		if !b.Allows(needed.Folder, access) && (!needed.IsOnlyRead || !b.Allows(needed.Folder, sandbox.Read)) {
			b.NoGit = needed.Why
		}
	}
	b.Controls = append(b.Controls, git.Controls...)
	b.Listed = append(b.Listed, git.Named...)
	b.GitRuns = git.Shared
	for _, named := range git.Configs {
		path, _, err := sandbox.Resolve(named)
		for _, name := range b.Twins.Names(path) {
			switch {
			case err != nil || !b.Allows(name, sandbox.Read) || b.isAllowedSecret(name):
			case slices.Contains(git.WithCredentials, named) && (b.Allows(name, sandbox.Write) || sandbox.Within(name, b.Top)):
				// A copy without the credentials could be committed in its place. A secret's stand-in is ignored.
				b.Stores = append(b.Stores, name)
			default:
				b.GitConfigs = append(b.GitConfigs, name)
			}
		}
	}
	b.GitConfigs = sortedSet(b.GitConfigs)
}
