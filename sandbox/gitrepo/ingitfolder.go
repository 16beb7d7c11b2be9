package gitrepo

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// programsInGitFolder is for a command line that asks git where its folder is. However it
// builds the path from there, it has the name of the program, or of the folder that holds it.
func programsInGitFolder(configs []Config, gitDir string) (paths []string) {
	for _, config := range configs {
		for _, e := range config.Entries {
			line := commandIn(e)
			if !strings.Contains(line, "git-dir") && !strings.Contains(line, "git-common-dir") && !strings.Contains(line, "GIT_DIR") {
				continue
			}
			for _, name := range strings.FieldsFunc(line, func(r rune) bool { return strings.ContainsRune(" /\"'`$(){};|&<>", r) }) {
				if name != "hooks" && name != "." && name != ".." {
					paths = append(paths, programsAt(filepath.Join(gitDir, name))...)
				}
			}
		}
	}
	return paths
}

// programsAt gives a path if it is a program, or the programs in it.
func programsAt(path string) (paths []string) {
	entries, _ := os.ReadDir(path)
	paths = []string{path}
	for _, entry := range entries {
		paths = append(paths, filepath.Join(path, entry.Name()))
	}
	return slices.DeleteFunc(paths, func(path string) bool {
		info, err := os.Stat(path)
		return err != nil || !info.Mode().IsRegular() || info.Mode()&0o100 == 0 && !isScriptName(path)
	})
}
