package confine

import (
	ll "github.com/landlock-lsm/go-landlock/landlock/syscall"

	"nullray/sandbox"
)

// StartBlind runs start, which starts a program of the user's, so that the program can neither
// read nor run a file under the unseen paths, but for those under seen. In all else it is free.
func StartBlind(unseen, seen []string, start func() error) error {
	var policy sandbox.Policy
	for _, path := range append([]string{"/"}, seen...) {
		policy.Grants = append(policy.Grants, sandbox.Grant{Path: path, Access: sandbox.Write})
	}
	for _, path := range unseen {
		policy.Denials = append(policy.Denials, sandbox.Denial{Path: path})
	}
	// Any ruleset forbids renames across folders, unless it grants Refer.
	rules := newRuleset(ProbeHost().LandlockABI, ll.AccessFSReadFile|ll.AccessFSExecute|ll.AccessFSRefer, 0, 0)
	rules.allowAll(carve(&policy))
	t := newThread()
	defer close(t)
	return t.do(func() error { return inOrder(rules.onThread, start) })
}
