// Package restrict is what both sides of a jail need of the kernel: what the host allows,
// Landlock rules, capabilities, and the Setup from which a cell is built.
package restrict

import (
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"

	ll "github.com/landlock-lsm/go-landlock/landlock/syscall"
	"golang.org/x/sys/unix"

	"nullray/sandbox"
)

// Setup is what a cell is built from.
type Setup struct {
	Policy sandbox.Policy
	Method sandbox.Method
	ABI    int
	// NoListener is set on a host where no mediator can run.
	NoListener bool
	// Scratch holds the cell's temporary folders where it has no namespaces.
	Scratch string
}

// OwnOrigin is that of the grants that every cell gets.
const OwnOrigin = "cell"

// OwnMount holds the server's files for commands in a private root. /dev is always the cell's own.
const OwnMount = "/dev/nullray"

// OwnDir is where the server keeps files that commands read, such as git's identity.
func (s *Setup) OwnDir() string {
	if s.Method == sandbox.Namespaces {
		return OwnMount
	}
	return filepath.Join(s.Scratch, "own")
}

// TempDir is the commands' $TMPDIR.
func (s *Setup) TempDir() string {
	if s.Method == sandbox.Namespaces {
		return "/tmp"
	}
	return filepath.Join(s.Scratch, "tmp")
}

// StandIns gives the folder that commands get for each of the host's temporary ones.
func (s *Setup) StandIns() map[string]string {
	if s.Method == sandbox.Namespaces {
		return map[string]string{"/dev/shm": "/dev/shm"}
	}
	return map[string]string{"/tmp": s.Scratch + "/t", "/var/tmp": s.Scratch + "/var", "/dev/shm": s.Scratch + "/shm"}
}

// KeepsHome reports whether the home outlasts the cell.
func (s *Setup) KeepsHome() bool { return s.Policy.KeepHome && s.Policy.Layer != "" }

// Home is the commands' $HOME. Each way of showing the caches has its own, since
// one holds links where another holds folders.
func (s *Setup) Home() string {
	name := "home"
	if s.Method != sandbox.Namespaces {
		name += "-linked"
	}
	if slices.ContainsFunc(s.Policy.Caches, func(c sandbox.Cache) bool { return c.Shared }) {
		name += "-shared"
	}
	switch {
	case s.KeepsHome():
		return filepath.Join(s.Policy.Layer, name)
	case s.Method == sandbox.Namespaces:
		return OwnMount + "/home"
	}
	return filepath.Join(s.Scratch, "home")
}

// Private are the folders that belong to the cell's commands.
func (s *Setup) Private() []string {
	return append([]string{s.Home(), s.TempDir()}, slices.Sorted(maps.Values(s.StandIns()))...)
}

// Prepare makes the cell's folders on the host, and opens the record of hidden
// files, which commands cannot reach. Without its layer a cell still works, from cold caches.
func (s *Setup) Prepare() (record *os.File, err error) {
	if s.Method == sandbox.Unconfined {
		return nil, os.Mkdir(s.OwnDir(), 0o700)
	}
	if s.Policy.Record != "" {
		_ = os.MkdirAll(filepath.Dir(s.Policy.Record), 0o700) // or the open fails
		record, _ = os.OpenFile(s.Policy.Record, os.O_RDWR|os.O_APPEND|os.O_CREATE, 0o600)
	}
	hasLayer := record != nil
	if hasLayer && s.KeepsHome() {
		hasLayer = os.MkdirAll(s.Home(), 0o700) == nil
	}
	if !hasLayer {
		s.Policy.Layer = ""
	}
	if s.Method != sandbox.Namespaces {
		for _, dir := range append(s.Private(), s.OwnDir()) {
			err = errors.Join(err, os.MkdirAll(dir, 0o700))
		}
	}
	return record, err
}

// WithOwnGrants is the policy with what every cell gets.
func (s *Setup) WithOwnGrants() sandbox.Policy {
	policy := s.Policy
	policy.Grants = slices.Clone(policy.Grants)
	add := func(access sandbox.Access, paths ...string) {
		for _, path := range paths {
			policy.Grants = append(policy.Grants, sandbox.Grant{Path: path, Access: access, Origin: OwnOrigin})
		}
	}
	add(sandbox.Write, s.Private()...)
	add(sandbox.Read, "/proc", s.OwnDir())
	switch s.Method {
	case sandbox.Namespaces:
		add(sandbox.Write, "/var/tmp", "/dev/mqueue")
		add(sandbox.Device, "/dev/pts")
	default:
		add(sandbox.Device, "/dev/ptmx")
	}
	return policy
}

// StartConfined runs start, which starts a cell's server, on a thread that is under
// the cell's Landlock rules. It is for cells without namespaces, whose server must be
// born with them: only so do all its threads share one domain, from which the
// mediator can read the commands. cgroups are the folders that hold the cell's groups.
func (s *Setup) StartConfined(cgroups []string, start func() error) error {
	s.Policy.Listings = map[string][]string{}
	policy := s.WithOwnGrants()
	rules := NewRuleset(s.ABI, Everything, 0, Everything)
	defer rules.Close()
	rules.AllowAll(Carve(&policy))
	// These are for the server. The commands' own layer leaves them out.
	rules.Allow(s.OwnDir(), writeRights)
	rules.Allow("/dev/pts", deviceRights)
	rules.Allow("/proc", ll.AccessFSWriteFile) // for the names of threads
	for _, dir := range cgroups {
		rules.Allow(dir, ll.AccessFSRemoveDir)
	}
	if binary, err := unix.Open("/proc/self/exe", unix.O_PATH|unix.O_CLOEXEC, 0); err == nil {
		rules.allowOpen(binary, ReadRights)
		_ = unix.Close(binary)
	}
	t := NewThread()
	defer close(t)
	return t.Do(rules.OnThread, DropOnThread, start)
}
