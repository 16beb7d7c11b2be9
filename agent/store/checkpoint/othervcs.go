package checkpoint

import (
	"slices"
	"strings"

	"nullray/agent/internal/tree"
)

// otherRepositoryOf gives the folder of another version control system that a path is or lies in, or "".
func otherRepositoryOf(name string) string {
	folder := upToFirst(name, tree.IsOtherRepository)
	if gitFolderOf(folder) != "" {
		return ""
	}
	return folder
}

// joinRepositories makes each such folder go back whole or not at all, since files of two times corrupt it.
// If the user has worked in one, all that differs there is Mixed.
func joinRepositories(changes []Change, before, present finder) ([]Change, error) {
	byFolder := map[string][]Change{}
	changes = slices.DeleteFunc(changes, func(c Change) bool {
		folder := otherRepositoryOf(c.Path)
		if folder != "" {
			byFolder[folder] = append(byFolder[folder], c)
		}
		return folder != ""
	})
	for folder, own := range byFolder {
		was, now := before.version(folder), present.version(folder)
		var all []Change
		if !was.same(now) {
			all = []Change{{Path: folder, Old: was, New: now}}
		}
		if err := compare(folder+"/", was, now, &all); err != nil {
			return nil, err
		}
		isUsers := !isAsLeft(own, all)
		for i := range all {
			all[i].Mixed = isUsers
		}
		changes = append(changes, all...)
	}
	slices.SortStableFunc(changes, func(a, b Change) int { return strings.Compare(a.Path, b.Path) })
	return changes, nil
}

// isAsLeft reports whether the turns' own changes account for all that differs now.
func isAsLeft(own, all []Change) bool {
	places := placesOf(own)
	return len(own) == len(all) && !slices.ContainsFunc(all, func(c Change) bool {
		at, isOwn := places[c.Path]
		return !isOwn || own[at].Mixed || !own[at].New.same(c.New)
	})
}

// isInDataCache holds for DVC's objects. Like git's, they stay: a commit that is kept may need them.
func isInDataCache(name string) bool { return strings.Contains("/"+name+"/", "/.dvc/cache/") }
