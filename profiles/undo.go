package profiles

// UndoRequest is what "nullray undo" was asked for.
type UndoRequest struct {
	Yes  bool // ask nothing
	All  bool // also in files that the user has changed since
	Git  bool // also in repositories' branches, stash and index
	Redo bool // reverse the last undo instead
}
