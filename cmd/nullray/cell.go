package main

import (
	"nullray/jail/cell"
	"nullray/jail/wire"
)

// runCell is the cell role, with the handlers that the agent's tools call.
func runCell() error {
	return cell.Serve(func(wire.Mux, *cell.Files) {})
}
