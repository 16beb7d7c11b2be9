package conversation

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

// ServeInCell adds the halves of the tools that run in a cell.
func ServeInCell(mux wire.Mux, files *cell.Files) {
	tools.Serve(mux, files)
	source.Serve(mux, files)
	rag.Serve(mux, files)
	repomap.Serve(mux, files)
	web.Serve(mux)
	worktree.Serve(mux, files)
}
