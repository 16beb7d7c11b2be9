package confine

import (
	"errors"
	"os"

	ll "github.com/landlock-lsm/go-landlock/landlock/syscall"
	"golang.org/x/sys/unix"

	"nullray/sandbox"
	"nullray/sandbox/filter"
	"nullray/sandbox/guard"
	"nullray/sandbox/links"
	"nullray/sandbox/mediator"
	"nullray/sandbox/procs"
	"nullray/sandbox/procs/children"
	"nullray/sandbox/restrict"
)

// spawner is a thread that starts commands. They inherit its Landlock layer and its
// filter, neither of which can be changed afterwards.
type spawner struct {
	restrict.Thread
	confined bool
	// reads is set if its filter sends reads to the mediator, and writes if it sends changes to files.
	reads, writes bool
	// removals is set if it sends those, as every filter does that sends writes.
	removals bool
}

// onSpawner mediates reads while there is a file to hide, and for a background command, beside which
// the user may save the first. Commands of two spawners could not signal each other, so only an empty cell changes.
func (c *Cell) onSpawner(background bool, work func() error) error {
	c.spawning.Lock()
	defer c.spawning.Unlock()
	reads := c.mediator != nil && (background || c.Guards().Hides())
	if c.spawner != nil && c.spawner.reads != reads && !children.Exist() {
		close(c.spawner.Thread)
		c.spawner = nil
	}
	if c.spawner == nil {
		c.spawner = &spawner{Thread: restrict.NewThread(), reads: reads}
	}
	if !c.spawner.confined && c.Method != sandbox.Unconfined {
		if err := c.spawner.Do(c.confineSpawner); err != nil {
			return err
		}
	}
	c.spawner.confined = true
	return c.spawner.Do(work)
}

// confineSpawner puts the calling thread, and so every command, one layer further in than the server.
func (c *Cell) confineSpawner() error {
	if c.Method == sandbox.Namespaces {
		// Every layer refuses renames across folders unless it grants them.
		rules := restrict.NewRuleset(c.ABI, ll.AccessFSRefer, 0, ll.ScopeSignal)
		defer rules.Close()
		rules.Allow("/", ll.AccessFSRefer)
		return restrict.InOrder(c.Meter.Join, rules.OnThread, c.filterInNamespaces)
	}
	// Sockets are left to the outer layer, in whose domain the mediator makes them.
	rules := restrict.NewRuleset(c.ABI, restrict.Everything&^ll.AccessFSResolveUnix, restrict.Everything, ll.ScopeSignal)
	defer rules.Close()
	for _, grant := range c.WithOwnGrants().Grants {
		rights := restrict.RightsFor(grant.Access)
		if c.mediator != nil && grant.Access == sandbox.Write && grant.Origin != restrict.OwnOrigin {
			// Where a guard may be, only the mediator writes. A call that slips past it is refused.
			rights = restrict.ReadRights | ll.AccessFSMakeSock
		}
		rules.Allow(grant.Path, rights)
	}
	if err := restrict.InOrder(c.Meter.Join, rules.OnThread); err != nil || c.mediator == nil {
		return errors.Join(err, c.filterWithoutListener(filter.Static))
	}
	return c.filterFor(c.mediator, filter.Mediated(c.spawner.reads, c.ABI < sandbox.ABIScopes))
}

func (c *Cell) filterInNamespaces() error {
	switch {
	case c.NoListener:
		return c.filterWithoutListener(filter.NamespacedAlone)
	case c.spawner.writes:
		return c.filterFor(c.mountedMediator, filter.NamespacedWrites)
	case c.Guards().AnyRemovable():
		c.spawner.removals = true
		return c.filterFor(c.mountedMediator, filter.NamespacedRemovals)
	}
	return c.filterFor(c.mountedMediator, filter.Namespaced)
}

func (c *Cell) filterFor(m *mediator.Mediator, name filter.Name) error {
	listener, err := filter.Listen(name)
	if err == nil {
		m.Serve(listener, c.spawner.reads)
	}
	return err
}

func (c *Cell) filterWithoutListener(name filter.Name) error {
	if _, capped := c.Meter.Processors(); capped {
		return errors.Join(filter.OnThread(name), filter.OnThread(filter.Pinned))
	}
	return filter.OnThread(name)
}

// mediateReads retires a spawner whose filter lets reads pass, now that there is a
// file to hide. A filter cannot be changed, so its commands end too.
func (c *Cell) mediateReads() {
	c.spawning.Lock()
	defer c.spawning.Unlock()
	if c.mediator == nil || c.spawner == nil || c.spawner.reads || !c.Guards().Hides() {
		return
	}
	close(c.spawner.Thread)
	c.spawner = nil
	if procs.Kill(os.Getpid(), procs.Any) > 0 {
		c.note("a secret file appeared in the workspace, so the processes that could still read it were ended; start them again")
	}
}

func (c *Cell) newCensus(roots []string) *links.Census {
	policy := c.WithOwnGrants()
	return links.NewCensus(roots, func(o guard.Object) bool {
		return (!o.Is(unix.S_IFDIR) || policy.Writable(o.Path)) && c.Guards().IsWritable(o)
	})
}

// beginCensus counts the links while the cell is being built.
func (c *Cell) beginCensus() {
	if c.census == nil {
		return
	}
	c.isLarge = c.watcher.WritableFolders() > links.Patience
	if !c.isLarge {
		go c.census.Prime()
	}
}

// MindLinks chooses, in a cell with namespaces, whether commands write through the
// mediator. They need not if no file has a hard link outside, nor is a key expected. Commands of the two
// spawners could not signal each other, so they change places only in a cell that is
// empty, or is emptied for it. No command may start meanwhile.
func (c *Cell) MindLinks() {
	if c.census == nil {
		return
	}
	isEmpty := !children.Exist()
	finding := links.Unknown
	if !c.isLarge {
		finding = c.census.Look()
	}
	c.spawning.Lock()
	defer c.spawning.Unlock()
	plain := c.spawner
	if plain.writes {
		plain = c.otherSpawner
	}
	lacksRemovals := plain.confined && !plain.removals && c.Guards().AnyRemovable()
	mustMediate := c.tasks.mayMakeSecret.Load() || finding != links.NoneShared || lacksRemovals
	if c.spawner.writes == mustMediate || !isEmpty && finding != links.SomeShared {
		return
	}
	c.spawner, c.otherSpawner = c.otherSpawner, c.spawner
	c.opensAreFree.Store(!c.spawner.writes)
	if !isEmpty && procs.Kill(os.Getpid(), procs.Any) > 0 {
		c.note("a file in the workspace got a hard link outside it, so the processes that could write through that were ended; start them again")
	}
}
