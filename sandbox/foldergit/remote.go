package foldergit

import (
	"fmt"
	"slices"

	"nullray/sandbox"
)

// checkRemote keeps a remote of the user's whole. Its settings leave the jail only with the user's yes,
// since git takes a name that is no remote for a path. But git would move or delete its branches at once.
func (s Scope) checkRemote(g git, l commandLine) error {
	if !isOneOf(l.operand(0), "remove rm rename") {
		return nil
	}
	remotes := s.guarded.Remotes[sandbox.RealPath(g.commonDir())]
	if !slices.Contains(remotes, l.operand(1)) {
		return nil
	}
	return fmt.Errorf("git remote %s was not run, as %s would stay in the user's config and lose its branches; "+
		"git remote add and set-url work in the jail, or the user can run it outside", l.operand(0), l.operand(1))
}
