package profiles

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"

	"nullray/profiles/setting"
	"nullray/sandbox"
	"nullray/sandbox/gitrepo/discovery"
)

// Remotes gives the repository's remotes, and the HTTP headers that are meant for named URLs.
func Remotes(s *setting.Settings, workspace string) ([]discovery.Remote, []discovery.Header, error) {
	git, err := newBuilder(s, workspace).discoverGit()
	return git.Remotes, git.Headers, err
}

// commonGitDir gives the folder with the workspace's objects and configuration.
func commonGitDir(workspace string, gitDirs []string) string {
	if len(gitDirs) > 0 {
		return gitDirs[0]
	}
	return filepath.Join(workspace, ".git")
}

// GitObjects gives the repository's object folder. A link to another repository's is refused.
func GitObjects(s *setting.Settings, workspace string) (string, error) {
	git, err := newBuilder(s, workspace).discoverGit()
	if err != nil {
		return "", err
	}
	common := commonGitDir(workspace, git.GitDirs)
	objects, err := filepath.EvalSymlinks(filepath.Join(common, "objects"))
	if err != nil || !sandbox.Within(objects, workspace) && !sandbox.Within(objects, common) {
		return "", errors.New("the workspace has no git objects of its own")
	}
	return objects, nil
}

// RemotePolicy is the cell of a push, a fetch or a call to the forge. Of the workspace it
// has nothing but what extra names. Its home is fresh, and its working folder empty.
func RemotePolicy(s *setting.Settings, workspace, path string, extra Profile) (sandbox.Policy, error) {
	if s.Dirs.State == "" {
		return sandbox.Policy{}, errors.New("neither HOME nor XDG_STATE_HOME is set")
	}
	empty := filepath.Join(s.Dirs.State, "empty")
	if err := os.MkdirAll(empty, 0o700); err != nil {
		return sandbox.Policy{}, fmt.Errorf("make the cell's folder: %w", err)
	}
	narrowed := *s
	narrowed.Values = maps.Clone(s.Values)
	narrowed.Values["PATH"] = setting.Value{Text: path, Source: setting.Environment}
	b := newBuilder(&narrowed, workspace)
	system := builtinProfile("system")
	if b.Level == sandbox.Off { // there is no proxy of nullray's then
		system.Env = append(system.Env, "http_proxy", "https_proxy", "HTTPS_PROXY", "no_proxy", "NO_PROXY")
	}
	b.addProfile(system)
	b.addProfile(extra)
	for i := range b.Grants {
		b.Grants[i].Search = sandbox.SearchNone // the credentials are what this cell is for
	}
	b.surveyPath()
	b.grantToolchains()
	b.shutWorkspace()
	b.denyAll(system.Deny, false)
	b.keepRootToPublic()
	b.denyOwnFolders()
	b.Workspace = sandbox.RealPath(empty)
	b.Grants = append(b.Grants, sandbox.Grant{Path: b.Workspace, Access: sandbox.Read, Origin: "workspace"})
	return b.finish()
}
