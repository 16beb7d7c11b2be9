package jail

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"slices"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"nullray/jail/cell"
	"nullray/jail/wire"
	"nullray/sandbox"
	"nullray/sandbox/caps"
	"nullray/sandbox/confine"
	"nullray/sandbox/procs"
)

// Cell is a cell as the supervisor sees it.
type Cell struct {
	Spec   cell.Spec
	Policy sandbox.Policy

	id      int
	process process
	control *wire.Conn
	group   *caps.Group
	scratch *scratch
	proxy   net.Listener
	needs   sandbox.Needs
	ready   atomic.Bool
	done    chan struct{}
}

// Done is closed when the cell and all its processes have gone.
func (c *Cell) Done() <-chan struct{} { return c.done }

// Proxy is a listener on the cell's loopback, where commands expect the egress
// proxy. It is nil if commands have no sockets, or are not confined.
func (c *Cell) Proxy() net.Listener { return c.proxy }

// Cgroup says which cgroup version caps the cell; "" if a watchdog does.
func (c *Cell) Cgroup() string { return c.group.Version() }

// ReachHostPort opens a port of the host's loopback to commands. If the cell has a
// loopback of its own, the caller forwards from the listener; otherwise it is nil.
func (c *Cell) ReachHostPort(ctx context.Context, port uint16) (net.Listener, error) {
	_, files, err := cell.ReachPort.CallFiles(ctx, c.control, port, nil)
	return asListener(files, err)
}

func asListener(files wire.Files, err error) (net.Listener, error) {
	defer files.Close()
	if len(files) == 0 {
		return nil, err
	}
	return net.FileListener(files[0])
}

// Dial connects to a port on the cell's loopback.
func (c *Cell) Dial(ctx context.Context, port uint16) (net.Conn, error) {
	_, files, err := cell.DialPort.CallFiles(ctx, c.control, port, nil)
	defer files.Close()
	if len(files) == 0 {
		return nil, errors.Join(err, unix.ECONNREFUSED)
	}
	return net.FileConn(files[0])
}

// shutdownGrace is how long a cell's server has to end its processes and sweep.
const shutdownGrace = 5 * time.Second

// Close ends the cell and waits until it has gone.
func (c *Cell) Close() {
	if c.ready.Load() {
		_ = c.process.Signal(unix.SIGTERM)
		_ = c.process.Signal(unix.SIGCONT)
		select {
		case <-c.done:
		case <-time.After(shutdownGrace):
		}
	}
	_ = c.process.Kill()
	<-c.done
}

func (s *Supervisor) tryNamespaces(ctx context.Context) error {
	c, err := s.boot()
	if err != nil {
		return err
	}
	if _, err := cell.Probe.Call(ctx, c.control, wire.None{}); err != nil {
		c.Close()
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.spare = c
	return nil
}

// boot starts a cell's server, which waits for its policy.
func (s *Supervisor) boot() (*Cell, error) {
	attributes := &syscall.SysProcAttr{Setsid: true}
	if s.plan.Method == sandbox.Namespaces {
		confine.InNamespaces(attributes)
	}
	null, err := os.OpenFile(os.DevNull, os.O_RDWR, 0)
	if err != nil {
		return nil, err
	}
	defer null.Close()

	// The lock is held across the start, so that no sweep takes the server for an orphan.
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed || len(s.cells) >= maxCells {
		return nil, fmt.Errorf("no further cell can start; %d is the limit", maxCells)
	}
	c := &Cell{done: make(chan struct{})}
	if s.plan.Method != sandbox.Unconfined {
		c.group = caps.NewGroup(s.Limits, attributes)
	}
	if c.process, err = startRole(CellRole, nil, [3]*os.File{null, null, s.serverErrors(null)}, attributes); err != nil {
		c.group.Remove()
		return nil, err
	}
	mux := wire.Mux{}
	cell.LastWords.Handle(mux, func(_ context.Context, notes []string) (wire.None, error) {
		for _, note := range notes {
			s.Notice(note)
		}
		return wire.None{}, nil
	})
	c.control, err = wire.Open(c.process.socket, mux)
	s.lastID++
	c.id, s.cells = s.lastID, append(s.cells, c)
	s.running.Go(func() { s.reap(c) })
	return c, err
}

// serverErrors is where a server's panic goes: the terminal only under --debug.
func (s *Supervisor) serverErrors(null *os.File) *os.File {
	if s.Debug {
		return os.Stderr
	}
	return null
}

// StartCell builds a cell, and gives the socket that drives it. The cell ends when that is closed.
func (s *Supervisor) StartCell(ctx context.Context, spec cell.Spec) (*Cell, *os.File, error) {
	s.mu.Lock()
	c := s.spare
	s.spare = nil
	s.mu.Unlock()
	var err error
	if c == nil {
		if c, err = s.boot(); err != nil {
			return nil, nil, err
		}
	}
	socket, err := s.setUp(ctx, c, spec)
	if err != nil {
		c.Close()
		return nil, nil, err
	}
	s.mu.Lock()
	attachments := slices.Clone(s.onCell)
	s.mu.Unlock()
	c.ready.Store(true)
	for _, attach := range attachments {
		attach(c)
	}
	s.trace(fmt.Sprintf("cell %d (%s) is ready, with %d grants", c.id, spec.Kind, len(c.Policy.Grants)))
	return c, socket, nil
}

func (s *Supervisor) setUp(ctx context.Context, c *Cell, spec cell.Spec) (*os.File, error) {
	policy, err := s.Policy(spec)
	if err != nil {
		return nil, err
	}
	policy.Limits = s.Limits
	// Without its layer a cell still works, from cold caches.
	if policy.Layer != "" && (s.plan.Method == sandbox.Unconfined || os.MkdirAll(policy.Layer, 0o700) != nil) {
		policy.Layer = ""
	}
	setup := confine.Setup{Policy: policy, Method: s.plan.Method, ABI: s.plan.Host.LandlockABI, Cgroup: c.group.Layout()}
	s.mu.Lock()
	c.Spec, c.Policy = spec, policy
	if s.plan.Method != sandbox.Namespaces && slices.Contains(s.cells, c) {
		c.scratch, err = newScratch()
	}
	s.mu.Unlock()
	if err != nil {
		return nil, err
	}
	setup.Scratch = c.scratch.path()
	near, far, err := wire.Pair()
	if err != nil {
		return nil, err
	}
	defer far.Close()
	var files wire.Files
	c.needs, files, err = cell.Setup.CallFiles(ctx, c.control, setup, append(wire.Files{far}, c.group.Files()...))
	if c.proxy, err = asListener(files, err); err != nil {
		_ = near.Close()
		return nil, fmt.Errorf("build the cell: %w", err)
	}
	return near, nil
}

// reap waits for a cell's server, and clears what it could not.
func (s *Supervisor) reap(c *Cell) {
	s.killIfStopped(c)
	state, err := c.process.Wait()
	s.mu.Lock()
	s.cells = slices.DeleteFunc(s.cells, func(other *Cell) bool { return other == c })
	if s.spare == c {
		s.spare = nil
	}
	if err != nil || !state.Success() {
		s.killOrphans()
		if hit := cell.Cap(c.group.Breach()); hit != "" {
			s.ended[c.id] = cell.Result{Status: 128 + int(unix.SIGKILL), Signal: unix.SIGKILL, Cap: hit, Notes: []string{cell.CapNote(hit, s.Limits, 0)}}
		}
	}
	s.mu.Unlock()
	if c.control != nil {
		c.control.Close()
	}
	c.group.Remove()
	c.scratch.remove()
	s.trace(fmt.Sprintf("cell %d ended: %v", c.id, state))
	close(c.done)
}

// killIfStopped returns when the server has exited. Without a pid namespace a
// command could stop it, and with it the watchdog.
func (s *Supervisor) killIfStopped(c *Cell) {
	const stopped = 5 // CLD_STOPPED
	for {
		var info unix.Siginfo
		err := unix.Waitid(unix.P_PID, c.process.Pid, &info, unix.WEXITED|unix.WSTOPPED|unix.WNOWAIT, nil)
		if errors.Is(err, unix.EINTR) {
			continue
		}
		if err == nil && info.Code == stopped {
			_ = c.process.Kill()
		}
		return
	}
}

// killOrphans ends the processes that a dead server left to the supervisor. They
// are told from its other children by the seccomp filters that they carry.
func (s *Supervisor) killOrphans() {
	self := os.Getpid()
	filters := procs.Field(self, "status", "Seccomp_filters")
	for found := true; found; {
		found = false
		for _, pid := range procs.Children(self) {
			known := s.agent != nil && s.agent.Pid == pid || slices.ContainsFunc(s.cells, func(c *Cell) bool { return c.process.Pid == pid })
			if known || procs.Field(pid, "status", "Seccomp_filters") == filters {
				continue
			}
			_ = unix.Kill(pid, unix.SIGSTOP)
			procs.Kill(pid, procs.Any)
			if unix.Kill(pid, unix.SIGKILL) == nil {
				_, _ = unix.Wait4(pid, nil, unix.WALL, nil)
				found = true
			}
		}
	}
}
