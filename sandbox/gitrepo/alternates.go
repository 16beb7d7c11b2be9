package gitrepo

import (
	"path/filepath"
	"slices"
	"strings"

	"nullray/sandbox"
	"nullray/sandbox/gitconfig"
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

// IsPartialClone holds for a clone made with --filter, which fetches objects as it needs them.
func (r Reader) IsPartialClone(repository Repository) bool {
	return slices.ContainsFunc(r.Configs(repository)[0].Entries, func(e gitconfig.Entry) bool {
		return e.Key() == "remote.promisor" || e.Key() == "extensions.partialclone"
	})
}
