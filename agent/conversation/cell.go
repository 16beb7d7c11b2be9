package conversation

import (
	"nullray/agent/context/instructions"
	"nullray/agent/internal/exposed"
	"nullray/agent/tools/access"
	"nullray/agent/tools/files"
	"nullray/agent/tools/rag"
	"nullray/agent/tools/repomap"
	"nullray/agent/tools/web"
	"nullray/agent/workflow/review/conduct"
	"nullray/agent/workflow/review/proof"
	"nullray/agent/workflow/review/source"
	"nullray/agent/workflow/review/unasked"
	"nullray/agent/workflow/subagents/worktree"
	"nullray/jail/cell/inside"
	"nullray/jail/forge"
	"nullray/jail/wire"
)

// ServeInCell adds the halves of the tools that run in a cell.
func ServeInCell(mux wire.Mux, opener *inside.Files) {
	files.Serve(mux, opener)
	instructions.Serve(mux, opener)
	source.Serve(mux, opener)
	unasked.Serve(mux, opener)
	conduct.Serve(mux, opener)
	proof.Serve(mux, opener)
	rag.Serve(mux, opener)
	repomap.Serve(mux, opener)
	forge.Serve(mux, opener.Commands)
	web.Serve(mux)
	access.Serve(mux, opener)
	exposed.Serve(mux, opener)
	worktree.Serve(mux, opener)
}
