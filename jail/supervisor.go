// Package jail runs nullray's processes. The supervisor is unconfined and holds the
// keys; it starts the agent and the cells, and answers a short table of requests.
package jail

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"nullray/jail/cell"
	"nullray/jail/wire"
	"nullray/sandbox"
	"nullray/sandbox/caps"
	"nullray/sandbox/layer"
)

// Options are what a Supervisor is handed.
type Options struct {
	Level      sandbox.Level
	Namespaces bool
	Limits     sandbox.Limits
	Debug      bool
	// Policy makes a cell's policy, or refuses the cell.
	Policy func(cell.Spec) (sandbox.Policy, error)
	// Reach gives the grants under which the run starts.
	Reach func() sandbox.Reach
	// Layers, if set, holds the cells' layers. The supervisor closes it.
	Layers *layer.Store
	// Notice shows the user a line.
	Notice func(string)
}

// Supervisor starts, pauses and reaps the jails.
type Supervisor struct {
	Options
	// BeforeConsole, if set, tidies the terminal after the agent has been stopped.
	BeforeConsole func(*os.File)

	began    time.Time
	terminal *terminal
	null     *os.File
	plan     sandbox.Plan
	probed   func(context.Context) error // says why namespaces are of no use
	settle   func()                      // finishes a lazy plan
	running  sync.WaitGroup

	console sync.Mutex // held for a prompt
	toAgent atomic.Pointer[wire.Conn]

	pausing sync.Mutex
	pauses  int
	unpause func()

	mu     sync.Mutex
	onCell []func(*Cell)
	agent  *Agent
	cells  []*Cell
	spare  *Cell
	lastID int
	ended  map[int]cell.Result
	closed bool
}

// maxCells is far above what eight subagents and many MCP servers need.
const maxCells = 128

var errTooManyCells = errors.New("128 are running, or nullray is ending")

// New makes this process the supervisor. Close must follow.
func New(options Options) (*Supervisor, error) {
	// Should a cell's server die, its processes come here, not to init.
	if err := unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0); err != nil {
		return nil, fmt.Errorf("become a subreaper: %w", err)
	}
	if err := closeInheritedOnExec(); err != nil {
		return nil, err
	}
	null, err := os.OpenFile(os.DevNull, os.O_RDWR, 0)
	if err != nil {
		return nil, err
	}
	s := &Supervisor{Options: options, null: null, began: time.Now(), terminal: saveTerminal(), ended: map[int]cell.Result{}}
	s.running.Go(sweepScratch)
	return s, nil
}

func (s *Supervisor) trace(line string) {
	if s.Debug {
		s.Notice(fmt.Sprintf("%6.1f ms: %s", time.Since(s.began).Seconds()*1000, line))
	}
}

// OnCell has attach called for each new cell, before its first command.
func (s *Supervisor) OnCell(attach func(*Cell)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.onCell = append(s.onCell, attach)
}

// Serve adds the requests about cells to the agent's table.
func (s *Supervisor) Serve(mux wire.Mux) {
	cell.Start.HandleFiles(mux, func(ctx context.Context, spec cell.Spec, files wire.Files) (cell.Handle, wire.Files, error) {
		files.Close()
		return s.startFor(ctx, spec)
	})
	cell.PostMortem.Handle(mux, s.postMortem)
}

func (s *Supervisor) startFor(ctx context.Context, spec cell.Spec) (cell.Handle, wire.Files, error) {
	c, socket, err := s.StartCell(ctx, spec)
	if err != nil {
		return cell.Handle{}, nil, err
	}
	return cell.Handle{ID: c.id}, wire.Files{socket}, nil
}

func (s *Supervisor) postMortem(ctx context.Context, handle cell.Handle) (cell.Result, error) {
	for _, c := range s.Cells() {
		if c.id == handle.ID {
			select {
			case <-c.Done():
			case <-ctx.Done():
			}
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.ended[handle.ID], nil
}

// Client drives a cell from the supervisor itself.
func (s *Supervisor) Client(spec cell.Spec) *cell.Client {
	return cell.NewClientOf(cell.Source{Start: s.startFor, PostMortem: s.postMortem}, spec)
}

// Cells lists the cells that are running.
func (s *Supervisor) Cells() []*Cell {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(s.cells), func(c *Cell) bool { return !c.ready.Load() })
}

// Retire ends every cell, so that the next ones get the policy as it is now.
func (s *Supervisor) Retire() {
	s.mu.Lock()
	cells := slices.Clone(s.cells)
	s.spare = nil
	s.mu.Unlock()
	var closing sync.WaitGroup
	for _, c := range cells {
		closing.Go(c.Close)
	}
	closing.Wait()
}

// Close leaves no process, cgroup or temporary file, and the terminal as it was found.
func (s *Supervisor) Close() {
	s.mu.Lock()
	s.closed = true
	agent := s.agent
	s.mu.Unlock()
	if agent != nil {
		agent.close()
	}
	s.Retire()
	s.running.Wait()
	caps.Restore()
	s.terminal.restore()
	s.Layers.Close()
}
