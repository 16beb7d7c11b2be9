package jail

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"syscall"

	"nullray/jail/cell"
	"nullray/jail/wire"
	"nullray/sandbox"
	"nullray/sandbox/caps"
	"nullray/sandbox/confine"
)

// tryNamespaces starts a server in namespaces. wait keeps it for the first cell, if it works.
func (s *Supervisor) tryNamespaces() (wait func(context.Context) error) {
	c := &Cell{}
	err := s.boot(c, nil)
	return func(ctx context.Context) error {
		if err == nil {
			err = s.greet(ctx, c)
		}
		if err == nil {
			s.mu.Lock()
			defer s.mu.Unlock()
			s.spare = c
		}
		return err
	}
}

// boot starts a cell's server, which waits for its setup. With namespaces that need not be known yet.
func (s *Supervisor) boot(c *Cell, setup *confine.Setup) error {
	attributes := &syscall.SysProcAttr{Setsid: true}
	if s.plan.Method != sandbox.Unconfined {
		c.group = caps.NewGroup(s.Limits, attributes)
	}
	start := func() error { return s.startServer(c, attributes) }
	var err error
	switch s.plan.Method {
	case sandbox.Namespaces:
		mapIDs := confine.InNamespaces(attributes)
		if err = start(); err == nil {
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
	s.running.Go(func() { s.reap(c) })
	if err != nil {
		c.Close()
	}
	return err
}

func (s *Supervisor) greet(ctx context.Context, c *Cell) error {
	greeting := cell.Greeting{Caps: caps.Handover{Limits: s.Limits, Layout: c.group.Layout()}, Namespaces: s.plan.Method == sandbox.Namespaces}
	_, _, err := cell.Greet.CallFiles(ctx, c.control, greeting, c.group.Files())
	if err != nil {
		c.Close()
	}
	return err
}

func (s *Supervisor) startServer(c *Cell, attributes *syscall.SysProcAttr) (err error) {
	// The lock is held across the start, so that the server is never taken for an orphan.
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed || len(s.cells) >= maxCells {
		return fmt.Errorf("no further cell can start: %w", errTooManyCells)
	}
	// A server's panic reaches the terminal only under --debug.
	stdio := [3]*os.File{s.null, s.null, s.null}
	if s.Debug {
		stdio[2] = os.Stderr
	}
	if c.process, err = startRole(CellRole, nil, stdio, attributes); err != nil {
		return err
	}
	s.lastID++
	c.id, c.done, s.cells = s.lastID, make(chan struct{}), append(s.cells, c)
	mux := wire.Mux{}
	cell.LastWords.Handle(mux, func(_ context.Context, notes []string) (wire.None, error) {
		for _, note := range notes {
			s.Notice(note)
		}
		return wire.None{}, nil
	})
	c.control, err = wire.Open(c.process.socket, mux)
	return err
}

// StartCell builds a cell, and gives the socket that drives it. The cell ends when that is closed.
func (s *Supervisor) StartCell(ctx context.Context, spec cell.Spec) (*Cell, *os.File, error) {
	policy, err := s.Policy(spec)
	if err != nil {
		return nil, nil, err
	}
	policy.Limits = s.Limits
	s.trace("the policy is made")
	method := s.Method()
	c, socket, err := s.build(ctx, confine.Setup{Policy: policy, Method: method, ABI: s.plan.Host.LandlockABI, NoListener: s.plan.Host.NoListener != ""})
	if err != nil {
		return nil, nil, fmt.Errorf("build the cell: %w", err)
	}
	s.mu.Lock()
	c.Spec, c.Policy = spec, policy
	attachments := slices.Clone(s.onCell)
	s.mu.Unlock()
	c.ready.Store(true)
	for _, attach := range attachments {
		attach(c)
	}
	s.trace(fmt.Sprintf("cell %d (%s) is ready, with %d grants", c.id, spec.Kind, len(policy.Grants)))
	return c, socket, nil
}

func (s *Supervisor) build(ctx context.Context, setup confine.Setup) (c *Cell, socket *os.File, err error) {
	var temporary *scratch
	if setup.Method != sandbox.Namespaces {
		if temporary, err = newScratch(); err != nil {
			return nil, nil, err
		}
		setup.Scratch = temporary.path()
	}
	s.Layers.Use(setup.Policy.Record, setup.Policy.Layer)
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

	s.mu.Lock()
	c, s.spare = s.spare, nil
	s.mu.Unlock()
	if c == nil {
		c = &Cell{scratch: temporary}
		if err = s.boot(c, &setup); err == nil {
			err = s.greet(ctx, c)
		}
		if err != nil {
			return nil, nil, errors.Join(err, socket.Close())
		}
	}
	c.used.Store(true)
	var listeners wire.Files
	c.needs, listeners, err = cell.Setup.CallFiles(ctx, c.control, setup, files)
	if c.proxy, err = asListener(listeners, err); err != nil {
		c.Close()
		return nil, nil, errors.Join(err, socket.Close())
	}
	return c, socket, nil
}
