package confine

import (
	"errors"
	"os"

	ll "github.com/landlock-lsm/go-landlock/landlock/syscall"
	"golang.org/x/sys/unix"

	"nullray/sandbox"
	"nullray/sandbox/caps"
	"nullray/sandbox/filter"
	"nullray/sandbox/guard"
	"nullray/sandbox/mediator"
)

// Agent locks the agent process down: its few files, no exec, no sockets.
func Agent(policy sandbox.Policy, host sandbox.Host) error {
	rules := newRuleset(host.LandlockABI, everything, everything, 0)
	rules.allowAll(carve(&policy))
	// The filter comes last, since it allows none of the other steps.
	return inOrder(
		func() error { return ll.AllThreadsPrctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) },
		rules.onProcess,
		dropOnProcess,
		func() error { return filter.OnProcess(filter.Agent) })
}

func inOrder(steps ...func() error) error {
	for _, step := range steps {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}

// StartConfined runs start, which starts a cell's server, on a thread that is under
// the cell's Landlock rules. It is for cells without namespaces, whose server must be
// born with them: only so do all its threads share one domain, from which the
// mediator can read the commands. cgroups are the folders that hold the cell's groups.
func (s *Setup) StartConfined(cgroups []string, start func() error) error {
	s.Policy.Listings = map[string][]string{}
	policy := s.withOwnGrants()
	rules := newRuleset(s.ABI, everything, 0, everything)
	rules.allowAll(carve(&policy))
	// These are for the server. The commands' own layer leaves them out.
	rules.allow(s.OwnDir(), writeRights)
	rules.allow("/dev/pts", deviceRights)
	for _, dir := range cgroups {
		rules.allow(dir, ll.AccessFSRemoveDir)
	}
	if binary, err := unix.Open("/proc/self/exe", unix.O_PATH|unix.O_CLOEXEC, 0); err == nil {
		rules.allowOpen(binary, readRights)
		_ = unix.Close(binary)
	}
	t := newThread()
	defer close(t)
	return t.do(func() error { return inOrder(rules.onThread, dropOnThread, start) })
}

// LockDown builds the cell around this process. record, of hidden files, may be nil.
func (c *Cell) LockDown(meter *caps.Meter, record *os.File) (err error) {
	c.Meter = meter
	// Orphans come to the server, so that it can end them all.
	if err := unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0); err != nil {
		return err
	}
	if c.Method != sandbox.Unconfined {
		c.watcher = guard.NewWatcher(&c.Policy, c.runGit, record)
		c.watcher.HideSockets = c.Method == sandbox.Namespaces && c.ABI < sandbox.ABIUnixSockets
		// The walk comes first: it finds which caches the project needs mounted.
		if err := inOrder(c.watcher.Scan, c.confineServer); err != nil {
			return err
		}
		c.watcher.RemoveLeftovers()
	}
	// Opened only now, so that it is of the cell's read-only mount and not the host's.
	if c.null, err = os.OpenFile(os.DevNull, os.O_RDWR, 0); err != nil {
		return err
	}
	if err := inOrder(c.furnish, c.Refresh); err != nil || c.Method == sandbox.Unconfined {
		return err
	}
	c.watchDisks()
	if c.census != nil && !c.NoListener {
		go c.census.Look() // while the first command is on its way
	}
	return nil
}

func (c *Cell) confineServer() error {
	if c.Method == sandbox.Mediator {
		policy := c.withOwnGrants()
		c.watcher.Public = &policy
		c.mediator = mediator.New(mediator.Config{Policy: &policy, Direct: c.private(), SharedMemory: c.sharedMemory(),
			UnixDatagrams: c.ABI >= sandbox.ABIUnixSockets, Guards: c.Guards, Denied: func(note string) { c.note(note) },
			Links: c.newCensus(append(c.writableRoots(), c.private()...)), Caps: c.Meter, On: func(work func()) { work() }})
	}
	steps := []func() error{func() error { return filter.OnProcess(filter.Server) }}
	if c.Method == sandbox.Namespaces {
		steps = c.namespaceSteps()
	}
	// Last, the server's memory and descriptors are shut to its commands.
	return inOrder(append(steps, func() error { return unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0) })...)
}

// namespaceSteps confines a server that was started in namespaces. Landlock forbids
// mounting for good, yet a guard must be mounted again when the user's editor replaces
// a file. So one thread, the keeper, stays out of Landlock and keeps its capabilities,
// which count for nothing outside these namespaces. It runs only the guards' code.
// The mediator's thread stays out too, or it could not read the commands' memory. It has
// the commands' capabilities and mounts, and changes only what the policy lets them change.
func (c *Cell) namespaceSteps() []func() error {
	c.keeper = newThread()
	c.spawner, c.otherSpawner = &spawner{thread: newThread(), writes: true}, &spawner{thread: newThread()}
	mediating := newThread()
	exempt := func() error { return filter.OnThread(filter.Exempt) }
	bound := func() error { dropBounding(); return nil }
	return []func() error{
		func() error { return c.keeper.do(c.buildRoot) },
		// Every thread must have this filter before any has one of its own.
		func() error { return filter.OnProcess(filter.Server) },
		// A call on all threads must succeed on each, so on the keeper these two do nothing.
		func() error { return c.keeper.do(exempt) },
		func() error { return mediating.do(func() error { return inOrder(dropOnThread, exempt) }) },
		func() error { return errors.Join(c.spawner.do(bound), c.otherSpawner.do(bound)) },
		func() error {
			policy := c.withOwnGrants()
			policy.Grants = append(policy.Grants, sandbox.Grant{Path: c.OwnDir(), Access: sandbox.Write})
			for _, cache := range c.overlaid {
				policy.Grants = append(policy.Grants, sandbox.Grant{Path: cache.Named, Access: sandbox.Write})
			}
			c.mediateOn(mediating, &policy)
			rules := newRuleset(c.ABI, everything, 0, 0)
			rules.allowAll(policy.Grants) // the denials are covered by mounts
			return rules.onProcess()
		},
		dropOnProcess,
	}
}

// mediateOn makes the mediator of a cell with namespaces, where the guards are mounts.
func (c *Cell) mediateOn(t thread, policy *sandbox.Policy) {
	policy.Caches = nil // none is a tree of links
	c.census = c.newCensus(c.writableRoots())
	c.mountedMediator = mediator.New(mediator.Config{Policy: policy, SharedMemory: c.sharedMemory(),
		Guards: func() *guard.Set { return nil }, Denied: func(note string) { c.note(note) }, Links: c.census, Caps: c.Meter,
		On: func(work func()) { _ = t.do(func() error { work(); return nil }) }})
}
