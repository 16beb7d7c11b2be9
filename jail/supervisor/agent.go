package supervisor

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"

	"nullray/jail/foreground"
	"nullray/jail/protocol"
	"nullray/jail/wire"
)

// agentVariables are all that the agent sees of the environment.
var agentVariables = []string{"TERM", "COLORTERM", "NO_COLOR", "TMUX", "TERM_PROGRAM", "TZ", "LANG", "LC_ALL", "LC_CTYPE", "COLUMNS"}

// agentProcess is the agent as the supervisor sees it.
type agentProcess struct {
	process
	wait func() (syscall.WaitStatus, error)
}

// startAgent starts the agent, which waits for serveAgent.
func (j *jails) startAgent() error {
	// A step only passes from one goroutine to the next, and a second processor would be
	// woken each time. The REPL takes them all back, and so does the first walk of a tree.
	env := []string{"GOMAXPROCS=1"}
	for _, name := range agentVariables {
		if value, set := os.LookupEnv(name); set {
			env = append(env, name+"="+value)
		}
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	started, err := startRole(protocol.AgentRole, env, [3]*os.File{os.Stdin, os.Stdout, os.Stderr}, &syscall.SysProcAttr{})
	if err == nil {
		j.agent = &agentProcess{started, sync.OnceValues(started.awaitExit)}
	}
	return err
}

// serveAgent answers the agent's requests until it exits, and gives its status as a shell would.
func (r *run) serveAgent() (int, error) {
	agent := r.jails.agent
	trace, err := r.watchCrashes()
	if err != nil {
		return 0, err
	}
	r.start.Settings, r.start.Workspace = r.settings().Public(), r.workspace
	// This must come before the agent is greeted, since its first use of the terminal may stop the whole job.
	signals := make(chan os.Signal, 4)
	signal.Notify(signals, unix.SIGINT, unix.SIGTERM, unix.SIGHUP, unix.SIGQUIT)
	foreground.Watch()
	conn, err := wire.Open(agent.socket, r.allowedRequests())
	if err != nil {
		return 0, err
	}
	defer conn.Close()
	r.toAgent.Store(conn)

	go agent.passOn(signals)
	status, err := agent.wait()
	r.rescueTerminal()
	r.recordAgentCrash(status, trace)
	if status.Signaled() {
		return 128 + int(status.Signal()), err
	}
	return status.ExitStatus(), err
}

func (a *agentProcess) passOn(signals <-chan os.Signal) {
	for received := range signals {
		_ = a.Signal(received)
		if received == unix.SIGTERM || received == unix.SIGHUP {
			_ = a.Signal(unix.SIGCONT) // it may have stopped itself just too late for the shell's
		}
	}
}

func (r *run) greetAgent(_ context.Context, _ wire.None, given wire.Files) (protocol.Start, wire.Files, error) {
	given.Close()
	again := r.greeted.Swap(true)
	if again {
		return protocol.Start{}, nil, errors.New("the agent has started already")
	}
	return r.start, r.start.Files, nil
}
