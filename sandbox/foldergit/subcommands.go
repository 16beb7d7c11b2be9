package foldergit

import (
	"cmp"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"nullray/sandbox/gitindex"
)

// subcommand is one that git may only half do. pull and bisect have others do their writing.
type subcommand struct {
	// check is for one that does not write to the work tree in which it is run. The others have writes.
	check func(Scope, git, commandLine) error
	// writes lists the files that it may write or remove. In doubt it lists too many.
	writes func(git, commandLine) []string
	// blends lists those into which it would merge an uncommitted edit. It may be nil.
	blends func(git, commandLine) []string
	// valued are its options that take the next word.
	valued string
	advice string
	// mayRecurse says that it heeds submodule.recurse.
	mayRecurse bool
	// empties says that it removes a folder among its writes with all that is in it.
	empties bool
}

func subcommands() map[string]subcommand {
	const (
		strategies = "-s --strategy -X --strategy-option "
		patching   = "-C -p --directory --exclude --include --whitespace "
		fromFile   = "--pathspec-from-file "
		onlyHere   = `"git restore --source=REVISION ." takes only this folder's files`
	)
	return map[string]subcommand{
		"am":              {writes: mailedPatches, valued: patching + "--patch-format"},
		"apply":           {writes: patches, valued: patching},
		"checkout":        {writes: checkout, blends: blendsOfSwitch, valued: fromFile + "-b -B --orphan --conflict", advice: onlyHere, mayRecurse: true},
		"cherry-pick":     {writes: pick, valued: strategies + "-m --mainline --cleanup"},
		"merge":           {writes: merge, blends: blendsOfMerge, valued: strategies + "-m --message -F --file --cleanup --into-name"},
		"mv":              {writes: move},
		"read-tree":       {writes: readTree, mayRecurse: true},
		"rebase":          {writes: rebase, blends: blendsOfRebase, valued: strategies + "--onto -x --exec -C --whitespace --empty"},
		"remote":          {check: Scope.checkRemote, valued: "-t --track -m --master"},
		"reset":           {writes: reset, valued: fromFile, advice: onlyHere, mayRecurse: true},
		"restore":         {writes: restore, valued: fromFile + "-s --source --conflict", advice: onlyHere, mayRecurse: true},
		"revert":          {writes: pick, valued: strategies + "-m --mainline --cleanup"},
		"rm":              {writes: remove, valued: fromFile, empties: true},
		"sparse-checkout": {writes: sparseCheckout},
		"stash":           {writes: stash, blends: blendsOfStash, valued: fromFile + "-m --message", advice: `"git stash push -- ." stashes only this folder`},
		"submodule":       {writes: submodule, empties: true},
		"switch":          {writes: switchBranch, blends: blendsOfSwitch, valued: "-c --create -C --force-create --orphan --conflict", mayRecurse: true},
		"worktree":        {check: Scope.checkWorktree, valued: "-b -B --reason"},
	}
}

func switchBranch(g git, l commandLine) []string {
	if l.has("--orphan") {
		return g.between("HEAD", g.emptyTree())
	}
	return moveTo(g, l, g.branch(orHead(l.operand(0))))
}

func moveTo(g git, l commandLine, commit string) []string {
	switch {
	case commit == "":
		return nil
	case l.has("-f --force --discard-changes -m --merge --conflict"):
		return g.unlike(commit)
	}
	return g.between("HEAD", commit)
}

func checkout(g git, l commandLine) []string {
	commit := g.branch(l.operand(0))
	paths := l.pathsFrom(0)
	if commit != "" {
		paths = l.pathsFrom(1)
	}
	if len(paths) > 0 || l.has("-p --patch") {
		return g.unlike(commit, paths...)
	}
	return moveTo(g, l, cmp.Or(commit, "HEAD"))
}

func restore(g git, l commandLine) []string {
	source := cmp.Or(l.options["-s"], l.options["--source"])
	if l.has("-S --staged") {
		if !l.has("-W --worktree") {
			return nil
		}
		source = orHead(source)
	}
	return g.unlike(source, l.pathsFrom(0)...)
}

func reset(g git, l commandLine) []string {
	target := orHead(l.operand(0))
	switch {
	case l.has("--hard"):
		return g.unlike(target)
	case l.has("--merge"):
		return g.diff("--cached", target, "--")
	case l.has("--keep"):
		return g.between("HEAD", target)
	}
	return nil
}

func readTree(g git, l commandLine) []string {
	if !l.has("-u") || len(l.operands) == 0 {
		return nil
	}
	return g.unlike(l.operands[len(l.operands)-1])
}

// autostashed lists the changes that a merge or a rebase would stash first.
func autostashed(g git, l commandLine, key string) []string {
	if l.has("--autostash") || !l.has("--no-autostash") && g.isSet(key) {
		return g.unlike("HEAD")
	}
	return nil
}

func merge(g git, l commandLine) []string {
	if l.has("--abort") {
		return g.diff("--cached", "HEAD", "--")
	}
	if l.has("--continue --quit") {
		return nil
	}
	names := autostashed(g, l, "merge.autoStash")
	for n := range max(len(l.operands), 1) {
		theirs := g.commit(cmp.Or(l.operand(n), "@{upstream}"))
		if theirs == "" {
			continue
		}
		base := cmp.Or(g.line("merge-base", "HEAD", theirs), g.emptyTree())
		names = append(names, inBoth(g.between(base, theirs), g.between("HEAD", theirs))...)
	}
	return names
}

func rebase(g git, l commandLine) []string {
	const todo = "rebase-merge/git-rebase-todo"
	switch {
	case l.has("--abort"):
		return g.unlike(cmp.Or(g.state("rebase-merge/orig-head"), g.state("rebase-apply/orig-head")))
	case l.has("--skip"):
		return append(g.unlike("HEAD"), g.toDo(todo)...)
	case l.has("--continue"):
		return g.toDo(todo)
	case l.has("--quit --edit-todo --show-current-patch"):
		return nil
	case l.has("--root"):
		return append(g.changedBy("--do-walk", orHead(l.operand(0))), g.between("HEAD", orHead(l.options["--onto"]))...)
	}
	upstream, branch := g.commit(cmp.Or(l.operand(0), "@{upstream}")), g.commit(orHead(l.operand(1)))
	base := g.line("merge-base", upstream, branch)
	onto := g.commit(cmp.Or(l.options["--onto"], upstream))
	if l.has("--keep-base") {
		onto = base
	}
	if upstream == "" || onto == "" {
		return nil
	}
	names := autostashed(g, l, "rebase.autoStash")
	// Unless it is told to, git replays nothing onto the base that the branch has already.
	if onto == base && !l.has("-i --interactive -f --force-rebase --no-ff -x --exec --autosquash --signoff --ignore-date --reset-author-date") {
		return slices.Concat(names, g.between("HEAD", branch), g.changedBy("--merges", upstream+".."+branch))
	}
	return slices.Concat(names, g.between("HEAD", onto), g.changedBy(upstream+".."+branch))
}

func pick(g git, l commandLine) []string {
	const todo = "sequencer/todo"
	switch {
	case l.has("--abort"):
		return g.diff("--cached", orHead(g.state("sequencer/head")), "--")
	case l.has("--skip"):
		return append(g.diff("--cached", "HEAD", "--"), g.toDo(todo)...)
	case l.has("--continue"):
		return g.toDo(todo)
	case l.operand(0) == "-":
		return g.changedBy("@{-1}")
	}
	return g.changedBy(l.operands...)
}

func stash(g git, l commandLine) []string {
	switch l.operand(0) {
	case "", "push":
		return stashed(g, l, l.pathsFrom(1))
	case "save":
		return stashed(g, l, nil)
	case "pop", "apply":
		return inStash(g, stashEntry(l.operand(1)))
	case "branch":
		entry := stashEntry(l.operand(2))
		return append(inStash(g, entry), g.between("HEAD", entry+"^1")...)
	}
	return nil
}

func stashed(g git, l commandLine, pathspecs []string) []string {
	if len(pathspecs) == 0 {
		pathspecs = []string{":/"}
	}
	if l.has("-S --staged") {
		return g.diff(append([]string{"--cached", "HEAD", "--"}, pathspecs...)...)
	}
	names := g.unlike("HEAD", pathspecs...)
	others := []string{"ls-files", "-z", "--full-name", "--others"}
	switch {
	case l.has("-a --all"):
	case l.has("-u --include-untracked"):
		others = append(others, "--exclude-standard")
	default:
		return names
	}
	return append(names, g.names(slices.Concat(others, []string{"--"}, pathspecs)...)...)
}

func stashEntry(word string) string {
	word = cmp.Or(word, "0")
	if _, err := strconv.Atoi(word); err == nil {
		return "stash@{" + word + "}"
	}
	return word
}

// inStash goes by an entry's parents: the first is what HEAD was, and the third has the untracked files.
func inStash(g git, entry string) []string {
	return append(g.between(entry+"^1", entry), g.between(g.emptyTree(), entry+"^3")...)
}

func remove(g git, l commandLine) []string {
	paths := l.pathsFrom(0)
	if l.has("--cached -n --dry-run") || len(paths) == 0 {
		return nil
	}
	return g.names(append([]string{"ls-files", "-z", "--full-name", "--"}, paths...)...)
}

func move(g git, l commandLine) (names []string) {
	if l.has("-n --dry-run") {
		return nil
	}
	top, prefix := g.line("rev-parse", "--show-toplevel"), g.line("rev-parse", "--show-prefix")
	for _, path := range l.pathsFrom(0) {
		if !filepath.IsAbs(path) {
			path = filepath.Join(top, prefix, path)
		}
		if name, err := filepath.Rel(top, path); err == nil && filepath.IsLocal(name) {
			names = append(names, name)
		}
	}
	return names
}

// submodule leaves "update" to the check of each checkout that it runs.
func submodule(g git, l commandLine) (names []string) {
	if l.operand(0) != "deinit" {
		return nil
	}
	for _, entry := range g.names(append([]string{"ls-files", "-z", "--full-name", "--stage", "--"}, l.pathsFrom(1)...)...) {
		if _, name, _ := strings.Cut(entry, "\t"); gitindex.ListsGitlink(entry) {
			names = append(names, name)
		}
	}
	return names
}

func sparseCheckout(_ git, l commandLine) []string {
	if isOneOf(l.operand(0), "init set add reapply disable") {
		return []string{"which files are checked out"}
	}
	return nil
}
