package git

import (
	"context"
	"fmt"
	"strings"
)

// Explain adds the remedy to an error that may come of objects which git cannot get at in a cell.
func (r Repo) Explain(ctx context.Context, err error) error {
	if err == nil {
		return nil
	}
	if r.LacksAlternate(ctx) {
		return fmt.Errorf("%w\nthis checkout borrows its objects from another, which is out of the jail's reach; "+
			"the user can copy them in with: git repack -a -d && rm \"$(git rev-parse --git-path objects/info/alternates)\"", err)
	}
	if promisors, _ := r.Output(ctx, "config", "--get-regexp", `^remote\..*\.promisor$|^extensions\.partialclone$`); promisors != "" && lacksObject(err) {
		return fmt.Errorf("%w\nthis is a partial clone, and nullray's own git fetches nothing; "+
			"the user can fetch what is missing with: git fetch --refetch --no-filter", err)
	}
	return err
}

// LacksAlternate reports whether git complains of a folder that objects/info/alternates names.
func (r Repo) LacksAlternate(ctx context.Context) bool {
	var said strings.Builder
	r.said = &said
	_ = r.Run(ctx, nil, nil, "count-objects", "--verbose")
	return strings.Contains(said.String(), "alternate") || strings.Contains(said.String(), "unable to open object pack directory")
}

func lacksObject(err error) bool {
	return strings.Contains(err.Error(), "promisor") || strings.Contains(err.Error(), "lazy fetching")
}
