package supervisor

import (
	"errors"
	"fmt"
	"os"
	"syscall"

	"nullray/jail/wire"
	"nullray/sandbox/procs"
)

// process is a jailed role, with the supervisor's end of its socket.
type process struct {
	*os.Process
	socket *os.File
}

// startRole runs this very binary again, even if its file has been replaced since.
func startRole(role string, env []string, stdio [3]*os.File, attributes *syscall.SysProcAttr) (process, error) {
	near, far, err := wire.Pair()
	if err != nil {
		return process{}, err
	}
	defer far.Close()
	// A role ends when its socket does. It must be running to notice, even if it was paused.
	attributes.Pdeathsig = syscall.SIGCONT
	restore := procs.RelaxTimers()
	defer restore()
	// The empty places have the child's table of descriptors grow now. Once it has threads, that takes some 10 ms.
	files := make([]*os.File, 128)
	copy(files, append(stdio[:], far))
	started, err := os.StartProcess("/proc/self/exe", []string{role}, &os.ProcAttr{Dir: "/", Env: append([]string{}, env...), Files: files, Sys: attributes})
	if err != nil {
		_ = near.Close()
		return process{}, fmt.Errorf("start %s: %w", role, errors.Unwrap(err))
	}
	return process{started, near}, nil
}

// awaitExit is Wait for a process that a prompt may hold: its tracer is told of each stop too.
func (p process) awaitExit() (status syscall.WaitStatus, err error) {
	for {
		_, err = syscall.Wait4(p.Pid, &status, 0, nil)
		if !errors.Is(err, syscall.EINTR) && (err != nil || status.Exited() || status.Signaled()) {
			return status, err
		}
	}
}
