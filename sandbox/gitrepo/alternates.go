package gitrepo

import (
	"path/filepath"
	"strings"

	"nullray/sandbox/safefile"
)

// Alternates gives the folders from which a clone made with --reference or --shared borrows objects.
func (r Repository) Alternates() (folders []string) {
	objects := filepath.Join(r.Common(), "objects")
	text, _ := safefile.ReadStart(filepath.Join(objects, "info", "alternates"), 64<<10)
	for line := range strings.Lines(string(text)) {
		if line = strings.TrimSpace(line); line != "" && line[0] != '#' {
			folders = append(folders, realPath(from(objects, line)))
		}
	}
	return folders
}
