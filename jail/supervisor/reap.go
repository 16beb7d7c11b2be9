package supervisor

import (
	"context"
	"errors"
	"net"
	"os"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"nullray/jail/cell"
	"nullray/jail/wire"
	"nullray/sandbox"
	"nullray/sandbox/cgroup"
	"nullray/sandbox/inspect"
	"nullray/sandbox/procs"
)

// liveCell is a cell as the supervisor sees it.
type liveCell struct {
	Spec   cell.Spec
	Policy sandbox.Policy

	id      int
	process process
	control *wire.Conn
	group   *cgroup.Group
	scratch *scratch
	proxy   net.Listener // on its loopback, where commands expect the proxy; nil if they have no sockets, or are not confined
	needs   sandbox.Needs
	offered []sandbox.Offer
	used    atomic.Bool // it has been sent its setup, and so may have started something
	ready   atomic.Bool
	done    chan struct{} // closed when the cell and all its processes have gone

	saidUnsigned bool
}

func asListener(files wire.Files, err error) (net.Listener, error) {
	defer files.Close()
	if len(files) == 0 {
		return nil, err
	}
	return net.FileListener(files[0])
}

// Dial connects to a port on the cell's loopback.
func (c *liveCell) Dial(ctx context.Context, port uint16) (net.Conn, error) {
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
func (c *liveCell) Close() {
	if c.ready.Load() {
		grace, cancel := context.WithTimeout(context.Background(), shutdownGrace)
		defer cancel()
		_, _ = cell.End.Call(grace, c.control, wire.None{})
		select {
		case <-c.done:
		case <-grace.Done():
		}
	}
	_ = c.process.Kill()
	<-c.done
}

// reap waits for a cell's server, and clears what it could not.
func (j *jails) reap(c *liveCell) {
	j.killIfStopped(c)
	state, err := c.process.Wait()
	j.mu.Lock()
	j.cells = slices.DeleteFunc(j.cells, func(other *liveCell) bool { return other == c })
	if j.spare == c {
		j.spare = nil
	}
	if c.used.Load() && (err != nil || !state.Success()) {
		j.killOrphans()
		if hit := cell.Cap(c.group.Breach()); hit != "" {
			j.ended[c.id] = cell.Result{Status: 128 + int(unix.SIGKILL), Signal: unix.SIGKILL, Cap: hit, Notes: []string{cell.CapNote(hit, j.limits, 0)}}
		}
	}
	j.mu.Unlock()
	if c.control != nil {
		c.control.Close()
	}
	c.group.Remove()
	c.scratch.remove()
	j.trace("cell %d ended: %v", c.id, state)
	close(c.done)
}

// killIfStopped returns when the server has exited. Without a pid namespace a
// command could stop it, and with it the watchdog.
func (j *jails) killIfStopped(c *liveCell) {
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
func (j *jails) killOrphans() {
	self := os.Getpid()
	filters := procs.Field(self, "status", "Seccomp_filters")
	for found := true; found; {
		found = false
		for _, pid := range procs.Children(self) {
			known := j.agent != nil && j.agent.Pid == pid || slices.ContainsFunc(j.cells, func(c *liveCell) bool { return c.process.Pid == pid })
			if known || j.proxies[pid] != nil || inspect.IsInspector(pid) || procs.Field(pid, "status", "Seccomp_filters") == filters {
				continue
			}
			_ = unix.Kill(pid, unix.SIGSTOP)
			procs.Kill(pid, procs.Any)
			err := unix.Kill(pid, unix.SIGKILL)
			if err == nil {
				_, _ = unix.Wait4(pid, nil, unix.WALL, nil)
				found = true
			}
		}
	}
}
