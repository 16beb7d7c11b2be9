package protocol

import (
	"context"

	"nullray/jail/cell"
	"nullray/jail/wire"
)

const (
	// StartCell asks for a cell. The reply carries its socket.
	StartCell = wire.Method[cell.Spec, cell.Handle]("cell.start")
	// PostMortem asks which cap, if any, killed a cell's server.
	PostMortem = wire.Method[cell.Handle, cell.Result]("cell.postmortem")
)

// NewCell gives the agent a cell, which starts at its first use.
func NewCell(supervisor *wire.Conn, spec cell.Spec) *cell.Client {
	return cell.NewClient(cell.Source{
		Start: func(ctx context.Context) (cell.Handle, wire.Files, error) {
			return StartCell.CallFiles(ctx, supervisor, spec, nil)
		},
		PostMortem: func(ctx context.Context, handle cell.Handle) (cell.Result, error) {
			return PostMortem.Call(ctx, supervisor, handle)
		},
	})
}
