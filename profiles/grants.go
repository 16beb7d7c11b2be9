package profiles

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"nullray/profiles/setting"
	"nullray/sandbox"
)

// mayChange reports whether the repository or a command decides what is at a path without symlinks.
func (b *builder) mayChange(path string) bool {
	return slices.ContainsFunc(b.Twins.Names(path), func(name string) bool {
		return sandbox.Within(name, b.Workspace) || b.Allows(name, sandbox.Write) || b.editable.Allows(name, sandbox.Write)
	})
}

// noteEditable keeps a read-only cell from following a symlink that the edit cell has left.
func (b *builder) noteEditable(chosen []Profile) {
	for _, profile := range append(slices.Clip(chosen), Profile{Write: setting.ExtraRW.In(b.settings)}) {
		if len(profile.Write) == 0 {
			continue
		}
		for _, path := range existing(b.settings.Expand(profile.Write...)) {
			b.editable.Grants = append(b.editable.Grants, sandbox.Grant{Path: path, Access: sandbox.Write})
		}
		for _, path := range b.Twins.Covering(existing(b.settings.Expand(profile.Deny...))...) {
			b.editable.Denials = append(b.editable.Denials, sandbox.Denial{Path: path, Private: true})
		}
	}
}

// existing gives where each path really lies, less those that lead nowhere.
func existing(paths []string) (actual []string) {
	var resolver sandbox.Resolver
	for _, path := range paths {
		resolved, _, err := resolver.Resolve(path)
		if err == nil && path != "" {
			actual = append(actual, resolved)
		}
	}
	return actual
}

// follow resolves a path that need not exist. planted says that a symlink on the way may change.
func (b *builder) follow(path string) (resolved string, planted bool) {
	resolved, links, _ := sandbox.Resolve(path)
	return resolved, slices.ContainsFunc(links, func(link sandbox.Link) bool { return b.mayChange(link.Path) })
}

// locate resolves a path for a grant. A symlink that a repository or a command
// could have planted must not choose what is granted.
func (b *builder) locate(path string) (string, error) {
	if err := unix.Access(path, unix.F_OK); err != nil {
		return "", err
	}
	resolved, links, err := sandbox.Resolve(path)
	if err != nil {
		return "", err
	}
	for _, link := range links {
		if b.mayChange(link.Path) && !sandbox.Within(resolved, b.Workspace) {
			return "", fmt.Errorf("it leads through the symlink %s, which commands can change; name its target instead", link.Path)
		}
	}
	for _, link := range links {
		if !slices.Contains(b.Links, link) {
			b.Links = append(b.Links, link)
		}
	}
	return resolved, nil
}

func (b *builder) grant(path string, access sandbox.Access, origin string) (string, error) {
	return b.add(sandbox.Grant{Path: path, Access: access, Origin: origin, Search: searchFor(origin)})
}

// add makes a grant, unless the policy opens and searches its path already.
func (b *builder) add(grant sandbox.Grant) (resolved string, err error) {
	grant.Path, err = b.locate(grant.Path)
	if err != nil {
		return "", err
	}
	grant.Implicit = grant.Implicit || slices.Contains([]string{fromSystem, fromToolchains, fromDocs}, grant.Origin)
	searched := grant.Search == sandbox.SearchNone || slices.ContainsFunc(b.Grants, func(g sandbox.Grant) bool {
		return g.Search == sandbox.SearchAll && sandbox.Within(grant.Path, g.Path) || g.Search <= grant.Search && g.Path == grant.Path
	})
	if !b.Allows(grant.Path, grant.Access) || !searched {
		b.Grants = append(b.Grants, grant)
	}
	return grant.Path, nil
}

// The origins of grants that the user did not ask for.
const (
	fromSystem     = "system"
	fromToolchains = "toolchains"
	fromDocs       = "docs"
	fromCache      = "cache"
)

// searchFor spares each start a walk of what was installed rather than written by the user.
func searchFor(origin string) sandbox.Search {
	switch origin {
	case fromSystem, fromDocs, fromCache, setting.SecretsAllow.Name:
		return sandbox.SearchNone
	case fromToolchains:
		return sandbox.SearchTop
	}
	return sandbox.SearchAll
}

// grantAll grants a profile's entries. A variable such as GOROOT that points at
// the home folder, or above it, grants nothing.
func (b *builder) grantAll(entries []string, access sandbox.Access, origin string) {
	for _, entry := range entries {
		for _, path := range b.settings.Expand(entry) {
			switch {
			case entry[0] == '$' && b.holdsHome(path):
			case entry[0] == '$' && origin == fromSystem && !b.Allows(sandbox.RealPath(path), access):
				_, _ = b.add(sandbox.Grant{Path: path, Access: access, Origin: origin, Search: sandbox.SearchAll}) // certificates lie beside their keys
			default:
				_, _ = b.grant(path, access, origin)
			}
		}
	}
}

func (b *builder) holdsHome(path string) bool { return holdsHome(path, b.UserHome) }

// holdsHome reports whether a path leads to the home, or to a folder above any of its names.
func holdsHome(path, home string) bool {
	dir, err := os.Stat(path)
	if err != nil {
		return false
	}
	names := append(sandbox.HostTwins().Names(sandbox.RealPath(home)), cmp.Or(home, "/"))
	for _, name := range slices.Compact(names) {
		for below := ""; name != below; name, below = filepath.Dir(name), name {
			if info, err := os.Stat(name); err == nil && os.SameFile(info, dir) {
				return true
			}
		}
	}
	return false
}

// grantNamed grants the paths in a setting, each of which must exist.
func (b *builder) grantNamed(setting setting.Setting[[]string], access sandbox.Access) {
	for _, path := range setting.In(b.settings) {
		access := access
		if access == sandbox.Write && holdsDevices(b.settings.ExpandHome(path)) {
			access = sandbox.Device
		}
		if _, err := b.grant(b.settings.ExpandHome(path), access, setting.Name); err != nil {
			b.fail(fmt.Errorf("%s: %s: %w; correct or remove it, and put commas between paths", setting.Name, path, err))
		}
	}
}

// holdsDevices reports whether a path is a device, or a folder of them such as /dev/dri.
func holdsDevices(path string) bool {
	resolved, _, err := sandbox.Resolve(path)
	info, _ := os.Lstat(resolved)
	return err == nil && info != nil && (info.Mode()&os.ModeDevice != 0 || info.IsDir() && strings.HasPrefix(resolved, "/dev/") && !sandbox.Within(resolved, "/dev/shm"))
}

// searchIfOpen has the secrets of a project hidden where it lies in a system folder.
func (b *builder) searchIfOpen(project string) {
	if project != "" && b.Allows(project, sandbox.Read) && strings.Count(project, "/") > 1 {
		_, _ = b.add(sandbox.Grant{Path: project, Access: sandbox.Read, Origin: fromSystem})
	}
}

// shutHome takes back what the system's folders open of a home that lies in one, as /opt/app does.
// It must run before the toolchains in the home are granted.
func (b *builder) shutHome() (wasOpen bool) {
	open := slices.DeleteFunc(b.Twins.Names(sandbox.RealPath(b.UserHome)), func(name string) bool { return !b.Allows(name, sandbox.Read) })
	var info unix.Stat_t
	isOwn := unix.Stat(b.UserHome, &info) == nil && int(info.Uid) == os.Geteuid() // unlike an account's nominal one, such as /usr/sbin
	if len(open) == 0 || !isOwn || slices.ContainsFunc(b.Grants, func(g sandbox.Grant) bool { return !g.Implicit && b.holdsHome(g.Path) }) {
		return false
	}
	b.deny(true, open...)
	return true
}

// shutWorkspace takes back what the implicit grants open of a workspace that the cell is not to have.
func (b *builder) shutWorkspace() {
	if b.holdsHome(b.Workspace) {
		return // it would take the toolchains too
	}
	if slices.ContainsFunc(b.Grants, func(g sandbox.Grant) bool { return !g.Implicit && sandbox.Within(b.Workspace, g.Path) }) {
		return
	}
	b.Grants = slices.DeleteFunc(b.Grants, func(g sandbox.Grant) bool {
		return (g.Implicit || g.Origin == fromCache) && sandbox.Within(g.Path, b.Workspace)
	})
	b.Caches = slices.DeleteFunc(b.Caches, func(c sandbox.Cache) bool { return sandbox.Within(c.Host, b.Workspace) })
	b.deny(true, b.Twins.Names(b.Workspace)...)
}

func (b *builder) denyAll(entries []string, private bool) {
	for _, entry := range entries {
		for _, path := range b.settings.Expand(entry) {
			// What this user cannot open anyway needs no rule.
			if unix.Access(path, unix.R_OK) != nil && !private {
				continue
			}
			resolved, _, err := sandbox.Resolve(path)
			switch {
			case err != nil || b.isAllowedSecret(resolved):
			case private && sandbox.Within(b.Workspace, resolved):
				b.refuseWorkspaceIn(resolved)
			default:
				b.deny(private, b.Twins.Covering(resolved)...)
			}
		}
	}
}

func (b *builder) deny(private bool, paths ...string) {
	for _, path := range paths {
		if b.Allows(path, sandbox.Read) {
			b.Denials = append(b.Denials, sandbox.Denial{Path: path, Private: private})
		}
	}
}

// keepRootToPublic shuts what only root's ownership would open in the system's folders.
func (b *builder) keepRootToPublic() {
	if os.Geteuid() != 0 {
		return
	}
	for _, grant := range b.Grants {
		if grant.Implicit && slices.Contains([]string{"/bin", "/etc", "/lib", "/lib32", "/lib64", "/libx32", "/opt", "/sbin", "/usr", "/home/linuxbrew/.linuxbrew"}, grant.Path) {
			b.Public = append(b.Public, grant.Path)
		}
	}
	b.Public = sortedSet(b.Public)
	// A static filter can judge no file, so the likeliest are shut by name too.
	const dir = "/etc"
	entries, _ := os.ReadDir(dir)
	var shut []string
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && info.Mode()&0o004 == 0 {
			shut = append(shut, filepath.Join(dir, entry.Name()))
		}
	}
	b.denyAll(shut, false)
}
