package gitindex

import (
	"bytes"
	"io"
	"slices"
	"strings"
)

// IsGitlink holds for the mode of an entry that is a repository. Git heeds only the bits of the type.
func IsGitlink(mode uint32) bool { return mode&0o170000 == 0o160000 }

// ListsGitlink is IsGitlink for a line of "git ls-files --stage".
func ListsGitlink(line string) bool { return strings.HasPrefix(line, "160000 ") }

// Gitlinks gives the names of the entries that are repositories. Where git may find other entries
// than Read does, the answer is not certain, and git must be asked.
func Gitlinks(index *io.SectionReader, objectSize int) (names []string, isCertain bool) {
	extensions, err := Read(index, objectSize, func(e Entry) {
		if IsGitlink(e.Mode()) {
			names = append(names, string(e.Name))
		}
	})
	// These are caches, and notes on past conflicts.
	withoutEntries := []string{"TREE", "UNTR", "FSMN", "REUC"}
	hasOthers := slices.ContainsFunc(extensions, func(signature string) bool { return !slices.Contains(withoutEntries, signature) })
	if err != nil || hasOthers || mayEndWithOffsets(index) {
		return nil, false
	}
	return names, true
}

// mayEndWithOffsets looks for the extension that tells git where the others lie. Git finds
// that one from the file's end, so it can stand inside another.
func mayEndWithOffsets(index *io.SectionReader) bool {
	tail := make([]byte, min(index.Size(), 128))
	_, err := index.ReadAt(tail, index.Size()-int64(len(tail)))
	return err != nil || bytes.Contains(tail, []byte("EOIE"))
}
