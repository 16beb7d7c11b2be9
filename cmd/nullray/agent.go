package main

import (
	"nullray/jail"
	"nullray/jail/cell"
	"nullray/jail/wire"
	"nullray/profiles"
)

func runAgent(jail.Start, *wire.Conn) (int, error) { return 0, nil }

// firstCell is the cell that the settings' mode and gate begin with.
func firstCell(*profiles.Settings) cell.Spec { return cell.Spec{Kind: cell.Edit} }

// agentWrites reports whether the agent itself may ever write to the workspace.
func agentWrites(*profiles.Settings) bool { return true }
