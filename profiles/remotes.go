package profiles

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"nullray/profiles/setting"
	"nullray/sandbox"
	"nullray/sandbox/gitconfig"
)

// Remote is one of the repository's remotes, as git would resolve its URLs.
type Remote struct{ Name, FetchURL, PushURL string }

// Remotes reads the repository's configuration as data: its remotes, and the HTTP
// headers that are meant for named URLs, as a CI checkout leaves them.
func Remotes(s *setting.Settings, workspace string) (remotes []Remote, headers gitconfig.File) {
	git := discoverGit(s, workspace, nil)
	var config gitconfig.File
	for _, setting := range slices.Concat(git.Global, git.Local) {
		config = append(config, setting.Entry)
	}
	first := func(name, key string) string {
		at := slices.IndexFunc(config, func(e gitconfig.Entry) bool { return e.Subsection == name && e.Key() == key })
		if at < 0 {
			return ""
		}
		return config[at].Value
	}
	for _, e := range config {
		switch {
		case e.Key() == "http.extraheader" && e.Subsection != "":
			headers = append(headers, e)
		case e.Key() == "remote.url" && !slices.ContainsFunc(remotes, func(r Remote) bool { return r.Name == e.Subsection }):
			fetch, push := cmp.Or(rewriteURL(config, "url.insteadof", e.Value), e.Value), first(e.Subsection, "remote.pushurl")
			if push == "" {
				push = rewriteURL(config, "url.pushinsteadof", e.Value)
			} else {
				push = cmp.Or(rewriteURL(config, "url.insteadof", push), push)
			}
			remotes = append(remotes, Remote{e.Subsection, fetch, cmp.Or(push, fetch)})
		}
	}
	return remotes, headers
}

// rewriteURL applies the longest rule of that key, and gives "" if none matches.
func rewriteURL(config gitconfig.File, key, url string) (rewritten string) {
	longest := 0
	for _, e := range config {
		if rest, matches := strings.CutPrefix(url, e.Value); matches && e.Key() == key && len(e.Value) > longest {
			rewritten, longest = e.Subsection+rest, len(e.Value)
		}
	}
	return rewritten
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
	common := commonGitDir(workspace, discoverGit(s, workspace, nil).GitDirs)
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
	b.grantPath()
	b.shutWorkspace()
	b.denyAll(system.Deny, false)
	b.keepRootToPublic()
	b.denyOwnFolders()
	b.Workspace, _, _ = sandbox.Resolve(empty)
	b.Grants = append(b.Grants, sandbox.Grant{Path: b.Workspace, Access: sandbox.Read, Origin: "workspace"})
	return b.finish()
}
