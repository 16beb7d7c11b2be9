package guard

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"nullray/sandbox"
	"nullray/sandbox/gitconfig"
)

// repository is the workspace's git folders: its own, its submodules' and its worktrees'.
type repository struct {
	policy *sandbox.Policy
	dirs   []string
	// worktrees are the user's, found at start. Those that commands add are theirs to remove.
	worktrees []string
	// looseHead is whether the workspace had a file named HEAD at start.
	looseHead bool
	// unseen has a note for each ignore file that the config names outside the grants.
	unseen []string
}

const maxConfig = 4 << 20

func isDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

func exists(path string) bool { return stampOf(path) != stamp{} }

// findDirs lists the git folders that have a config and hooks of their own.
func (r *repository) findDirs() (dirs []string) {
	own := filepath.Join(r.policy.Workspace, ".git")
	if len(r.policy.GitDirs) > 0 {
		own = r.policy.GitDirs[0]
	} else if target := linkTarget(own); target != "" {
		own = target
	}
	if resolved, err := filepath.EvalSymlinks(own); err == nil && isDir(resolved) && r.policy.Allows(resolved, sandbox.Read) {
		dirs = []string{resolved}
	}
	if len(dirs) > 0 && len(r.policy.GitDirs) > 1 {
		dirs = append(dirs, SubmodulesIn(filepath.Join(r.policy.GitDirs[1], "modules"))...)
	}
	// A link is followed as git would, but only once: it may lead round in a circle.
	searched := map[string]bool{}
	for i := 0; i < len(dirs); i++ {
		modules := filepath.Join(dirs[i], "modules")
		if !exists(modules) {
			continue
		}
		if modules, _ = filepath.EvalSymlinks(modules); modules != "" && !searched[modules] {
			searched[modules] = true
			dirs = append(dirs, SubmodulesIn(modules)...)
		}
	}
	return dirs
}

// SubmodulesIn finds git folders below dir, through no symlink. A submodule's name may hold slashes.
func SubmodulesIn(dir string) (found []string) {
	if info, err := os.Lstat(dir); err != nil || !info.IsDir() {
		return nil
	}
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		switch sub := filepath.Join(dir, entry.Name()); {
		case !entry.IsDir():
		case exists(filepath.Join(sub, "HEAD")) || exists(filepath.Join(sub, "config")):
			found = append(found, sub)
		default:
			found = append(found, SubmodulesIn(sub)...)
		}
	}
	return found
}

// linkTarget gives the folder that a .git file names, or "".
func linkTarget(path string) string {
	text, _ := readRegular(path, 8<<10)
	target, isLink := strings.CutPrefix(string(text), "gitdir:")
	if !isLink {
		return ""
	}
	return absoluteFrom(filepath.Dir(path), strings.TrimSpace(target))
}

func absoluteFrom(dir, path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(dir, path)
}

func (r *repository) start() {
	r.dirs = r.findDirs()
	r.looseHead = exists(filepath.Join(r.policy.Workspace, "HEAD"))
	for _, dir := range r.dirs {
		entries, _ := os.ReadDir(filepath.Join(dir, "worktrees"))
		for _, entry := range entries {
			r.worktrees = append(r.worktrees, filepath.Join(dir, "worktrees", entry.Name()))
		}
	}
}

// addRules guards all that decides what git runs.
func (r *repository) addRules(rules *ruleList, t *tree, first bool) {
	if link := filepath.Join(r.policy.Workspace, ".git"); exists(link) && !isDir(link) {
		rules.freeze(link)
	} else if exists(link) {
		rules.pin(link, false)
	}
	for path, f := range t.folders {
		if link := filepath.Join(path, ".git"); f.repository && slices.Contains(r.dirs, linkTarget(link)) {
			rules.freeze(link)
		} else if f.repository && path != r.policy.Workspace {
			addUnseenWorktrees(rules, link)
		}
	}
	for _, dir := range r.worktrees {
		if exists(dir) {
			rules.freeze(filepath.Join(dir, "commondir"))
			rules.freeze(filepath.Join(dir, "gitdir"))
			r.addConfig(rules, filepath.Join(dir, "config.worktree"), 0)
		}
	}
	for _, dir := range r.dirs {
		// Git would take its config and hooks from wherever this file says.
		rules.forbid(filepath.Join(dir, "commondir"))
		config := append(r.addConfig(rules, filepath.Join(dir, "config"), 0), r.addConfig(rules, filepath.Join(dir, "config.worktree"), 0)...)
		addHooks(rules, filepath.Join(dir, "hooks"))
		addUnseenWorktrees(rules, dir)
		top := r.policy.Workspace
		if worktree := config.Get("core.worktree"); worktree != "" {
			top = absoluteFrom(dir, worktree)
		}
		if ignore := r.expandHome(config.Get("core.excludesfile")); first && filepath.IsAbs(ignore) && ignore != os.DevNull && !r.policy.Allows(ignore, sandbox.Read) {
			r.unseen = append(r.unseen, "git cannot read the repository's core.excludesFile in the jail, so add and clean take the files that it ignores; name "+ignore+" in NULLRAY_SANDBOX_EXTRA_RO")
		}
		for _, hooks := range [...]string{config.Get("core.hookspath"), r.policy.GitHooksPath} {
			if path := absoluteFrom(top, r.expandHome(hooks)); hooks != "" && path != top {
				addHooks(rules, path)
			}
		}
	}
}

func (r *repository) expandHome(path string) string {
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		return filepath.Join(r.policy.UserHome, rest)
	}
	return path
}

// addHooks also guards the scripts that hooks are links to.
func addHooks(rules *ruleList, dir string) {
	rules.freeze(dir)
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if entry.Type()&os.ModeSymlink != 0 {
			rules.freeze(filepath.Join(dir, entry.Name()))
		}
	}
}

// addConfig guards a config file and those that it includes, and gives their entries.
func (r *repository) addConfig(rules *ruleList, path string, depth int) (all gitconfig.File) {
	const maxIncludeDepth = 10
	if rules.has(path) || depth > maxIncludeDepth {
		return nil
	}
	rules.freeze(path)
	text, _ := readRegular(path, maxConfig)
	file, err := gitconfig.Parse(string(text))
	var shown gitconfig.File
	for _, e := range file {
		if e.Key() == "include.path" || e.Key() == "includeif.path" {
			included := absoluteFrom(filepath.Dir(path), r.expandHome(e.Value))
			if !r.policy.Allows(included, sandbox.Read) {
				continue // git would stop at a file that it cannot open
			}
			all = append(all, r.addConfig(rules, included, depth+1)...)
		}
		all = append(all, e)
		if e, keep := withoutCredentials(e); keep {
			shown = append(shown, e)
		}
	}
	if err != nil || !slices.Equal(shown, file) {
		rules.hide(path, "# nullray left the credentials out of this copy\n"+shown.String(), false)
	}
	return all
}

func withoutCredentials(e gitconfig.Entry) (_ gitconfig.Entry, keep bool) {
	for _, word := range [...]string{"extraheader", "password", "token", "secret", "smtppass", "apikey"} {
		if strings.Contains(e.Name, word) {
			return e, false
		}
	}
	e.Value = withoutUserInfo(e.Value)
	return e, e.Section != "credential" && e.Key() != "imap.pass" && withoutUserInfo(e.Subsection) == e.Subsection
}

// withoutUserInfo drops "token@" from a URL. The user in an ssh URL is no secret.
func withoutUserInfo(text string) string {
	scheme, rest, isURL := strings.Cut(text, "://")
	authority, _, _ := strings.Cut(rest, "/")
	at := strings.LastIndexByte(authority, '@')
	if !isURL || at < 0 || strings.Contains(scheme, "ssh") && !strings.Contains(authority[:at], ":") {
		return text
	}
	return scheme + "://" + rest[at+1:]
}

// sweep undoes what no mount can prevent: control files where there were none.
func (r *repository) sweep(forbidden []string) (notes []string) {
	if head := filepath.Join(r.policy.Workspace, "HEAD"); !r.looseHead && (exists(filepath.Join(r.policy.Workspace, "refs")) || exists(filepath.Join(r.policy.Workspace, "commondir"))) {
		// With .git spoilt, git would take the workspace itself for a git folder.
		forbidden = append(forbidden, head)
	}
	for _, path := range forbidden {
		notes = append(notes, r.setAside(path)...)
	}
	return notes
}

// disarmNew takes the hooks, and the settings that run programs, out of git folders that commands made.
func (r *repository) disarmNew() (notes []string) {
	if link := filepath.Join(r.policy.Workspace, ".git"); len(r.dirs) == 0 && len(r.policy.GitDirs) == 0 {
		if info, err := os.Lstat(link); err == nil && !info.IsDir() {
			notes = r.setAside(link)
		}
	}
	found := r.findDirs()
	for _, dir := range found {
		if slices.Contains(r.dirs, dir) {
			continue
		}
		_ = os.Chmod(dir, 0o755)
		hooks := filepath.Join(dir, "hooks")
		entries, err := os.ReadDir(hooks)
		if info, _ := os.Lstat(hooks); err != nil || !info.IsDir() ||
			slices.ContainsFunc(entries, func(e os.DirEntry) bool { return !strings.HasSuffix(e.Name(), ".sample") }) {
			notes = append(notes, r.setAside(hooks)...)
		}
		notes = slices.Concat(notes, r.setAside(filepath.Join(dir, "commondir")), r.setAside(filepath.Join(dir, "config.worktree")), r.disarmConfig(dir))
	}
	if !slices.Equal(r.dirs, found) {
		r.dirs = r.findDirs()
	}
	return notes
}

func (r *repository) disarmConfig(dir string) []string {
	path := filepath.Join(dir, "config")
	text, readErr := readRegular(path, maxConfig)
	file, err := gitconfig.Parse(string(text))
	kept := slices.DeleteFunc(slices.Clone(file), func(e gitconfig.Entry) bool { return !runsNothing(e) })
	if info, _ := os.Lstat(path); info == nil || readErr == nil && err == nil && info.Mode().IsRegular() && len(text) < maxConfig && len(kept) == len(file) {
		return nil
	}
	notes := r.setAside(path)
	if out, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644); err == nil {
		_, _ = out.WriteString(kept.String())
		_ = out.Close()
	}
	return notes
}

func runsNothing(e gitconfig.Entry) bool {
	switch e.Key() {
	case "core.repositoryformatversion", "core.filemode", "core.bare", "core.logallrefupdates", "core.symlinks", "core.ignorecase",
		"core.autocrlf", "core.eol", "extensions.objectformat", "extensions.refstorage", "user.name", "user.email", "init.defaultbranch",
		"remote.fetch", "branch.remote", "branch.merge", "submodule.active", "commit.gpgsign":
		return true
	case "core.worktree":
		return strings.HasPrefix(e.Value, "../../../") // a submodule's way back
	case "remote.url", "submodule.url":
		return strings.HasPrefix(e.Value, "https://") || strings.HasPrefix(e.Value, "git@") || strings.HasPrefix(e.Value, "ssh://git@")
	}
	return false
}

// setAside renames a file so that git ignores it. Nothing is deleted: it may be the user's.
func (r *repository) setAside(path string) []string {
	if !exists(path) || !r.policy.Writable(path) {
		return nil
	}
	aside := path + ".disabled"
	for n := 2; exists(aside); n++ {
		aside = fmt.Sprintf("%s.disabled%d", path, n)
	}
	err := os.Rename(path, aside)
	if os.IsPermission(err) && os.Chmod(filepath.Dir(path), 0o755) == nil {
		err = os.Rename(path, aside)
	}
	if err != nil {
		return []string{fmt.Sprintf("%s could make your git run a program, and could not be set aside (%v); remove it before you use git", path, err)}
	}
	return []string{fmt.Sprintf("%s could make your git run a program, so it was set aside as %s", path, filepath.Base(aside))}
}
