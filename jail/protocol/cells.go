package protocol

import (
	"nullray/jail/cell"
	"nullray/jail/wire"
)

const (
	// StartCell asks for a cell. The reply carries its socket.
	StartCell = wire.Method[cell.Spec, cell.Handle]("cell.start")
	// PostMortem asks which cap, if any, killed a cell's server.
	PostMortem = wire.Method[cell.Handle, cell.Result]("cell.postmortem")
)
