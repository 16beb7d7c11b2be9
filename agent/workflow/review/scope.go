package review

import (
	"fmt"
	"hash/fnv"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"nullray/profiles/setting"
)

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
