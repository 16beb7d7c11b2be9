package gitrepo

import (
	"bytes"
	"path/filepath"
	"strings"

	"nullray/sandbox"
	"nullray/sandbox/safefile"
)

// Gitlinks gives the repositories that a work tree's index names. Git status runs in each,
// wherever it lies. git is called only if the index may hold one.
func (r Repository) Gitlinks(git func(dir string, args []string) ([]byte, error)) (linked []Repository) {
	const (
		maxIndex    = 256 << 20
		gitlinkMode = "\x00\x00\xe0\x00" // 0160000, as an entry has it
		splitIndex  = "link"             // the extension that puts the entries in another file
	)
	if r.Top == "" || !sandbox.Exists(filepath.Join(r.GitDir, "index")) {
		return nil
	}
	index, err := safefile.Read(filepath.Join(r.GitDir, "index"), maxIndex)
	if err == nil && !bytes.Contains(index, []byte(gitlinkMode)) && !bytes.Contains(index, []byte(splitIndex+"\x00")) {
		return nil
	}
	out, _ := git(r.Top, []string{"ls-files", "--stage", "-z"})
	for entry := range strings.SplitSeq(string(out), "\x00") {
		about, name, _ := strings.Cut(entry, "\t")
		if !strings.HasPrefix(about, "160000 ") || !filepath.IsLocal(name) {
			continue
		}
		if repository, found := At(sandbox.RealPath(filepath.Join(r.Top, name))); found {
			linked = append(linked, repository)
		}
	}
	return linked
}
