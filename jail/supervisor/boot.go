package supervisor

import (
	"context"
	"errors"
	"fmt"
	"os"
	"syscall"

	"nullray/jail/cell"
	"nullray/jail/protocol"
	"nullray/jail/wire"
	"nullray/sandbox"
	"nullray/sandbox/cgroup"
	"nullray/sandbox/restrict"
)

// maxCells is far above what eight subagents and many MCP servers need.
const maxCells = 128

// boot starts a cell's server, which waits for its setup. With namespaces that need not be known yet.
func (j *jails) boot(c *liveCell, setup *restrict.Setup) error {
	attributes := &syscall.SysProcAttr{Setsid: true}
	if j.plan.Method != sandbox.Unconfined {
		c.group = cgroup.NewGroup(j.limits, attributes)
	}
	start := func() error { return j.startServer(c, attributes) }
	var err error
	switch j.plan.Method {
	case sandbox.Namespaces:
		mapIDs := restrict.InNamespaces(attributes)
		err = start()
		if err == nil {
			err = mapIDs(c.process.Pid)
		}
		if err != nil {
			err = fmt.Errorf("a user namespace cannot be made: %w", errors.Unwrap(err))
		}
	case sandbox.Unconfined:
		err = start()
	default:
		err = setup.StartConfined(c.group.Parents(), start)
	}
	if c.done == nil {
		c.group.Remove()
		c.scratch.remove()
		return err
	}
	j.running.Go(func() { j.reap(c) })
	if err != nil {
		c.Close()
	}
	return err
}

func (j *jails) greet(ctx context.Context, c *liveCell) error {
	greeting := cell.Greeting{Limits: j.limits, Cgroup: c.group.Layout(), Namespaces: j.plan.Method == sandbox.Namespaces}
	_, _, err := cell.Greet.CallFiles(ctx, c.control, greeting, c.group.Files())
	if err != nil {
		c.Close()
	}
	return err
}

func (j *jails) startServer(c *liveCell, attributes *syscall.SysProcAttr) (err error) {
	// The lock is held across the start, so that the server is never taken for an orphan.
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.closed || len(j.cells) >= maxCells {
		return fmt.Errorf("no further cell can start: %d are running, or nullray is ending", maxCells)
	}
	// A server's panic reaches the terminal only under --debug.
	stdio := [3]*os.File{j.null, j.null, j.null}
	if j.debug {
		stdio[2] = os.Stderr
	}
	c.process, err = startRole(protocol.CellRole, nil, stdio, attributes)
	if err != nil {
		return err
	}
	j.lastID++
	c.id, c.done, j.cells = j.lastID, make(chan struct{}), append(j.cells, c)
	mux := wire.Mux{}
	cell.LastWords.Handle(mux, func(_ context.Context, notes []string) (wire.None, error) {
		for _, note := range notes {
			j.notice(note)
		}
		return wire.None{}, nil
	})
	c.control, err = wire.Open(c.process.socket, mux)
	return err
}

// startCell builds a cell, and gives the socket that drives it.
func (j *jails) startCell(ctx context.Context, spec cell.Spec, policy sandbox.Policy) (*liveCell, *os.File, error) {
	if !j.beginBuild() {
		return nil, nil, errors.New("nullray is ending")
	}
	defer j.running.Done()
	policy.Limits = j.limits
	j.trace("the policy is made")
	c, socket, err := j.build(ctx, restrict.Setup{Policy: policy, Method: j.plan.Method, ABI: j.plan.Host.LandlockABI, NoListener: j.plan.Host.NoListener != ""})
	if err != nil {
		return nil, nil, fmt.Errorf("build the cell: %w", err)
	}
	c.Spec, c.Policy = spec, policy
	c.ready.Store(true)
	j.trace("cell %d (%s) is ready, with %d grants", c.id, spec.Kind, len(policy.Grants))
	return c, socket, nil
}

// beginBuild makes close wait, since a cell has its cgroup and folder before it has a process.
func (j *jails) beginBuild() bool {
	j.mu.Lock()
	defer j.mu.Unlock()
	if !j.closed {
		j.running.Add(1)
	}
	return !j.closed
}

func (j *jails) build(ctx context.Context, setup restrict.Setup) (c *liveCell, socket *os.File, err error) {
	var temporary *scratch
	if setup.Method != sandbox.Namespaces {
		temporary, err = newScratch()
		if err != nil {
			return nil, nil, err
		}
		setup.Scratch = temporary.path()
	}
	j.layers.Use(setup.Policy.Record, setup.Policy.Layer)
	record, err := setup.Prepare()
	var far *os.File
	if err == nil {
		socket, far, err = wire.Pair()
	}
	if err != nil {
		temporary.remove()
		return nil, nil, err
	}
	files := wire.Files{far}
	if record != nil {
		files = append(files, record)
	}
	defer files.Close()

	j.mu.Lock()
	c, j.spare = j.spare, nil
	j.mu.Unlock()
	if c == nil {
		c = &liveCell{scratch: temporary}
		err = j.boot(c, &setup)
		if err == nil {
			err = j.greet(ctx, c)
		}
		if err != nil {
			return nil, nil, errors.Join(err, socket.Close())
		}
	}
	c.used.Store(true)
	var listeners wire.Files
	c.needs, listeners, err = cell.Setup.CallFiles(ctx, c.control, setup, files)
	c.proxy, err = asListener(listeners, err)
	if err != nil {
		c.Close()
		return nil, nil, errors.Join(err, socket.Close())
	}
	return c, socket, nil
}
