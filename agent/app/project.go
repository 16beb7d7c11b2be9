package app

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"nullray/sandbox"
)

// Project is the top of the repository that the workspace is a part of, or else the workspace.
func (h Host) Project() string { return cmp.Or(h.RepositoryTop, h.Workspace) }

// ProjectFolders lead from the project's top down to the workspace.
func (h Host) ProjectFolders() []string { return FoldersDownTo(h.Project(), h.Workspace) }

// FoldersDownTo lists top and each folder from there down to last. It is empty if last lies elsewhere.
func FoldersDownTo(top, last string) (folders []string) {
	for folder := last; sandbox.Within(folder, top); folder = filepath.Dir(folder) {
		folders = append(folders, folder)
		if folder == top {
			break
		}
	}
	slices.Reverse(folders)
	return folders
}

// ShortPath gives an absolute path from the workspace if it is in the project, and else from the home folder.
func (a *App) ShortPath(path string) string {
	if relative, err := filepath.Rel(a.Workspace, path); err == nil && sandbox.Within(path, a.Project()) {
		return relative
	}
	if rest, found := strings.CutPrefix(path, a.Settings().Dirs.Home+"/"); found && a.Settings().Dirs.Home != "" {
		return "~/" + rest
	}
	return path
}
