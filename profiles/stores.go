package profiles

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"nullray/profiles/setting"
	"nullray/sandbox"
)

var xdgFolders = []struct{ usual, moved string }{
	{"~/.config/", "$XDG_CONFIG_HOME/"}, {"~/.local/share/", "$XDG_DATA_HOME/"}, {"~/.local/state/", "$XDG_STATE_HOME/"}, {"~/.cache/", "$XDG_CACHE_HOME/"},
}

// listedIn gives the paths of built-in lists, in the usual folders and in those that the XDG variables name.
func listedIn(s *setting.Settings, lists ...string) (paths []string) {
	for _, list := range lists {
		for _, entry := range builtinProfile(list).Deny {
			paths = append(paths, s.Expand(entry)...)
			for _, folder := range xdgFolders {
				if rest, ok := strings.CutPrefix(entry, folder.usual); ok {
					paths = append(paths, s.Expand(folder.moved+rest)...)
				}
			}
		}
	}
	// That is how a variable such as HISTFILE turns its file off.
	return slices.DeleteFunc(paths, func(path string) bool { return path == os.DevNull })
}

func credentialStores(s *setting.Settings) []string {
	return append(listedIn(s, "stores", "adopted", "remotes"), relativeStores(s)...)
}

// relativeStores are those that a variable names from the current folder, as in KUBECONFIG=./kubeconfig.
func relativeStores(s *setting.Settings) (paths []string) {
	for _, entry := range builtinProfile("stores").Deny {
		variable, rest, _ := strings.Cut(entry, "/")
		name, isVariable := strings.CutPrefix(variable, "$")
		if !isVariable {
			continue
		}
		for _, value := range filepath.SplitList(s.Var(name)) {
			path, err := filepath.Abs(filepath.Join(s.ExpandHome(value), rest))
			if err == nil && value != "" && !filepath.IsAbs(value) && filepath.Join(value, rest) != "." {
				paths = append(paths, path)
			}
		}
	}
	return paths
}

// hideStores keeps the credential stores out of every grant, wherever they really lie.
// others are those that git's settings and the key command name.
func (b *builder) hideStores(others ...string) {
	var resolver sandbox.Resolver
	for _, path := range append(credentialStores(b.settings), others...) {
		actual, links, err := resolver.Resolve(path)
		if err == nil || len(links) > 0 && sandbox.Exists(path) {
			// A dotfile manager may have linked the files one by one.
			for _, named := range append(linksBelow(path), path) {
				b.hideStore(named)
				b.Sealed = append(b.Sealed, named)
			}
		}
		// The user may log in while the cell stands.
		if names := b.Twins.Names(actual); err != nil && slices.ContainsFunc(names, b.isSearched) {
			b.Stores = append(b.Stores, names...)
		}
	}
	// A store that is shut may hold the one file that the user allows.
	for _, allowed := range b.SecretsAllow {
		if slices.ContainsFunc(b.Denials, func(d sandbox.Denial) bool { return sandbox.Within(allowed, d.Path) }) {
			_, _ = b.grant(allowed, sandbox.Read, setting.SecretsAllow.Name)
		}
	}
}

// linksBelow gives the symlinks in a store and in its first folders, as in ~/.ssh/config.d.
func linksBelow(store string) (links []string) {
	const mostEntries = 64
	entries, _ := os.ReadDir(store)
	for i, entry := range entries {
		switch path := filepath.Join(store, entry.Name()); {
		case entry.Type() == fs.ModeSymlink:
			links = append(links, path)
		case entry.IsDir() && i < mostEntries:
			links = append(links, linksIn(path)...)
		}
	}
	return links
}

// hideStore hides a store under each of its names.
func (b *builder) hideStore(named string) {
	path, _, err := sandbox.Resolve(named)
	if err != nil || slices.ContainsFunc(b.Twins.Names(path), b.isAllowedSecret) {
		return
	}
	for _, name := range b.Twins.Covering(path) {
		b.hideStoreAt(name, path != named)
	}
}

// hideStoreAt shuts a store, which takes no search and holds in every jail. In a project, such
// as a repository of dotfiles, git would take that for a deletion, so its files get stand-ins.
func (b *builder) hideStoreAt(path string, isLinked bool) {
	if sandbox.Within(b.Workspace, path) {
		b.refuseWorkspaceIn(path)
		return
	}
	inProject := b.mayChange(path) && (isLinked || sandbox.Within(path, b.Workspace)) && !b.holdsHome(b.Workspace)
	if (inProject || sandbox.Within(path, b.Top)) && b.isSearched(path) && isSmall(path) {
		b.Stores = append(b.Stores, path)
		return
	}
	isGranted := false
	for _, grant := range b.Grants {
		if b.isUsersExtra(grant) && sandbox.Within(grant.Path, path) {
			b.Stores = append(b.Stores, grant.Path)
			isGranted = isGranted || grant.Path == path
		}
	}
	if !isGranted {
		b.deny(false, path)
	}
}

// refuseWorkspaceIn makes an exception of a repository of its own deep in a shut folder, as a Flatpak's editor keeps them.
func (b *builder) refuseWorkspaceIn(shut string) {
	top := cmp.Or(b.Top, b.Workspace)
	isProject := !sandbox.Within(shut, top) && sandbox.Exists(filepath.Join(top, ".git"))
	if !isProject && b.Allows(b.Workspace, sandbox.Read) && b.Level != sandbox.Off && !b.holdsHome(shut) && !b.isAllowedSecret(b.Workspace) {
		b.fail(fmt.Errorf("the workspace lies in %s, which is shut since it may hold credentials; to open it, name the workspace in NULLRAY_SECRETS_ALLOW", shut))
	}
}

// isSmall tells a store that someone might keep in git from a browser's, which has too many files to hide one by one.
func isSmall(path string) bool {
	left := 200
	_ = filepath.WalkDir(path, func(string, fs.DirEntry, error) error {
		left--
		if left == 0 {
			return fs.SkipAll
		}
		return nil
	})
	return left > 0
}

func (b *builder) isUsersExtra(grant sandbox.Grant) bool {
	isBundle := grant.Implicit && sandbox.IsFile(grant.Path) // which is hidden only if it has a key
	return grant.Search == sandbox.SearchAll && grant.Path != b.Workspace && !isBundle && (grant.Access == sandbox.Read || grant.Access == sandbox.Write)
}

func (b *builder) isAllowedSecret(path string) bool {
	return slices.ContainsFunc(b.SecretsAllow, func(allowed string) bool { return sandbox.Within(path, allowed) })
}

func (b *builder) isSearched(path string) bool {
	return slices.ContainsFunc(b.Grants, func(g sandbox.Grant) bool { return g.Search == sandbox.SearchAll && sandbox.Within(path, g.Path) })
}

// isCredential reports whether a path names a secret, or lies in a store.
func isCredential(s *setting.Settings, path string) bool {
	return isAmongCredentials(path, credentialStores(s))
}

func isAmongCredentials(path string, stores []string) bool {
	name := filepath.Base(path)
	return sandbox.IsSecretFile(name) || sandbox.IsSecretFolder(name) ||
		slices.ContainsFunc(sandbox.HostTwins().Covering(stores...), func(store string) bool { return sandbox.Within(path, store) })
}
