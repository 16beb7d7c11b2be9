package inside

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"nullray/jail/cell"
	"nullray/jail/wire"
	"nullray/sandbox/cgroup"
	"nullray/sandbox/confine"
	"nullray/sandbox/procs"
	"nullray/sandbox/procs/children"
	"nullray/sandbox/restrict"
	"nullray/sandbox/tracee"
)

// runner starts a cell's commands, and reaps them and their orphans.
type runner struct {
	jail  *confine.Cell
	clock clock
	wake  chan struct{}
	// toldVariables has the names that withheldVariables has explained.
	toldVariables sync.Map

	mu       sync.Mutex
	jobs     map[int]*job // by pid
	occupied bool         // the cell may hold a process
	changed  *sync.Cond   // signals occupied
	lastID   uint64
	reported cgroup.Counts // as they were when a command last ended
	closed   bool

	occupiedSince time.Time
}

// ownCommand is the id of those that the cell runs for itself.
const ownCommand = 0

func newRunner(setup restrict.Setup) *runner {
	r := &runner{jobs: map[int]*job{}, wake: make(chan struct{}, 1)}
	r.jail = confine.New(setup, r.output)
	r.changed = sync.NewCond(&r.mu)
	go r.reap()
	return r
}

func (r *runner) serve(mux wire.Mux) {
	cell.Run.HandleFiles(mux, func(ctx context.Context, request cell.RunRequest, files wire.Files) (cell.Result, wire.Files, error) {
		result, err := r.run(ctx, request, files)
		return result, nil, err
	})
	cell.SendSignal.Handle(mux, r.signal)
	cell.OpenTerminal.HandleFiles(mux, func(context.Context, wire.None, wire.Files) (wire.None, wire.Files, error) {
		master, slave, err := r.jail.OpenTerminal()
		if err == nil {
			// For a task, whose terminal is no copy of the user's. The agent may not set a size.
			err = unix.IoctlSetWinsize(int(slave.Fd()), unix.TIOCSWINSZ, &unix.Winsize{Row: 50, Col: 200})
		}
		return wire.None{}, wire.Files{master, slave}, err
	})
	cell.Explain.Handle(mux, func(_ context.Context, ending cell.Ending) ([]string, error) {
		return explainDenials(r.jail, ending), nil
	})
	cell.Changes.Handle(mux, func(context.Context, wire.None) ([]string, error) { return r.jail.Changes() })
	go r.watch()
	go r.glance()
}

func (r *runner) run(ctx context.Context, request cell.RunRequest, files wire.Files) (cell.Result, error) {
	var stdio [3]*os.File
	rest := files
	for n, given := range request.Given {
		if given && len(rest) > 0 {
			stdio[n], rest = rest[0], rest[1:]
		}
	}
	command := request.Command
	r.clock.awaitRelease(ctx)
	err := r.jail.Refresh()
	r.jail.AwaitCaches()
	if command.Unseen {
		release := r.jail.HoldNotes()
		defer release()
	}
	end := sync.OnceFunc(r.jail.Begin())
	defer end()
	before, began := r.jail.Meter.Count(), time.Now()
	if command.Background {
		r.jail.FollowEvents()
	}
	var j *job
	if err == nil {
		j, err = r.start(request.ID, confine.Process{Argv: command.Argv, Dir: command.Dir, Env: command.Env, Stdio: stdio, Terminal: command.Terminal, Background: command.Background})
	}
	files.Close()
	if failure, ok := errors.AsType[*confine.StartError](err); ok {
		return cell.Result{Status: failure.Status, Notes: []string{failure.Error()}}, nil
	}
	if err != nil {
		return cell.Result{}, err
	}
	result := r.await(ctx, j, command.Timeout)
	r.jail.Ended(j.pid)
	end()
	result.Cap = cmp.Or(cell.Cap(r.jail.Meter.Since(before)), result.Cap)
	if result.Cap != "" {
		result.Notes = append(result.Notes, cell.CapNote(result.Cap, r.jail.Policy.Limits, command.Timeout))
	}
	result.Notes = slices.Concat(result.Notes, r.missedCap(before), r.jail.Sweep(), r.withheldVariables(command), r.mindPrivateFolders(command, began))
	return result, nil
}

func (r *runner) start(id uint64, process confine.Process) (*job, error) {
	// The reaper waits for this lock, so it cannot miss a command that ends at once.
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.closed {
		return nil, wire.ErrClosed
	}
	if id != ownCommand {
		r.jail.Expect(process)
		r.jail.MindLinks()
	}
	isEmpty := !children.Exist()
	if isEmpty {
		r.occupiedSince = time.Now()
		r.jail.Meter.Settle()
	}
	pid, err := r.jail.Spawn(process)
	if err != nil {
		return nil, err
	}
	if id != ownCommand {
		r.jail.Started(pid, process.Background, isEmpty)
	}
	j := &job{id: id, pid: pid, exited: make(chan syscall.WaitStatus, 1)}
	r.jobs[pid], r.occupied, r.lastID = j, true, max(r.lastID, id)
	r.changed.Broadcast()
	select {
	case r.wake <- struct{}{}:
	default:
	}
	return j, nil
}

func (r *runner) await(ctx context.Context, j *job, timeout time.Duration) (result cell.Result) {
	expired, release := r.clock.after(timeout)
	defer release()
	var status syscall.WaitStatus
	select {
	case status = <-j.exited:
	case <-expired:
		result.Cap = cell.TimeCap
		status = j.stop(unix.SIGTERM)
	case <-ctx.Done():
		status = j.stop(unix.SIGINT)
	}
	result.Status = status.ExitStatus()
	if status.Signaled() {
		result.Signal, result.Status = status.Signal(), 128+int(status.Signal())
	}
	return result
}

func (r *runner) signal(_ context.Context, request cell.SignalRequest) (wire.None, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, j := range r.jobs {
		if j.id == request.ID {
			return wire.None{}, unix.Kill(-j.pid, request.Signal)
		}
	}
	return wire.None{}, unix.ESRCH
}

func (r *runner) reap() {
	for range r.wake {
		for r.reapOne() {
		}
	}
}

func (r *runner) reapOne() (more bool) {
	var status syscall.WaitStatus
	pid, err := syscall.Wait4(-1, &status, unix.WALL, nil)
	isMediators := err == nil && tracee.Report(pid, status)
	if isMediators {
		return true
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if errors.Is(err, syscall.ECHILD) {
		r.occupied = len(r.wake) > 0
		return false
	}
	// A command that asks to be traced by its parent would otherwise stop for ever.
	if err == nil && status.Stopped() {
		_ = unix.Kill(pid, unix.SIGKILL)
	} else if j := r.jobs[pid]; j != nil {
		delete(r.jobs, pid)
		j.exited <- status
	}
	return true
}

// shutdown leaves nothing of the cell, and says what its last sweep undid.
func (r *runner) shutdown() []string {
	r.mu.Lock()
	r.closed = true
	used := r.lastID > 0
	for r.occupied {
		r.mu.Unlock()
		procs.Kill(os.Getpid(), procs.Any)
		time.Sleep(200 * time.Microsecond)
		r.mu.Lock()
	}
	r.mu.Unlock()
	if !used {
		return nil
	}
	return r.jail.Sweep()
}

// output runs one of the cell's own helper commands.
func (r *runner) output(process confine.Process) ([]byte, error) {
	var out bytes.Buffer
	drain, err := cell.NewDrain(&out, wire.MaxBody, func() {})
	if err != nil {
		return nil, err
	}
	process.Stdio = [3]*os.File{nil, drain.End}
	j, err := r.start(ownCommand, process)
	if err == nil {
		if result := r.await(context.Background(), j, 30*time.Second); result.Status != 0 {
			err = fmt.Errorf("%s ended with status %d", process.Argv[0], result.Status)
		}
	}
	drain.Finish()
	return out.Bytes(), err
}
