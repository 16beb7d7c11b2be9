package forge

import (
	"fmt"
	"slices"
	"strings"
)

// checkBranch refuses what git would, and so all that could change the meaning of a refspec.
func checkBranch(name string) error {
	isBad := func(part string) bool {
		return part == "" || part[0] == '.' || strings.HasSuffix(part, ".lock") || strings.HasSuffix(part, ".")
	}
	if slices.ContainsFunc(strings.Split(name, "/"), isBad) || name[0] == '-' || name == "HEAD" || strings.HasPrefix(name, "refs/") ||
		strings.Contains(name, "..") || strings.Contains(name, "@{") ||
		strings.ContainsFunc(name, func(r rune) bool { return r <= ' ' || strings.ContainsRune("\x7f~^:?*[\\", r) }) {
		return fmt.Errorf("%q is not a branch's name", name)
	}
	return nil
}

func isHex(text string) bool { return text != "" && strings.Trim(text, "0123456789abcdef") == "" }

// checkCommits also refuses the zero commit, which in a push deletes the branch.
func checkCommits(commits ...string) error {
	for _, commit := range commits {
		if !isHex(commit) || len(commit) != 40 && len(commit) != 64 || strings.Trim(commit, "0") == "" {
			return fmt.Errorf("%q is not a commit's full name", commit)
		}
	}
	return nil
}
