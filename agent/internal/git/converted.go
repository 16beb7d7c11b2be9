package git

import (
	"context"
	"errors"
	"slices"
	"strings"
)

// ConvertedArgs has git list the tracked files that an attribute gives a filter, an encoding or $Id$.
// It asks about the whole repository: under a common prefix, git before 2.42 looks up the wrong paths' attributes.
func ConvertedArgs() []string {
	return []string{"ls-files", "-z", "--", ":/", ":(top,exclude,attr:!filter !ident !working-tree-encoding)"}
}

// Converted lists those, from the workspace. Their blobs may differ from them in any way. It fails where
// a filter other than LFS is set up, since that may have cleaned a file under an attribute that has gone.
func Converted(ctx context.Context, in Cell) ([]string, error) {
	repo, err := Open(ctx, in, ".")
	if err != nil {
		return nil, err
	}
	if slices.ContainsFunc(repo.programs, isOwnFilter) {
		return nil, errors.New("a filter may have changed any file")
	}
	paths, err := repo.Output(ctx, ConvertedArgs()...)
	return Fields(paths), err
}

func isOwnFilter(key string) bool {
	return strings.HasPrefix(key, "filter.") && !strings.HasPrefix(key, "filter.lfs.")
}
