package profiles

import (
	"bytes"
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"nullray/profiles/setting"
	"nullray/sandbox"
	"nullray/sandbox/safefile"
)

// AskpassHelper is the program that gives the user's password, or "".
func AskpassHelper(s *setting.Settings) string {
	helper := cmp.Or(setting.Askpass.In(s), s.Var("SUDO_ASKPASS"))
	if paths := s.Expand(helper); len(paths) == 1 {
		return paths[0]
	}
	return helper
}

// KeyCommandFiles are the files that the key command names by their paths, and their interpreters.
func KeyCommandFiles(s *setting.Settings) (paths []string) {
	words := strings.FieldsFunc(s.Var(setting.KeyCommand.Name), func(r rune) bool { return strings.ContainsRune(" \t\n'\";|&<>()=`", r) })
	for _, path := range s.Expand(words...) {
		if sandbox.IsFile(path) {
			paths = append(append(paths, path), Interpreters(path)...)
		}
	}
	return paths
}

// keyFiles are those of the key command's files that may hold its key: no program, and nothing that the system shows to all.
func (b *builder) keyFiles() []string {
	return slices.DeleteFunc(KeyCommandFiles(b.settings), func(path string) bool {
		info, err := os.Stat(path)
		return err != nil || info.Mode()&0o111 != 0 || info.Mode()&0o004 != 0 && !b.isSearched(sandbox.RealPath(path))
	})
}

// helperControls are guarded in every cell, since a later run, or the user's own sudo, starts them.
func helperControls(s *setting.Settings) []string {
	paths := KeyCommandFiles(s)
	for _, path := range s.Expand(setting.Askpass.In(s), s.Var("SUDO_ASKPASS")) {
		paths = append(append(paths, path), Interpreters(path)...)
	}
	return paths
}

// Interpreters gives the absolute paths on a script's #! line, and on the lines of those in turn.
func Interpreters(program string) (paths []string) {
	const lineLimit, depthLimit = 256, 5 // the kernel's
	for range depthLimit {
		start, _ := safefile.ReadStart(program, lineLimit)
		line, _, _ := bytes.Cut(start, []byte("\n"))
		rest, isScript := strings.CutPrefix(string(line), "#!")
		words := strings.Fields(rest)
		if !isScript || len(words) == 0 {
			break
		}
		program = words[0]
		paths = append(paths, slices.DeleteFunc(words, func(word string) bool { return !filepath.IsAbs(word) })...)
	}
	return paths
}
