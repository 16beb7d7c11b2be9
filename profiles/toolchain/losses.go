package toolchain

import (
	"slices"
	"strings"

	"nullray/sandbox/harmless"
	"nullray/sandbox/listing"
)

// losses are what the copy of a file lacks, and a tool would do without in silence. A missing login shows by itself.
type losses struct {
	file settingsFile
	keys []string
}

func (l *losses) note(key, value, kept string, arrives bool) {
	normalKey := normal(key)
	isLogin := namesCredential(lastLevel(normalKey)) && !matchesAny(l.file.variables, normalKey)
	switch {
	case !harmless.IsWords([]byte(key)): // in a broken file a secret may stand as a key
	case arrives && strings.Contains(kept, harmless.Hidden):
		l.keys = append(l.keys, "a part of "+key)
	case !arrives && value != "" && !isLogin && !matchesAny(l.file.drop, normalKey) && l.file.moves[normalKey] == "":
		for _, option := range []string{".value", ".force", ".relative"} { // of a variable of Cargo's
			key = strings.TrimSuffix(key, option)
		}
		l.keys = append(l.keys, key)
	}
}

// describe gives "" if nothing is lost.
func (l *losses) describe(path, copied string) string {
	const most = 6
	slices.Sort(l.keys)
	switch {
	case copied == scriptLeftOut:
		return "the script " + path
	case len(l.keys) == 0:
		return ""
	}
	return listing.Some(slices.Compact(l.keys), most) + " of " + path
}

// toolsFor gives the programs that read a file, and in a project of theirs those that run them unseen.
func (f *finder) toolsFor(file settingsFile) []string {
	if f.Project != "" && has(f.Project, file.tool.manifests...) {
		return slices.Concat(file.tool.programs, []string{"make", "just", "task"})
	}
	return file.tool.programs
}
