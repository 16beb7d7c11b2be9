// Package mediator judges, on seccomp user notification, what Landlock cannot
// express. It runs in a cell's server, under the cell's own Landlock rules, and so
// can do no more than they allow.
//
// Its one rule: a call whose arguments lie in the caller's memory is never checked
// and then let through, since another thread could change them in between. The
// mediator copies the arguments, opens the object itself, judges that object, and
// hands over the result. A call is let through only where the commands' own Landlock
// layer would refuse every harmful thing that it could have become.
package mediator

import (
	"os"
	"sync"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"nullray/sandbox"
	"nullray/sandbox/caps"
	"nullray/sandbox/guard"
	"nullray/sandbox/links"
	"nullray/sandbox/procs/peer"
)

// Config is what the mediator judges by.
type Config struct {
	// Policy has the cell's own folders among its grants.
	Policy *sandbox.Policy
	// Direct are the folders that hold nothing guarded, and that commands write themselves.
	Direct []string
	// StandIns gives the private folder for each of the host's temporary ones. With namespaces there is none.
	StandIns map[string]string
	// ABI is the version of Landlock that confines the commands' sockets.
	ABI      int
	Guards   func() *guard.Set
	Guardian Guardian
	// Denied is told why a call was refused.
	Denied func(note string)
	Links  *links.Census
	Caps   *caps.Meter
	// WritableProc is where the mediator can write to a process's files.
	WritableProc string
	// OpensAreFree, if set, reports whether mounts and Landlock judge every open by themselves.
	OpensAreFree func() bool
	// On, if set, runs work on the only thread that may read the commands' memory.
	On func(work func())
}

// Mediator answers the calls of one cell.
type Mediator struct {
	Config
	self      int
	umask     uint32
	network   *network
	scratches []scratch
	// folderMoves counts the renames of folders.
	folderMoves atomic.Uint64
	// loosening is held while the server's umask is not its own.
	loosening   sync.Mutex
	drafts      drafts
	descriptors peer.Descriptors

	// mu is never held during a call to a file system that could hang.
	mu          sync.Mutex
	status      peer.Status
	fileSystems map[uint64]*fileSystem
	deep        map[guard.ID]string
	// standInFiles has a descriptor for each text that hidden files have lately read as.
	standInFiles map[string]int
}

// New makes a mediator. It must be called while no other thread makes files.
func New(config Config) *Mediator {
	mask := unix.Umask(0o77)
	unix.Umask(mask)
	return &Mediator{Config: config, self: os.Getpid(), umask: uint32(mask), network: newNetwork(config.ABI, config.Denied),
		scratches: newScratches(config.Policy, config.StandIns), fileSystems: map[uint64]*fileSystem{}, deep: map[guard.ID]string{},
		standInFiles: map[string]int{}}
}

func (m *Mediator) on(work func()) {
	if m.On == nil {
		work()
		return
	}
	m.On(work)
}
