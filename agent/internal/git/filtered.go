package git

import (
	"context"
	"slices"
	"strings"
)

// HasFilters reports whether the configuration defines any.
func (r Repo) HasFilters() bool {
	return slices.ContainsFunc(r.programs, func(key string) bool { return strings.HasPrefix(key, "filter.") })
}

// Filtered names one of the paths that a filter such as LFS or git-crypt applies to, and that
// filter. With filters off, git would store or check out that file in the wrong form.
func (r Repo) Filtered(ctx context.Context, paths []string) (path, filter string, err error) {
	if len(paths) == 0 {
		return "", "", nil
	}
	var out strings.Builder
	err = r.Run(ctx, strings.NewReader(strings.Join(paths, "\x00")+"\x00"), &out, "check-attr", "-z", "--stdin", "filter")
	for found := range slices.Chunk(Fields(out.String()), 3) {
		if filter := found[len(found)-1]; filter != "unspecified" && filter != "unset" {
			return found[0], filter, nil
		}
	}
	return "", "", err
}
