package skills

import (
	"fmt"
	"path/filepath"
	"slices"

	"nullray/agent/app"
	"nullray/agent/internal/phrase"
	"nullray/profiles"
)

// Places are where skills and commands are sought.
type Places struct {
	profiles.Folders
	Project, Workspace string
}

func placesOf(a *app.App) Places { return Places{a.Setup.Folders, a.Project(), a.Workspace} }

// folders lists the user's, then those of these names from the workspace up to the project's top.
func (p Places) folders(users []string, names ...string) (folders []folder) {
	for _, path := range users {
		folders = append(folders, folder{path: path})
	}
	for _, above := range slices.Backward(app.FoldersDownTo(p.Project, p.Workspace)) {
		for _, name := range names {
			folders = append(folders, folder{filepath.Join(above, name), p.Project, p.Workspace})
		}
	}
	return folders
}

// countByFolder takes the folder of each thing.
func countByFolder(a *app.App, thing string, folders []string) (lines []string) {
	slices.Sort(folders)
	for len(folders) > 0 {
		count := 1
		for count < len(folders) && folders[count] == folders[0] {
			count++
		}
		lines = append(lines, fmt.Sprintf("%ss\t%s\t%s", thing, a.ShortPath(folders[0]), phrase.Count(count, thing)))
		folders = folders[count:]
	}
	return lines
}
