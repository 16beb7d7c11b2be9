package gitrepo

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"nullray/sandbox"
	"nullray/sandbox/gitconfig"
)

// Judge tells the changes to a config that the user's git can take unasked. It goes by a list
// of what is known to be harmless, since any program can give any setting a meaning.
type Judge struct {
	GitDir string
	// Settings are the repository's, as the user has them.
	Settings gitconfig.File
	// Committed gives the .gitmodules of HEAD.
	Committed func() gitconfig.File
}

// Sort divides the changes to one file.
func (j Judge) Sort(changes []gitconfig.Change) (harmless, held []gitconfig.Change) {
	settings := j.Settings.Values()
	// A branch's other settings make sense only with its remote.
	elsewhere := map[string]bool{}
	renamed := map[string]bool{}
	for _, c := range changes {
		if c.Key() == "core.repositoryformatversion" && len(c.New) == 0 {
			return nil, changes // the file was written over, and with it all the user's settings
		}
		if c.Key() == "branch.remote" && !all(c.New, func(name string) bool { return isRemote(settings, name) }) {
			elsewhere[c.Subsection] = true
		}
		if c.Section == "branch" && len(c.New) == 0 {
			renamed[asRenamed(c.Name, c.Old)] = true
		}
	}
	orphaned := branchesOfRemovedRemotes(changes)
	for _, c := range changes {
		isHarmless := j.isHarmless(c, settings)
		if c.Section == "branch" {
			isHarmless = renamed[asRenamed(c.Name, c.New)] && len(c.Old) == 0 || isHarmless && (c.Name != "merge" || !elsewhere[c.Subsection])
			isHarmless = isHarmless && !orphaned[c.Subsection]
		}
		if isHarmless && c.IsText() {
			harmless = append(harmless, c)
		} else {
			held = append(held, c)
		}
	}
	return harmless, held
}

// branchesOfRemovedRemotes gives those that lose their upstream along with a remote. The user keeps both or neither.
func branchesOfRemovedRemotes(changes []gitconfig.Change) map[string]bool {
	removed, branches := map[string]bool{}, map[string]bool{}
	for _, c := range changes {
		if c.Key() == "remote.url" && len(c.New) == 0 {
			removed[c.Subsection] = true
		}
	}
	for _, c := range changes {
		if oneOf("branch.remote branch.pushremote")(c.Key()) && slices.ContainsFunc(c.Old, func(name string) bool { return removed[name] }) {
			branches[c.Subsection] = true
		}
	}
	return branches
}

func asRenamed(name string, values []string) string {
	return name + "\x00" + strings.Join(values, "\x00")
}

func all(values []string, holds func(string) bool) bool {
	return !slices.ContainsFunc(values, func(value string) bool { return !holds(value) })
}

func oneOf(words string) func(string) bool {
	return func(word string) bool { return slices.Contains(strings.Fields(words), word) }
}

func isRemote(settings map[gitconfig.Variable][]string, name string) bool {
	return name == "." || len(settings[gitconfig.Variable{Section: "remote", Subsection: name, Name: "url"}]) > 0
}

const inert = `user.name user.email author.name author.email committer.name committer.email init.defaultbranch
	core.sparsecheckout core.sparsecheckoutcone index.sparse core.filemode core.symlinks core.ignorecase core.autocrlf core.eol core.safecrlf
	core.quotepath core.whitespace core.abbrev core.commentchar core.untrackedcache core.longpaths
	pull.rebase pull.ff fetch.prune merge.ff merge.conflictstyle rebase.autostash rebase.autosquash rebase.updaterefs rerere.enabled
	diff.algorithm diff.renames diff.colormoved log.date log.decorate commit.verbose push.autosetupremote lfs.repositoryformatversion
	branch.merge branch.rebase branch.description branch.autosetupmerge branch.autosetuprebase branch.sort tag.sort
	submodule.active submodule.branch`

func (j Judge) isHarmless(c gitconfig.Change, settings map[gitconfig.Variable][]string) bool {
	isRemoval := len(c.New) == 0
	switch c.Key() {
	case "branch.remote", "branch.pushremote":
		return all(c.New, func(name string) bool { return isRemote(settings, name) })
	case "remote.fetch":
		return !isRemoval && isRemote(settings, c.Subsection) &&
			all(c.New, func(spec string) bool {
				return strings.Contains(spec, ":refs/remotes/"+c.Subsection+"/") && strings.Count(spec, ":") == 1
			})
	case "core.repositoryformatversion":
		return slices.Equal(c.New, []string{"1"})
	case "extensions.worktreeconfig":
		return slices.Equal(c.New, []string{"true"})
	case "core.bare":
		return !isRemoval && len(c.Old) == 0 && all(c.New, oneOf("false"))
	case "core.worktree":
		return Repository{GitDir: j.GitDir}.IsSubmodule() && all(c.New, j.leadsBack)
	case "submodule.update":
		return all(c.New, oneOf("checkout rebase merge none"))
	case "submodule.url":
		return isRemoval || len(c.Old) == 0 && len(c.New) == 1 && j.IsCommitted(c.Subsection, c.New[0])
	}
	return c.Section == "branch" && isRemoval || IsInert(c.Variable)
}

// leadsBack holds for a work tree whose .git names the git folder in return.
func (j Judge) leadsBack(named string) bool {
	top := filepath.Clean(from(j.GitDir, named))
	repository, _ := At(top)
	return repository.GitDir == j.GitDir && isDirect(j.GitDir, named, top)
}

// IsCommitted holds for the URL that "git submodule init" would take from HEAD.
func (j Judge) IsCommitted(name, url string) bool {
	committed := j.Committed().Values()[gitconfig.Variable{Section: "submodule", Subsection: name, Name: "url"}]
	if len(committed) != 1 || strings.Contains(url, "::") || strings.HasPrefix(url, "-") {
		return false
	}
	if !strings.HasPrefix(committed[0], "./") && !strings.HasPrefix(committed[0], "../") {
		return url == committed[0]
	}
	// It counts from a remote's URL, or from the work tree if there is none.
	bases := []string{filepath.Dir(j.GitDir)}
	for _, e := range j.Settings {
		if shown, _ := WithoutCredentials(e); e.Key() == "remote.url" {
			bases = append(bases, shown.Value)
		}
	}
	return slices.ContainsFunc(bases, func(base string) bool { return relativeURL(base, committed[0]) == url })
}

func relativeURL(base, relative string) string {
	base, separator := strings.TrimSuffix(base, "/"), ""
	for {
		rest, goesUp := strings.CutPrefix(strings.TrimPrefix(relative, "./"), "../")
		at := strings.LastIndexAny(base, "/:")
		if !goesUp || at < 0 {
			return base + cmp.Or(separator, "/") + strings.TrimSuffix(rest, "/")
		}
		base, separator, relative = base[:at], base[at:at+1], rest
	}
}

// IsInert holds for a setting that runs nothing and sends nothing elsewhere, whatever its value.
func IsInert(v gitconfig.Variable) bool {
	return v.Section == "color" || v.Section == "advice" || oneOf(inert)(v.Key())
}

// NamesGitDir reports whether text, as the .git file of a folder, leads to gitDir and says nothing else.
func NamesGitDir(top, text, gitDir string) bool {
	target, isLink := strings.CutPrefix(strings.TrimSuffix(text, "\n"), "gitdir: ")
	return isLink && isDirect(top, target, gitDir)
}

// NamesWorktree reports whether text, as the gitdir file of a record, names the worktree that has that record.
func NamesWorktree(record, text string) bool {
	link := filepath.Clean(from(record, strings.TrimSuffix(text, "\n")))
	return isDirect(record, strings.TrimSuffix(text, "\n"), link) && (Worktree{record, link}).repository().Top != ""
}

// isDirect holds for a path that is absolute or the shortest way, and so leads through nothing that could be swapped.
func isDirect(dir, path, target string) bool {
	shortest, _ := filepath.Rel(dir, target)
	return (path == target || path == shortest) && sandbox.RealPath(target) == target
}
