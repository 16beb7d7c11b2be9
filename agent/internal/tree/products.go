package tree

import (
	"path"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// IsProduct reports whether an untracked entry of d is a build product or a dependency
// tree, which a tool can make again. inIgnored says that git ignores d itself: a
// folder named "target" among the user's data is data. In doubt, the answer is no.
func (d *Dir) IsProduct(e Entry, inIgnored bool) bool {
	switch {
	case e.Kind == File:
		return isCompiled(e.Name) && !inIgnored && d.Ignores(e)
	case e.Kind != Folder:
		return false
	case IsToolFolder(e.Name):
		return true
	}
	return d.isOutputFolder(e.Name) && !inIgnored && d.Ignores(e) && !d.has(e.Name+"/.git")
}

// IsMarkedProduct reports whether d itself says that a tool has made it: a cache by
// the Cache Directory Tagging Specification, or a Python or conda environment.
func (d *Dir) IsMarkedProduct() bool {
	switch {
	case d.lists(".git"):
		return false
	case d.lists("pyvenv.cfg"):
		// "python -m venv ." puts an environment among the project's own files.
		return !slices.ContainsFunc(d.Entries, func(e Entry) bool { return !belongsInVirtualenv(e.Name) })
	}
	return d.lists("CACHEDIR.TAG") || d.lists("conda-meta")
}

func isCompiled(name string) bool {
	switch path.Ext(name) {
	case ".o", ".a", ".so", ".ko", ".lo", ".gch", ".rlib", ".class", ".pyc", ".pyo", ".tsbuildinfo":
		return true
	}
	return false
}

// IsToolFolder holds for the names that only tools give.
func IsToolFolder(name string) bool {
	switch name {
	case "node_modules", "bower_components", ".pnpm-store", ".next", ".nuxt", ".svelte-kit", ".turbo", ".parcel-cache", ".angular",
		"__pycache__", "__pypackages__", ".tox", ".nox", ".mypy_cache", ".pytest_cache", ".ruff_cache",
		".dart_tool", ".stack-work", "dist-newstyle", ".zig-cache", "zig-cache", "CMakeFiles":
		return true
	}
	return false
}

// IsOtherRepository holds for the folders in which other version control systems keep what git keeps in .git.
func IsOtherRepository(name string) bool {
	return slices.Contains([]string{".hg", ".jj", ".sl", ".svn", ".bzr", ".pijul", "_darcs"}, name)
}

// isOutputFolder holds for the names that people give too. They count only where git ignores them.
func (d *Dir) isOutputFolder(name string) bool {
	switch name {
	case "build", "_build", "dist", "target", ".gradle", "htmlcov", "zig-out", "Pods":
		return true
	case "out", "coverage":
		return d.lists("package.json")
	case "vendor":
		return d.lists("go.mod", "composer.json", "Gemfile", "Cargo.toml")
	case "deps":
		return d.lists("mix.exs")
	case "bin", "obj":
		return slices.ContainsFunc(d.Entries, func(e Entry) bool { return strings.HasSuffix(e.Name, "sproj") })
	}
	return strings.HasPrefix(name, "cmake-build-") || strings.HasSuffix(name, ".egg-info")
}

func belongsInVirtualenv(name string) bool {
	switch name {
	case "pyvenv.cfg", "CACHEDIR.TAG", ".gitignore", ".lock", ".project", "bin", "lib", "lib64", "include", "share", "etc", "man", "LICENSE":
		return true
	}
	return false
}

// lists reports whether d has any of the names.
func (d *Dir) lists(names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool {
		_, found := d.Find(name)
		return found
	})
}

func (d *Dir) has(relative string) bool {
	return unix.Fstatat(d.fd, relative, new(unix.Stat_t), unix.AT_SYMLINK_NOFOLLOW) == nil
}

// LooksEmpty reports whether the folder name in d holds nothing that "*" would match.
// It reads only the folder's start, however large that is.
func (d *Dir) LooksEmpty(name string) bool {
	fd, err := openFolder(d.fd, name)
	if err != nil {
		return false
	}
	defer unix.Close(fd)
	var start [1 << 10]byte
	n, _ := unix.Getdents(fd, start[:])
	_, _, names := unix.ParseDirent(start[:max(n, 0)], -1, nil)
	return n < len(start)/2 && !slices.ContainsFunc(names, func(name string) bool { return name[0] != '.' })
}
