package confine

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"nullray/sandbox"
	"nullray/sandbox/foldergit"
	"nullray/sandbox/gitconfig"
	"nullray/sandbox/inertgit"
	"nullray/sandbox/layer"
)

// furnish gives commands their environment, home and git identity. It runs after the
// lock-down, since earlier commands may have left anything in the home.
func (c *Cell) furnish() error {
	c.Setenv(c.Policy.Env...)
	if c.Getenv("SHELL") == "" {
		c.Setenv("SHELL=/bin/sh") // or each bash would look the user up
	}
	if c.Method == sandbox.Unconfined {
		c.Setenv("HOME=" + c.Policy.UserHome)
		return nil
	}
	home, config := c.Home(), filepath.Join(c.OwnDir(), "gitconfig")
	c.Setenv("HOME="+home, "TMPDIR="+c.TempDir(), "GIT_CONFIG_SYSTEM="+config,
		"GIT_CEILING_DIRECTORIES="+filepath.Dir(cmp.Or(c.Policy.Top, c.Policy.Workspace)),
		// Java takes the home from the password file and ignores TMPDIR.
		`JAVA_TOOL_OPTIONS="-Duser.home=`+home+`" "-Djava.io.tmpdir=`+c.TempDir()+`"`)
	if c.Getenv("PYENV_ROOT") != "" {
		// pyenv fails a finished "pip install" when it cannot rewrite its shims.
		c.Setenv("BASH_FUNC_pyenv-rehash%%=() { :; }")
	}
	if err := c.keepGitToFolder(); err != nil {
		return err
	}
	c.linkGrants()
	for _, cache := range c.Policy.Caches {
		overlaid := slices.ContainsFunc(c.overlaid, func(o sandbox.Cache) bool { return o.Name == cache.Name })
		if !overlaid && !c.Policy.Writable(cache.Host) {
			c.unseeded = append(c.unseeded, cache)
			continue
		}
		makeLink(cache.Host, filepath.Join(home, cache.Home))
	}
	for _, cache := range c.overlaid {
		if cache.Variable != "" {
			c.Setenv(cache.Variable + "=" + cache.Named)
		}
	}
	own := gitconfig.File{
		{Section: "core", Name: "excludesfile", Value: c.ignoreFile()},
		// Whoever owns the checkout, what its config runs is confined here.
		{Section: "safe", Name: "directory", Value: "*"},
		// Work left running in the background would be killed with the cell, holding locks.
		{Section: "gc", Name: "autodetach", Value: "false"},
	}
	if c.Policy.GitAttributes != "" {
		path := filepath.Join(c.OwnDir(), "gitattributes")
		if err := layer.WriteFile(path, []byte(c.Policy.GitAttributes)); err != nil {
			return err
		}
		own = append(own, gitconfig.Entry{Section: "core", Name: "attributesfile", Value: path})
	}
	system := gitconfig.File{{Section: "include", Name: "path", Value: "/etc/gitconfig"}}
	if _, err := os.ReadFile(system[0].Value); err != nil {
		system = nil
	}
	return layer.WriteFile(config, []byte(system.String()+c.Policy.GitConfig+own.String()))
}

// keepGitToFolder puts package foldergit before git on PATH, where commands can change only a part of the work tree.
func (c *Cell) keepGitToFolder() error {
	if c.Policy.Top == "" || c.Policy.Writable(c.Policy.Top) {
		return nil
	}
	scope := foldergit.Scope{Bin: filepath.Join(c.OwnDir(), "bin"), Top: c.Policy.Top}
	for _, grant := range c.Policy.Grants {
		if grant.Access == sandbox.Write && sandbox.Within(grant.Path, scope.Top) {
			scope.Writable = append(scope.Writable, grant.Path)
		}
	}
	c.Setenv(scope.Variable(), "PATH="+scope.Bin+":"+c.Getenv("PATH"))
	return scope.Install()
}

func (c *Cell) ignoreFile() string { return filepath.Join(c.OwnDir(), "gitignore") }

// linkGrants makes what is granted under the user's home appear under ~ too.
func (c *Cell) linkGrants() {
	userHome, _, _ := sandbox.Resolve(c.Policy.UserHome)
	var links []string
	for _, grant := range c.Policy.Grants {
		name, inHome := strings.CutPrefix(grant.Path, userHome+"/")
		if inHome && grant.Origin != "cache" && !slices.ContainsFunc(links, func(link string) bool { return sandbox.Within(name, link) }) {
			links = append(links, name)
		}
	}
	record := filepath.Join(c.Home(), ".nullray-links")
	var before []byte
	if info, err := os.Lstat(record); err == nil && info.Mode().IsRegular() {
		before, _ = os.ReadFile(record)
	}
	for name := range strings.SplitSeq(string(before), "\n") {
		path := filepath.Join(c.Home(), name)
		if target, _ := os.Readlink(path); target == filepath.Join(userHome, name) && !slices.Contains(links, name) {
			_ = os.Remove(path)
		}
	}
	for _, name := range links {
		makeLink(filepath.Join(userHome, name), filepath.Join(c.Home(), name))
	}
	if now := strings.Join(links, "\n"); now != string(before) {
		_ = layer.WriteFile(record, []byte(now))
	}
}

// seedCaches links the host's caches into the home, each once the project is seen to
// use it. The first time takes a while, for which only commands wait.
func (c *Cell) seedCaches() {
	c.unseeded = slices.DeleteFunc(c.unseeded, func(cache sandbox.Cache) bool {
		used := c.watcher.Uses(cache.Markers)
		if used {
			c.seeding.RLock()
			go func() { defer c.seeding.RUnlock(); c.seed(cache) }()
		}
		return used
	})
}

func (c *Cell) seed(cache sandbox.Cache) {
	dir := filepath.Join(c.Home(), cache.Home)
	if target, _ := os.Readlink(dir); target != "" {
		_ = os.Remove(dir) // an earlier cell had an overlay here
	}
	if err := seedCache(cache, dir); err != nil {
		c.note("the " + cache.Name + " cache starts empty: " + err.Error())
	}
}

// AwaitCaches returns when no cache is being linked.
func (c *Cell) AwaitCaches() {
	c.seeding.Lock()
	defer c.seeding.Unlock()
}

// runGit runs git for the guards. It must be the host's git, and run nothing of the repository's.
func (c *Cell) runGit(dir string, args []string) ([]byte, error) {
	folders := slices.DeleteFunc(filepath.SplitList(lookUp(c.Policy.Env, "PATH")), func(folder string) bool {
		resolved, _, _ := sandbox.Resolve(folder)
		return !filepath.IsAbs(folder) || sandbox.Within(folder, c.Policy.Workspace) || sandbox.Within(resolved, c.Policy.Workspace) || c.Policy.Writable(resolved)
	})
	git := findProgram("git", "/", strings.Join(append(folders, "/usr/bin"), ":"))
	if git == "" {
		return nil, errors.New("git is not installed")
	}
	return c.output(Process{
		Argv: append([]string{git}, args...), Dir: dir, forGuards: true,
		Env: append(inertgit.Environment(nil), "GIT_CONFIG_GLOBAL=/dev/null", "LD_LIBRARY_PATH="),
	})
}
