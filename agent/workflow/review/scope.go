package review

import (
	"fmt"
	"hash/fnv"
	"io/fs"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"nullray/profiles/setting"
)

// choose keeps what --paths and --shard ask for. names gives an item's path, then any that it had before.
func choose[T any](j *job, items []T, names func(T) []string) ([]T, error) {
	var included, excluded []string
	for _, pattern := range setting.Paths.In(j.settings) {
		if rest, excludes := strings.CutPrefix(pattern, "!"); excludes {
			excluded = append(excluded, rest)
		} else {
			included = append(included, pattern)
		}
	}
	covers := func(pattern string, item T) bool {
		return slices.ContainsFunc(names(item), func(file string) bool { return file != "" && pathMatches(pattern, file) })
	}
	for _, pattern := range included {
		// A misspelt path would otherwise pass every gate.
		if !slices.ContainsFunc(items, func(item T) bool { return covers(pattern, item) }) && !j.exists(pattern) {
			return nil, fmt.Errorf("--paths %s: there is no such file or folder in the workspace", pattern)
		}
	}
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool {
		path := names(item)[0] // a file that is moved out of what is excluded counts
		wanted := len(included) == 0 || slices.ContainsFunc(included, func(pattern string) bool { return covers(pattern, item) })
		return !wanted || slices.ContainsFunc(excluded, func(pattern string) bool { return pathMatches(pattern, path) }) || !shareHolds(setting.Shard.In(j.settings), path)
	}), nil
}

// exists reports whether one of --paths names anything in the workspace.
func (j *job) exists(pattern string) (found bool) {
	if _, err := j.Root.Lstat(pattern); err == nil || !strings.ContainsAny(pattern, "*?[") {
		return err == nil
	}
	_ = fs.WalkDir(j.Root.FS(), ".", func(path string, _ fs.DirEntry, _ error) error {
		found = pathMatches(pattern, path)
		if found {
			return fs.SkipAll
		}
		return nil
	})
	return found
}

// pathMatches reports whether one of --paths names the file or a folder above it.
func pathMatches(pattern, file string) bool {
	if pattern == "." || file == pattern || strings.HasPrefix(file, pattern+"/") {
		return true
	}
	if !strings.ContainsAny(pattern, "*?[") {
		return false
	}
	if !strings.Contains(pattern, "/") {
		pattern = "**/" + pattern
	}
	return doublestar.MatchUnvalidated(pattern, file) || doublestar.MatchUnvalidated(pattern+"/**", file)
}

// shareHolds goes by the path alone, so that machines agree without seeing each other's files.
func shareHolds(s setting.Share, file string) bool {
	if s.Count == 0 {
		return true
	}
	hash := fnv.New64a()
	_, _ = hash.Write([]byte(file))
	// The low bits of FNV follow the low bits of the input.
	return int((hash.Sum64()>>16)%uint64(s.Count)) == s.Index-1
}

// withFlags is a copy of the settings with a slash command's flags, which must be among allowed.
func withFlags(settings *setting.Settings, args []string, allowed ...*setting.Entry) (*setting.Settings, error) {
	given, err := setting.Load(args, nil)
	if err != nil {
		return nil, err
	}
	changed, _ := settings.With(setting.Review.Entry, "")
	changed.Args = given.Args
	for _, e := range setting.Table() {
		switch {
		case !given.Has(e):
		case !slices.Contains(allowed, e):
			return nil, fmt.Errorf("--%s is not a flag of this command", e.Flag)
		default:
			changed.Values[e.Key()] = given.Values[e.Key()]
		}
	}
	return changed, nil
}
