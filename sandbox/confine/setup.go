// Package confine locks nullray's processes down to a sandbox.Policy.
package confine

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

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

const ownOrigin = "cell"

// ownMount holds the server's files for commands in a private root. /dev is always the cell's own.
const ownMount = "/dev/nullray"

// OwnDir is where the server keeps files that commands read, such as git's identity.
func (s *Setup) OwnDir() string {
	if s.Method == sandbox.Namespaces {
		return ownMount
	}
	return filepath.Join(s.Scratch, "own")
}

func (s *Setup) tempDir() string {
	if s.Method == sandbox.Namespaces {
		return "/tmp"
	}
	return filepath.Join(s.Scratch, "tmp")
}

func (s *Setup) sharedMemory() string {
	if s.Method == sandbox.Namespaces {
		return "/dev/shm"
	}
	return filepath.Join(s.Scratch, "shm")
}

func (s *Setup) keepsHome() bool { return s.Policy.KeepHome && s.Policy.Layer != "" }

// home is the commands' $HOME. Each way of showing the caches has its own, since
// one holds links where another holds folders.
func (s *Setup) home() string {
	name := "home"
	if s.Method != sandbox.Namespaces {
		name += "-linked"
	}
	if slices.ContainsFunc(s.Policy.Caches, func(c sandbox.Cache) bool { return c.Shared }) {
		name += "-shared"
	}
	switch {
	case s.keepsHome():
		return filepath.Join(s.Policy.Layer, name)
	case s.Method == sandbox.Namespaces:
		return ownMount + "/home"
	}
	return filepath.Join(s.Scratch, "home")
}

// private are the folders that belong to the cell's commands.
func (s *Setup) private() []string { return []string{s.home(), s.tempDir(), s.sharedMemory()} }

// Prepare makes the cell's folders on the host, and opens the record of hidden
// files, which commands cannot reach. Without its layer a cell still works, from cold caches.
func (s *Setup) Prepare() (record *os.File, err error) {
	if s.Method == sandbox.Unconfined {
		return nil, os.Mkdir(s.OwnDir(), 0o700)
	}
	if s.Policy.Record != "" && os.MkdirAll(filepath.Dir(s.Policy.Record), 0o700) == nil {
		record, _ = os.OpenFile(s.Policy.Record, os.O_RDWR|os.O_APPEND|os.O_CREATE, 0o600)
	}
	if record == nil || s.keepsHome() && os.MkdirAll(s.home(), 0o700) != nil {
		s.Policy.Layer = ""
	}
	if s.Method != sandbox.Namespaces {
		for _, dir := range append(s.private(), s.OwnDir()) {
			err = errors.Join(err, os.MkdirAll(dir, 0o700))
		}
	}
	return record, err
}

// withOwnGrants is the policy with what every cell gets.
func (s *Setup) withOwnGrants() sandbox.Policy {
	policy := s.Policy
	policy.Grants = slices.Clone(policy.Grants)
	add := func(access sandbox.Access, paths ...string) {
		for _, path := range paths {
			policy.Grants = append(policy.Grants, sandbox.Grant{Path: path, Access: access, Origin: ownOrigin})
		}
	}
	add(sandbox.Write, s.private()...)
	add(sandbox.Read, "/proc", s.OwnDir())
	switch s.Method {
	case sandbox.Namespaces:
		add(sandbox.Write, "/var/tmp")
		add(sandbox.Device, "/dev/pts")
		add(sandbox.List, "/")
	default:
		add(sandbox.Device, "/dev/ptmx")
	}
	return policy
}

// Provides reports whether a path is the cell's own, and so needs no grant.
func (c *Cell) Provides(path string) bool {
	within := func(dir string) bool { return sandbox.Within(path, dir) }
	if c.root != nil && slices.ContainsFunc(c.root.skeletons, within) && !within(c.home()) {
		return false
	}
	return slices.ContainsFunc(c.private(), within) || strings.HasPrefix(path, "/proc/") || strings.HasPrefix(path, "/dev/")
}
