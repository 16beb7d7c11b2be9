package restrict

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
	rules := NewRuleset(ProbeHost().LandlockABI, ll.AccessFSReadFile|ll.AccessFSExecute|ll.AccessFSRefer, 0, 0)
	defer rules.Close()
	rules.AllowAll(Carve(&policy))
	t := NewThread()
	defer close(t)
	return t.Do(rules.OnThread, start)
}
