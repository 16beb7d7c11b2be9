package jail

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"nullray/jail/cell"
	"nullray/jail/foreground"
	"nullray/jail/wire"
	"nullray/profiles"
	"nullray/sandbox"
	"nullray/sandbox/confine"
)

// Start is all that the agent is told. It holds no key.
type Start struct {
	Settings  *profiles.Settings
	Workspace string
	Sandbox   sandbox.Plan
	// Policy is the agent's own.
	Policy sandbox.Policy
	// Undo is set for "nullray undo".
	Undo *profiles.UndoRequest
	// FileKeys say what each of Files is for, such as the flag that named it.
	FileKeys []string
	Files    wire.Files `msgpack:"-"`
}

// AddFile hands the agent a file that the supervisor has opened for it.
func (s *Start) AddFile(key string, file *os.File) {
	s.FileKeys, s.Files = append(s.FileKeys, key), append(s.Files, file)
}

// FilesFor gives the files that were added under key.
func (s *Start) FilesFor(key string) (files wire.Files) {
	for i, k := range s.FileKeys {
		if k == key {
			files = append(files, s.Files[i])
		}
	}
	return files
}

const hello = wire.Method[wire.None, Start]("agent.hello")

// Agent is the agent process as the supervisor sees it.
type Agent struct {
	process
	supervisor *Supervisor
	wait       func() (syscall.WaitStatus, error)
}

// agentVariables are all that the agent sees of the environment.
var agentVariables = []string{"TERM", "COLORTERM", "NO_COLOR", "TMUX", "TERM_PROGRAM", "TZ", "LANG", "LC_ALL", "LC_CTYPE", "COLUMNS"}

// StartAgent starts the agent, which waits for Run. Called early, it starts while
// the supervisor gets on with the rest.
func (s *Supervisor) StartAgent() (*Agent, error) {
	// A step only passes from one goroutine to the next, and a second processor would be
	// woken each time. The REPL takes them all back, and so does the first walk of a tree.
	env := []string{"GOMAXPROCS=1"}
	for _, name := range agentVariables {
		if value, set := os.LookupEnv(name); set {
			env = append(env, name+"="+value)
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	started, err := startRole(AgentRole, env, [3]*os.File{os.Stdin, os.Stdout, os.Stderr}, &syscall.SysProcAttr{})
	if err != nil {
		return nil, err
	}
	s.agent = &Agent{started, s, sync.OnceValues(started.awaitExit)}
	return s.agent, nil
}

// Run answers the agent's requests from mux until it exits.
func (a *Agent) Run(start Start, mux wire.Mux) (syscall.WaitStatus, error) {
	greeted := make(chan Start, 1)
	greeted <- start
	close(greeted)
	hello.HandleFiles(mux, func(context.Context, wire.None, wire.Files) (Start, wire.Files, error) {
		start := <-greeted
		return start, start.Files, nil
	})
	conn, err := wire.Open(a.socket, mux)
	if err != nil {
		return 0, err
	}
	defer conn.Close()
	a.supervisor.toAgent.Store(conn)

	signals := make(chan os.Signal, 4)
	signal.Notify(signals, unix.SIGINT, unix.SIGTERM, unix.SIGHUP, unix.SIGQUIT)
	foreground.Watch()
	go func() {
		for received := range signals {
			_ = a.Signal(received)
			if received == unix.SIGTERM || received == unix.SIGHUP {
				_ = a.Signal(unix.SIGCONT) // it may have stopped itself just too late for the shell's
			}
		}
	}()
	return a.wait()
}

func (a *Agent) close() {
	_ = a.Kill()
	_, _ = a.wait()
}

// EnterAgent is the first thing that the agent role does. When it returns the
// process is locked down. If the supervisor goes, the process gets SIGHUP, and
// SIGKILL soon after. mux answers the supervisor's calls.
func EnterAgent(mux wire.Mux) (Start, *wire.Conn, error) {
	conn, err := wire.Open(os.NewFile(cell.ControlFD, "supervisor"), mux)
	if err != nil {
		return Start{}, nil, fmt.Errorf("the agent role is for nullray's own use: %w", err)
	}
	go func() {
		<-conn.Done()
		_ = unix.Kill(os.Getpid(), unix.SIGHUP)
		time.Sleep(500 * time.Millisecond)
		_ = unix.Kill(os.Getpid(), unix.SIGKILL)
	}()
	start, files, err := hello.CallFiles(context.Background(), conn, wire.None{}, nil)
	if err != nil {
		return Start{}, nil, err
	}
	start.Files = files
	if start.Sandbox.Method != sandbox.Unconfined {
		err = confine.Agent(start.Policy, start.Sandbox.Host)
	}
	return start, conn, err
}
