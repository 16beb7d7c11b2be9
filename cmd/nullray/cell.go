package main

import (
	"nullray/agent/tools"
	"nullray/jail/cell"
)

// runCell is the cell role, with the handlers that the agent's tools call.
func runCell() error {
	return cell.Serve(tools.Serve)
}
