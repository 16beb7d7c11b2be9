package changes

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"nullray/agent/internal/git"
)

// checkUnambiguous refuses a revision whose name has two meanings. git would prefer a tag,
// so whoever can push one called origin/main could choose what is reviewed.
func checkUnambiguous(ctx context.Context, repo git.Repo, revision string) error {
	name, _, _ := strings.Cut(revision, "@{")
	if suffix := strings.IndexAny(name, "~^"); suffix >= 0 {
		name = name[:suffix]
	}
	// In the order of gitrevisions(7).
	candidates := []string{name, "refs/" + name, "refs/tags/" + name, "refs/heads/" + name, "refs/remotes/" + name, "refs/remotes/" + name + "/HEAD"}
	refs, err := repo.Output(ctx, append([]string{"for-each-ref", "--format=%(refname)", "--"}, candidates...)...)
	meanings := slices.DeleteFunc(strings.Split(strings.TrimSpace(refs), "\n"), func(ref string) bool { return ref == "" || !slices.Contains(candidates, ref) })
	if err != nil || len(meanings) == 0 || slices.Contains(meanings, name) {
		return err
	}
	// A ref also wins over a shortened hash.
	if strings.Trim(name, "0123456789abcdefABCDEF") == "" {
		objects, _ := repo.Output(ctx, "rev-parse", "--disambiguate="+name)
		for object := range strings.FieldsSeq(objects) {
			if commit, _ := repo.Commit(ctx, object); commit == object && object != name {
				meanings = append(meanings, commit)
			}
		}
	}
	if len(meanings) > 1 {
		return fmt.Errorf("--base %s is ambiguous: it names %s; give one of those in full", name, strings.Join(meanings, " and "))
	}
	return nil
}
