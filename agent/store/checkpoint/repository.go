package checkpoint

import (
	"path"
	"slices"
	"strings"

	"nullray/agent/internal/tree"
	"nullray/sandbox/gitindex"
)

// gitFolderOf gives the .git that a path is or lies in, or "".
func gitFolderOf(name string) string { return upToFirst(name, isGitName) }

// upToFirst gives a path as far as the first of its names that matches, or "".
func upToFirst(name string, matches func(part string) bool) string {
	end := 0
	for part := range strings.SplitSeq(name, "/") {
		end += len(part) + 1
		if matches(part) {
			return name[:end-1]
		}
	}
	return ""
}

// GitFolder gives the .git folder that the change is to or in, or "".
func (c Change) GitFolder() string {
	git := gitFolderOf(c.Path)
	if git == c.Path && !c.Old.IsFolder() && !c.New.IsFolder() {
		return "" // the one-line file of a worktree or a submodule
	}
	return git
}

// isFanOut holds for a folder such as objects/4b.
func isFanOut(dir string) bool {
	return len(path.Base(dir)) == 2 && path.Base(path.Dir(dir)) == "objects"
}

func holdsLooseObjects(dir *tree.Dir) bool {
	return isFanOut(strings.TrimSuffix(dir.Path, "/")) && !slices.ContainsFunc(dir.Entries, func(e tree.Entry) bool { return e.Kind != tree.File })
}

// isObject holds for a path in a .git that is named after its content, or holds only
// such. One more of those never harms a repository, and one less may.
func isObject(name string) bool {
	_, below, found := strings.Cut(name, "/objects/")
	first, rest, _ := strings.Cut(below, "/")
	return found && (len(first) == 2 || first == "pack" && (rest == "" || strings.HasPrefix(rest, "pack-")))
}

// isPruned holds for a path in a .git that refs or an index may need, and that git removes once the present ones do not.
func isPruned(name string) bool {
	return isObject(name) || strings.HasPrefix(path.Base(name), "sharedindex.") || strings.Contains(name, "/reftable/")
}

// isHistory holds for a path in a .git that says which commits there are.
func isHistory(name string) bool {
	base := path.Base(name)
	return base == "HEAD" || base == packedRefs || strings.Contains(name, "/refs/") || strings.Contains(name, "/reftable/")
}

// isSetting holds for a path in a .git that the user may have written by hand.
func isSetting(name string) bool {
	dir, base := path.Base(path.Dir(name)), path.Base(name)
	isRules := dir == "info" && slices.Contains([]string{"exclude", "attributes", "sparse-checkout"}, base)
	return !isHistory(name) && !strings.Contains(name, "/objects/") && (isRules || base == "info" || base == "config" || base == "config.worktree")
}

func isIndex(name string) bool { return path.Base(name) == "index" && !isHistory(name) }

// stageTheSame holds for two versions of an index between which at most git status has run.
func stageTheSame(a, b Version) bool {
	if a.same(b) || a.kind != regular || b.kind != regular {
		return a.same(b)
	}
	bytesA, errA := a.bytes()
	bytesB, errB := b.bytes()
	return errA == nil && errB == nil && gitindex.StageTheSame(bytesA, bytesB)
}

// isRepository is git's own test of a .git folder.
func isRepository(git Version) bool {
	entries, _ := git.listing()
	head := entries.find("HEAD")
	return head.kind != absent && head.content.size > 0 && entries.find("objects").kind != absent && entries.find("refs").kind != absent
}
