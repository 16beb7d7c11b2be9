package inspector

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"nullray/profiles"
	"nullray/profiles/userfile"
	"nullray/sandbox/safefile"
)

func findKeyHolders(search profiles.KeySearch) (files []string) {
	for _, path := range search.Paths {
		inside, _ := fs.Glob(os.DirFS(path), "*")
		for _, name := range append(inside, ".") {
			file := filepath.Join(path, name)
			text, _ := safefile.ReadStart(file, userfile.MaxSize)
			if slices.ContainsFunc(search.Keys, func(key string) bool { return bytes.Contains(text, []byte(key)) }) {
				files = append(files, file)
			}
		}
	}
	return files
}
