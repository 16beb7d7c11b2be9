package guard

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"nullray/sandbox"
)

// newTree takes its roots from the policy's grants.
func newTree(policy *sandbox.Policy) tree {
	t := tree{policy: policy, roots: map[string]sandbox.Search{}, unsearched: map[string]bool{"/proc": true, "/sys": true, "/dev": true}}
	for _, grant := range policy.Grants {
		if grant.Search == sandbox.SearchNone || grant.Access != sandbox.Read && grant.Access != sandbox.Write {
			continue
		}
		if search, known := t.roots[grant.Path]; !known || grant.Search < search {
			t.roots[grant.Path] = grant.Search
		}
	}
	t.stores = map[string][]string{}
	for _, store := range policy.Stores {
		t.stores[filepath.Dir(store)] = append(t.stores[filepath.Dir(store)], filepath.Base(store))
	}
	for _, denial := range policy.Denials {
		t.unsearched[denial.Path] = !policy.Allows(denial.Path, sandbox.Read)
	}
	for _, cache := range policy.Caches {
		t.markers = append(t.markers, cache.Markers...)
		t.unsearched[cache.Host] = true
	}
	for _, settings := range policy.Settings {
		t.markers = append(t.markers, settings.Markers...)
	}
	for _, dir := range policy.Installed {
		t.unsearched[dir] = true
	}
	return t
}

// rootOf gives the nearest root that holds a path, or "". A name counts from there,
// so a project is not all secret for lying in a folder named secrets.
func (t *tree) rootOf(path string) string {
	for {
		if _, isRoot := t.roots[path]; isRoot {
			return path
		}
		if path == "/" {
			return ""
		}
		path = filepath.Dir(path)
	}
}

// searchOf gives the widest search among the roots that hold a folder.
func (t *tree) searchOf(path string) sandbox.Search {
	for root, search := range t.roots {
		if search == sandbox.SearchAll && sandbox.Within(path, root) {
			return sandbox.SearchAll
		}
	}
	return sandbox.SearchTop
}

// list gives a folder's entries. Of one that this cell may not list, it gives those that the policy has or that it can guess.
func (t *tree) list(path string) (entries []fs.DirEntry) {
	fd, err := unix.Open(path, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err == nil {
		dir := os.NewFile(uintptr(fd), path)
		defer dir.Close()
		entries, _ = dir.ReadDir(-1)
		return entries
	}
	names, isListed := t.policy.Listings[path]
	if !isListed && errors.Is(err, unix.EACCES) {
		names = sandbox.SecretNames // it may still be entered, as one of mode 711 can
	}
	for _, name := range names {
		if info, err := os.Lstat(filepath.Join(path, name)); err == nil {
			entries = append(entries, fs.FileInfoToDirEntry(info))
		}
	}
	return entries
}

// isSecret reports whether a file is a secret by its name or place, unless git tracks it.
func (t *tree) isSecret(path string) bool {
	root := t.rootOf(path)
	return root != "" && sandbox.IsSecret(strings.TrimPrefix(path, root)) || t.inStore(path)
}

func (t *tree) inStore(path string) bool {
	for ; len(t.stores) > 0 && path != "/"; path = filepath.Dir(path) {
		if slices.Contains(t.stores[filepath.Dir(path)], filepath.Base(path)) {
			return true
		}
	}
	return false
}

// short names a path for the user: from the workspace, if it lies there.
func (t *tree) short(path string) string { return strings.TrimPrefix(path, t.policy.Workspace+"/") }

// repositoryOf gives the nearest folder above path that has a .git, or "".
func (t *tree) repositoryOf(path string) string {
	for dir := filepath.Dir(path); dir != "/"; dir = filepath.Dir(dir) {
		if f := t.folders[dir]; f != nil && f.repository {
			return dir
		}
	}
	return ""
}
