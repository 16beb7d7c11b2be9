package supervisor

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"nullray/jail/cell"
	"nullray/jail/wire"
	"nullray/profiles"
	"nullray/profiles/setting"
	"nullray/sandbox"
	"nullray/sandbox/cgroup"
	"nullray/sandbox/layer"
	"nullray/sandbox/procs"
)

// jails starts, pauses and reaps the jailed processes. It decides no policy.
type jails struct {
	limits sandbox.Limits
	debug  bool
	notice func(string)
	layers *layer.Store // may be nil

	began    time.Time
	terminal *terminal
	null     *os.File
	running  sync.WaitGroup

	plan sandbox.Plan // how cells are built; final once survey has run
	// trial is the server that probe has started in namespaces, unless trialErr says why it could not.
	trial    *liveCell
	trialErr error

	pausing sync.Mutex
	pauses  int
	unpause func()

	mu      sync.Mutex
	agent   *agentProcess
	cells   []*liveCell
	spare   *liveCell          // the trial, if it worked: it becomes the first cell
	proxies map[int]*wire.Conn // by pid
	lastID  int
	ended   map[int]cell.Result
	closed  bool
}

// newJails makes this process the supervisor. close must follow.
func newJails(settings *setting.Settings, notice func(string)) (*jails, error) {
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
	j := &jails{
		limits: profiles.Limits(settings), debug: setting.Debug.In(settings), notice: notice,
		began: time.Now(), terminal: saveTerminal(), null: null, plan: hopedPlan(settings), ended: map[int]cell.Result{},
		proxies: map[int]*wire.Conn{},
	}
	j.running.Go(sweepScratch)
	return j, nil
}

// closeInheritedOnExec keeps what nullray's own parent left open out of the jails:
// a descriptor works whatever the policy says of its path.
func closeInheritedOnExec() error {
	fds := procs.Numbered(os.Getpid(), "fd")
	if len(fds) == 0 {
		return errors.New("/proc is not mounted; nullray needs it")
	}
	for _, fd := range fds {
		if fd > unix.Stderr {
			unix.CloseOnExec(fd)
		}
	}
	return nil
}

func (j *jails) trace(format string, args ...any) {
	if j.debug {
		j.notice(fmt.Sprintf("%6.1f ms: %s", time.Since(j.began).Seconds()*1000, fmt.Sprintf(format, args...)))
	}
}

func (j *jails) postMortem(ctx context.Context, handle cell.Handle) (cell.Result, error) {
	for _, c := range j.ready() {
		if c.id == handle.ID {
			select {
			case <-c.done:
			case <-ctx.Done():
			}
		}
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.ended[handle.ID], nil
}

// ready lists the cells that can run commands.
func (j *jails) ready() []*liveCell {
	j.mu.Lock()
	defer j.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(j.cells), func(c *liveCell) bool { return !c.ready.Load() })
}

// retire ends every cell, so that the next ones get the policy as it is now.
func (j *jails) retire() {
	j.mu.Lock()
	cells := slices.Clone(j.cells)
	j.spare = nil
	j.mu.Unlock()
	var closing sync.WaitGroup
	for _, c := range cells {
		closing.Go(c.Close)
	}
	closing.Wait()
}

func (j *jails) endCells(context.Context, wire.None) (wire.None, error) {
	j.retire()
	return wire.None{}, nil
}

// close leaves no process, cgroup or temporary file, and the terminal as it was found.
func (j *jails) close() {
	j.mu.Lock()
	j.closed = true
	for _, proxy := range j.proxies {
		proxy.Close()
	}
	j.mu.Unlock()
	if j.agent != nil {
		_ = j.agent.Kill()
		_, _ = j.agent.wait()
	}
	j.retire()
	j.running.Wait()
	cgroup.Restore()
	j.terminal.restore()
	j.layers.Close()
}
