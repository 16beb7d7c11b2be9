package confine

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	ll "github.com/landlock-lsm/go-landlock/landlock/syscall"
	"golang.org/x/sys/unix"

	"nullray/sandbox"
)

// go-landlock's best-effort mode succeeds when it enforces nothing, and its rules
// follow symlinks. So the ABI is read here, and rules are added by descriptor.
const (
	readRights  = ll.AccessFSExecute | ll.AccessFSReadFile | ll.AccessFSReadDir
	writeRights = readRights | ll.AccessFSWriteFile | ll.AccessFSTruncate | ll.AccessFSRemoveDir | ll.AccessFSRemoveFile | ll.AccessFSRefer |
		ll.AccessFSMakeDir | ll.AccessFSMakeReg | ll.AccessFSMakeSock | ll.AccessFSMakeFifo | ll.AccessFSMakeSym
	deviceRights = ll.AccessFSReadFile | ll.AccessFSReadDir | ll.AccessFSWriteFile | ll.AccessFSTruncate | ll.AccessFSIoctlDev
	fileRights   = ll.AccessFSExecute | ll.AccessFSReadFile | ll.AccessFSWriteFile | ll.AccessFSTruncate | ll.AccessFSIoctlDev | ll.AccessFSResolveUnix
	everything   = ^uint64(0)
)

func rightsFor(access sandbox.Access) uint64 {
	switch access {
	case sandbox.Write:
		return writeRights
	case sandbox.Device:
		return deviceRights
	case sandbox.Socket:
		return ll.AccessFSResolveUnix
	case sandbox.List:
		return ll.AccessFSReadDir
	default:
		return readRights
	}
}

// supported is what an ABI can restrict, of what nullray uses.
func supported(abi int) (all ll.RulesetAttr) {
	for _, added := range [...]struct {
		abi                int
		files, net, scopes uint64
	}{
		{1, ll.AccessFSRefer - 1, 0, 0},
		{sandbox.ABIRefer, ll.AccessFSRefer, 0, 0},
		{sandbox.ABITruncate, ll.AccessFSTruncate, 0, 0},
		{sandbox.ABITCP, 0, ll.AccessNetConnectTCP, 0},
		{sandbox.ABIIoctl, ll.AccessFSIoctlDev, 0, 0},
		{sandbox.ABIScopes, 0, 0, ll.ScopeSignal | ll.ScopeAbstractUnixSocket},
		{sandbox.ABIUnixSockets, ll.AccessFSResolveUnix, 0, 0},
	} {
		if abi >= added.abi {
			all.HandledAccessFS |= added.files
			all.HandledAccessNet |= added.net
			all.Scoped |= added.scopes
		}
	}
	return all
}

// ruleset is one Landlock layer in the making. Its first error sticks. On a kernel
// that can restrict none of it, it does nothing; the plan says so.
type ruleset struct {
	fd    int
	files uint64
	err   error
}

func newRuleset(abi int, files, net, scopes uint64) *ruleset {
	attributes := supported(abi)
	attributes.HandledAccessFS &= files
	attributes.HandledAccessNet &= net
	attributes.Scoped &= scopes
	r := &ruleset{fd: -1, files: attributes.HandledAccessFS}
	if attributes != (ll.RulesetAttr{}) {
		r.fd, r.err = ll.LandlockCreateRuleset(&attributes, 0)
	}
	return r
}

// openExact opens a path that holds no symlink, so that nothing swapped in since it was resolved is followed.
func openExact(dir int, path string) (int, error) {
	return unix.Openat2(dir, path, &unix.OpenHow{Flags: unix.O_PATH | unix.O_NOFOLLOW | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_SYMLINKS})
}

// allow leaves out a path that cannot be opened, which grants less.
func (r *ruleset) allow(path string, rights uint64) {
	if r.fd < 0 || r.err != nil {
		return
	}
	if fd, err := openExact(unix.AT_FDCWD, path); err == nil {
		r.allowOpen(fd, rights)
		_ = unix.Close(fd)
	}
}

func (r *ruleset) allowOpen(fd int, rights uint64) {
	var stat unix.Stat_t
	if unix.Fstat(fd, &stat) != nil || stat.Mode&unix.S_IFMT != unix.S_IFDIR {
		rights &= fileRights
	}
	if rights &= r.files; rights != 0 && r.err == nil {
		r.err = ll.LandlockAddPathBeneathRule(r.fd, &ll.PathBeneathAttr{AllowedAccess: rights, ParentFd: fd}, 0)
	}
}

func (r *ruleset) allowAll(grants []sandbox.Grant) {
	for _, grant := range grants {
		r.allow(grant.Path, rightsFor(grant.Access))
	}
}

func (r *ruleset) apply(restrict func(fd int, flags uint32) error) error {
	if r.fd >= 0 {
		defer unix.Close(r.fd)
		if r.err == nil {
			r.err = restrict(r.fd, 0)
		}
	}
	if r.err != nil {
		return fmt.Errorf("landlock: %w", r.err)
	}
	return nil
}

func (r *ruleset) onThread() error {
	return errors.Join(unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), r.apply(ll.LandlockRestrictSelf))
}

// onProcess gives each thread a domain of its own, so it must hold no scope: the
// threads could not signal each other.
func (r *ruleset) onProcess() error { return r.apply(ll.AllThreadsLandlockRestrictSelf) }

// carve replaces a grant that contains a denial with grants for all beside the
// denial, since Landlock cannot take a part out of a tree. It fills the policy's Listings, if that is set.
func carve(policy *sandbox.Policy) (carved []sandbox.Grant) {
	var add func(sandbox.Grant)
	add = func(grant sandbox.Grant) {
		cuts := slices.DeleteFunc(slices.Clone(policy.Denials), func(d sandbox.Denial) bool { return !d.Cuts(grant) })
		if len(cuts) == 0 {
			carved = append(carved, grant)
			return
		}
		// The right to list a folder holds for all below it, the denied ones too.
		listable := sandbox.Within(grant.Path, policy.Workspace) || !slices.ContainsFunc(cuts, func(d sandbox.Denial) bool { return d.Private })
		if listable {
			carved = append(carved, sandbox.Grant{Path: grant.Path, Access: sandbox.List})
		}
		entries, _ := os.ReadDir(grant.Path)
		for _, entry := range entries {
			if !listable && policy.Listings != nil {
				policy.Listings[grant.Path] = append(policy.Listings[grant.Path], entry.Name())
			}
			path := filepath.Join(grant.Path, entry.Name())
			if entry.Type() != fs.ModeSymlink && !slices.ContainsFunc(cuts, func(d sandbox.Denial) bool { return d.Path == path }) {
				add(sandbox.Grant{Path: path, Access: grant.Access})
			}
		}
	}
	for _, grant := range policy.Grants {
		add(grant)
	}
	return carved
}
