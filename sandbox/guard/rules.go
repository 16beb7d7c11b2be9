// Package guard protects files inside the grants, where Landlock cannot: it finds the
// secrets and the files that are read as settings or run outside, and says what may be done to each.
package guard

import (
	"errors"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"nullray/sandbox"
	"nullray/sandbox/denied"
	"nullray/sandbox/public"
)

// Kind is how much a Rule withholds. Each withholds all that the one before does.
type Kind int

// The kinds of rule.
const (
	Pinned   Kind = iota + 1 // cannot be renamed, replaced or removed
	ReadOnly                 // cannot be changed, nor can anything in it
	Hidden                   // reads as a stand-in
)

// ID is an inode.
type ID struct{ Device, Inode uint64 }

// IDOf is the inode of a stat.
func IDOf(stat *unix.Stat_t) ID { return ID{stat.Dev, stat.Ino} }

// Birth tells a file from a later one that has its inode's number. Time is zero where the file system keeps none.
type Birth struct {
	ID
	Time unix.StatxTimestamp
}

// BirthOf is the birth of a stat that asked for STATX_BTIME.
func BirthOf(stat *unix.Statx_t) Birth {
	return Birth{ID{unix.Mkdev(stat.Dev_major, stat.Dev_minor), stat.Ino}, stat.Btime}
}

// Rule guards one path.
type Rule struct {
	Path    string
	Kind    Kind
	Dir     bool
	StandIn string // for Hidden
	// Secret tells a secret from one of git's control files.
	Secret bool
	// Store tells a credential store, or a file in one, from git's control files.
	Store bool
	// Denial is the deny rule for whose sake Path is refused or pinned.
	Denial string
	// Worktree is the .git file, out of the cell's sight, of the worktree that Path records.
	Worktree string
	// InGitFolder is set for a worktree that lies in the git folder.
	InGitFolder bool
	// Absent means that nothing is there, and nothing may be put there.
	Absent bool
	// Copy is the path of the cell's own copy, which commands get instead, and may change.
	Copy string
	// Renewal is set if commands may write it anew.
	Renewal *Renewal
	// Removable means that it may be removed through Watcher.Remove; a folder, once it is empty.
	Removable bool
	ID        ID
	// closed is refused, with no stand-in.
	closed bool
	// travels means that a folder above Path may be renamed.
	travels bool
}

// HasStandIn is false for a Hidden file that is refused instead.
func (r *Rule) HasStandIn() bool { return !r.closed && !r.IsDenied() }

// OpenStandIn gives a descriptor of a Hidden file's stand-in, whose text nobody can change.
func (r *Rule) OpenStandIn() (int, error) {
	if r.IsDenied() {
		return -1, &Refusal{r}
	}
	if r.closed {
		return -1, unix.EACCES
	}
	fd, err := unix.MemfdCreate("stand-in", unix.MFD_CLOEXEC|unix.MFD_ALLOW_SEALING)
	if err != nil {
		return -1, err
	}
	defer unix.Close(fd)
	if _, err := unix.Write(fd, []byte(r.StandIn)); err != nil {
		return -1, err
	}
	_, err = unix.FcntlInt(uintptr(fd), unix.F_ADD_SEALS, unix.F_SEAL_WRITE|unix.F_SEAL_GROW|unix.F_SEAL_SHRINK)
	if err = errors.Join(err, unix.Fchmod(fd, 0o644)); err != nil {
		return -1, err
	}
	return Reopen(fd, unix.O_RDONLY)
}

// FDPath names one of this process's descriptors.
func FDPath(fd int) string { return "/proc/self/fd/" + strconv.Itoa(fd) }

// ownFDs stays open, since the mediator looks there once or twice for each call.
var ownFDs = sync.OnceValues(func() (int, error) { return unix.Open("/proc/self/fd", unix.O_PATH|unix.O_CLOEXEC, 0) })

// Reopen opens the very object that a descriptor names.
func Reopen(fd, flags int) (int, error) {
	dir, err := ownFDs()
	if err != nil {
		return -1, err
	}
	return unix.Openat(dir, strconv.Itoa(fd), flags|unix.O_CLOEXEC, 0)
}

// PathOf gives the path that the kernel has for a descriptor.
func PathOf(fd int) (string, error) {
	dir, err := ownFDs()
	if err != nil {
		return "", err
	}
	return sandbox.ReadLinkAt(dir, strconv.Itoa(fd))
}

// Object is a file as the kernel knows it, not as someone named it.
type Object struct {
	Path string
	Stat unix.Stat_t
}

// Exists is false for a name that is free.
func (o *Object) Exists() bool { return o.Stat.Mode != 0 }

// Is reports whether the object has this S_IF type.
func (o *Object) Is(kind uint32) bool { return o.Stat.Mode&unix.S_IFMT == kind }

// Identify describes an open descriptor.
func Identify(fd int) (o Object, err error) {
	if err = unix.Fstat(fd, &o.Stat); err != nil {
		return o, err
	}
	o.Path, err = PathOf(fd)
	if o.Stat.Nlink == 0 {
		o.Path = strings.TrimSuffix(o.Path, " (deleted)")
	}
	return o, err
}

// IdentifyEntry describes a name in an open folder, which need not exist.
func IdentifyEntry(dir int, name string) (o Object, err error) {
	o.Path, err = PathOf(dir)
	if err == nil {
		o.Path = filepath.Join(o.Path, name)
		_ = unix.Fstatat(dir, name, &o.Stat, unix.AT_SYMLINK_NOFOLLOW)
	}
	return o, err
}

// Set is the rules in force. It never changes; a new one replaces it. The nil Set is empty.
type Set struct {
	Rules  []*Rule
	byPath map[string]*Rule
	// byID catches hard links, and other spellings on a file system that ignores case.
	byID  map[ID]*Rule
	hides bool
	// hiddenNames are the last names of the Hidden rules' paths.
	hiddenNames map[string]bool
	pidFiles    []string
	// denyRules hold by pattern, and so for what has appeared since Rules were made.
	denyRules denyRules
	// travelling are the rules that may leave their place, and moves has those that did.
	travelling map[string]*Rule
	moves      *moves
	touches    *touches
	// public is the policy, if the Set must keep root to what anyone may read in its Public folders.
	public   *sandbox.Policy
	lastOpen atomic.Pointer[openFolder]
	// reach is the policy, if the Set must refuse the grants under their other names.
	reach *sandbox.Policy
}

// NewSet indexes rules.
func NewSet(rules []*Rule) *Set {
	s := &Set{Rules: rules, byPath: make(map[string]*Rule, len(rules)), byID: map[ID]*Rule{}, travelling: map[string]*Rule{}, moves: &moves{},
		hiddenNames: map[string]bool{}}
	for _, rule := range rules {
		s.byPath[rule.Path] = rule
		if rule.ID != (ID{}) {
			s.byID[rule.ID] = rule
		}
		if rule.travels {
			s.travelling[rule.Path] = rule
		}
		if rule.Kind == Hidden {
			s.hides, s.hiddenNames[filepath.Base(rule.Path)] = true, true
		}
	}
	return s
}

// Hides reports whether any file is hidden.
func (s *Set) Hides() bool { return s != nil && s.hides }

// HidesName reports whether a file of this name is hidden, in any folder.
func (s *Set) HidesName(name string) bool { return s != nil && s.hiddenNames[name] }

// Conceals reports whether the inode is a hidden file's.
func (s *Set) Conceals(stat *unix.Stat_t) bool {
	return s.Hides() && s.byID[IDOf(stat)] != nil && s.byID[IDOf(stat)].Kind == Hidden
}

// strongest gives the rule on the object itself or on a folder above it.
func (s *Set) strongest(o Object) (found *Rule) {
	if s == nil {
		return nil
	}
	if text := s.denyRules.on(o.Path); text != "" {
		return new(refusing(o.Path, text))
	}
	consider := func(rule *Rule, least Kind) {
		if rule != nil && rule.Kind >= least && (found == nil || rule.Kind > found.Kind) {
			found = rule
		}
	}
	moved := s.moves.rules()
	consider(s.byPath[o.Path], Pinned)
	// A secret that the user replaced a moment ago may be open still.
	if former, isGone := strings.CutSuffix(o.Path, " (deleted)"); isGone {
		consider(s.byPath[former], Hidden)
	}
	consider(moved[o.Path], Pinned)
	// An inode's number is given out again once its file is gone.
	if rule := s.byID[IDOf(&o.Stat)]; rule != nil && rule != found && idAt(rule.Path) == rule.ID {
		consider(rule, Pinned)
	}
	for dir := o.Path; strings.LastIndexByte(dir, '/') > 0; {
		dir = dir[:strings.LastIndexByte(dir, '/')]
		consider(s.byPath[dir], ReadOnly)
		consider(moved[dir], ReadOnly)
	}
	return found
}

func idAt(path string) ID {
	var stat unix.Stat_t
	_ = unix.Lstat(path, &stat)
	return IDOf(&stat)
}

// Hiding gives the rule that hides a file, if any.
func (s *Set) Hiding(o Object) *Rule {
	if s != nil && s.public != nil && public.IsOnly(s.public, o.Path) && (o.Exists() && o.Stat.Mode&0o004 == 0 || s.isClosed(filepath.Dir(o.Path))) {
		return &Rule{Path: o.Path, Kind: Hidden, closed: true}
	}
	if rule := s.strongest(o); rule != nil && rule.Kind == Hidden && (rule.IsDenied() || !o.Is(unix.S_IFDIR)) {
		return rule
	}
	return s.refusingTwin(o.Path)
}

// openFolder is a folder that anyone could get into at that moment.
type openFolder struct {
	path string
	at   time.Time
}

// isClosed spares the next file of a folder the look at all the folders above.
// Whoever could enter it a millisecond ago could be in it still.
func (s *Set) isClosed(dir string) bool {
	if last := s.lastOpen.Load(); last != nil && last.path == dir && time.Since(last.at) < time.Millisecond {
		return false
	}
	began := time.Now()
	closed := public.IsClosed(dir, "/")
	if !closed {
		s.lastOpen.Store(&openFolder{dir, began})
	}
	return closed
}

// CheckWrite refuses to create or change a guarded file.
func (s *Set) CheckWrite(o Object) error { return s.check(o, ReadOnly) }

// IsWritable is CheckWrite for a look that changes nothing.
func (s *Set) IsWritable(o Object) bool {
	rule := s.strongest(o)
	return rule == nil || rule.Kind < ReadOnly
}

// CheckMove refuses to rename, replace, link or remove a guarded file.
func (s *Set) CheckMove(o Object) error {
	err := s.check(o, Pinned)
	if err != nil || !s.HasDenyRules() || !o.Is(unix.S_IFDIR) {
		return err
	}
	if text := s.denyRules.inside(o.Path); text != "" {
		return &Refusal{&Rule{Path: o.Path, Kind: Pinned, Denial: text}}
	}
	return nil
}

func (s *Set) check(o Object, least Kind) error {
	if s != nil {
		s.touches.noteWrite(o.Path)
	}
	if rule := s.strongest(o); rule != nil && rule.Kind >= least {
		return &Refusal{rule}
	}
	return nil
}

// Explain says how a path is guarded, or "" if it is not.
func (s *Set) Explain(path string) string {
	if err := s.CheckMove(Object{Path: path}); err != nil {
		return err.Error()
	}
	return ""
}

// Refusal is the error for a guarded file.
type Refusal struct{ Rule *Rule }

func (r *Refusal) Error() string {
	switch {
	case r.Rule.IsDenied():
		return denied.Explain(r.Rule.Path, r.Rule.Denial)
	case r.Rule.Denial != "":
		return r.Rule.Path + " holds what the deny rule " + r.Rule.Denial + " matches, so it cannot be moved or removed in the jail"
	case r.Rule.Worktree != "":
		return r.Rule.Path + " is read-only, since git in the jail would take that worktree for deleted; name " + r.Rule.Worktree + " in NULLRAY_SANDBOX_EXTRA_RO"
	case r.Rule.InGitFolder:
		return r.Rule.Path + " is another worktree, so it is read-only; start nullray there to change it"
	case r.Rule.Store:
		return r.Rule.Path + " is part of the user's credential stores, so nothing can be changed or added there in the jail; ask the user"
	case r.Rule.Copy != "" && r.Rule.Renewal == nil:
		return r.Rule.Path + " decides what the user's git runs, so it cannot be moved or removed in the jail; change it with git config"
	case r.Rule.Secret && r.Rule.Kind == Pinned:
		return r.Rule.Path + " holds a secret file, so it cannot be moved or removed; NULLRAY_SECRETS_ALLOW opens it"
	case r.Rule.Secret:
		return r.Rule.Path + " is a secret, so it is hidden and cannot be changed; NULLRAY_SECRETS_ALLOW opens it"
	}
	return r.Rule.Path + " decides what the user's git runs or what nullray does, so it cannot be changed or moved in the jail; no setting grants it, so ask the user"
}

// Unwrap gives the errno for a command.
func (r *Refusal) Unwrap() error { return unix.EACCES }
