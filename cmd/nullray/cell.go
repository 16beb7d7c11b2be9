package main

import (
	"nullray/agent/crew/worktree"
	"nullray/agent/rag"
	"nullray/agent/repomap"
	"nullray/agent/review/source"
	"nullray/agent/tools"
	"nullray/agent/web"
	"nullray/jail/cell"
	"nullray/jail/wire"
)

// runCell is the cell role, with the handlers that the agent's tools call.
func runCell() error {
	return cell.Serve(func(mux wire.Mux, files *cell.Files) {
		tools.Serve(mux, files)
		source.Serve(mux, files)
		rag.Serve(mux, files)
		repomap.Serve(mux, files)
		web.Serve(mux)
		worktree.Serve(mux, files)
	})
}
