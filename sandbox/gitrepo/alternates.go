package gitrepo

import (
	"path/filepath"
	"strings"

	"nullray/sandbox"
	"nullray/sandbox/safefile"
)

// Alternates gives the folders from which a clone made with --reference or --shared borrows objects.
func (r Repository) Alternates() (folders []string) {
	objects := filepath.Join(r.Common(), "objects")
	text, _ := safefile.ReadStart(filepath.Join(objects, "info", "alternates"), 64<<10)
	for line := range strings.Lines(string(text)) {
		line = strings.TrimSpace(line)
		if line != "" && line[0] != '#' {
			folders = append(folders, sandbox.RealPath(from(objects, line)))
		}
	}
	return folders
}
