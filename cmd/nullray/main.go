// Command nullray is a coding agent that runs its loop and every tool in a Linux jail.
package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"nullray/agent/conversation"
	"nullray/jail"
	"nullray/jail/cell"
	"nullray/jail/selftest"
	"nullray/sandbox/safetext"
)

// The exit statuses that nullray gives of its own accord.
const (
	exitRefused     = 1
	exitError       = 2
	exitExecFailure = 125
)

func main() { os.Exit(report(runRole())) }

func runRole() (int, error) {
	switch filepath.Base(os.Args[0]) {
	case selftest.Role:
		return 0, selftest.Probe(os.Args[1:])
	case jail.CellRole:
		return 0, cell.Serve(conversation.ServeInCell)
	case jail.AgentRole:
		return runAgent()
	}
	return runSupervisor(os.Args[1:], os.Environ())
}

func runAgent() (int, error) {
	var agent conversation.Agent
	start, supervisor, err := jail.EnterAgent(agent.Calls())
	if err != nil {
		return exitError, err
	}
	watchCrashes(start)
	return agent.Run(start, supervisor)
}

// report prints the error, if any. An error with no status of its own is exit 2.
func report(status int, err error) int {
	if err == nil {
		return status
	}
	notice(err.Error())
	if _, refused := errors.AsType[*jail.Refusal](err); refused && status != exitExecFailure {
		return exitRefused
	}
	if status == 0 {
		return exitError
	}
	return status
}

// notice writes a line of nullray's own to stderr.
func notice(line string) { fmt.Fprintln(os.Stderr, "nullray: "+safetext.Escape(line)) }
