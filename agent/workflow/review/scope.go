package review

import (
	"context"
	"fmt"
	"hash/fnv"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"nullray/agent/app"
	"nullray/agent/workflow/review/changes"
	"nullray/agent/workflow/review/verdict"
	"nullray/profiles/setting"
)

// scope is the files that --paths and --shard ask for.
type scope struct {
	included, excluded []string
	// literal are those that name a file or folder as they stand, such as app/[id], and so are no glob.
	literal []string
	share   setting.Share
}

func scopeOf(settings *setting.Settings, root *os.Root) scope {
	s := scope{share: setting.Shard.In(settings)}
	for _, pattern := range setting.Paths.In(settings) {
		if rest, excludes := strings.CutPrefix(pattern, "!"); excludes {
			s.excluded = append(s.excluded, rest)
		} else {
			s.included = append(s.included, pattern)
		}
		if _, err := root.Lstat(strings.TrimPrefix(pattern, "!")); err == nil {
			s.literal = append(s.literal, strings.TrimPrefix(pattern, "!"))
		}
	}
	return s
}

// wants goes by --paths alone. from is the path before a rename, or "". A file that is moved out of what is excluded counts.
func (s scope) wants(path, from string) bool {
	names := func(patterns []string, file string) bool {
		return file != "" && slices.ContainsFunc(patterns, func(pattern string) bool { return s.matches(pattern, file) })
	}
	return (len(s.included) == 0 || names(s.included, path) || names(s.included, from)) && !names(s.excluded, path)
}

// excludedBy gives the flag that leaves a file out, or "".
func (s scope) excludedBy(path, from string) string {
	switch {
	case !s.wants(path, from):
		return "--paths"
	case !shareHolds(s.share, path):
		return "--shard"
	}
	return ""
}

// checkPaths refuses a misspelt path, which would otherwise pass every gate. known are files that need not be on disk.
func (j *job) checkPaths(known []string) error {
	for _, pattern := range j.scope.included {
		isNamed := func(file string) bool { return file != "" && j.scope.matches(pattern, file) }
		if !slices.ContainsFunc(known, isNamed) && !j.exists(pattern) && !slices.ContainsFunc(j.version.Stored(), isNamed) {
			return fmt.Errorf("--paths %s: there is no such file or folder in the workspace", pattern)
		}
	}
	return nil
}

// checkPlaces marks the findings that lie in no file, or out of scope. It removes none. change is nil in a hunt.
func (j *job) checkPlaces(ctx context.Context, items []app.Finding, change *changes.Change) {
	// What was found before an interrupt or the timeout is still reported.
	ctx = context.WithoutCancel(ctx)
	for i := range items {
		item := &items[i]
		flag := j.scope.excludedBy(item.Path, "")
		file, changed := change.Find(item.Path)
		switch {
		case changed:
			flag = j.scope.excludedBy(file.Path, file.From)
		case change == nil: // a hunt has ruled out the leads that lie in no file
		case !j.isPlace(ctx, item.Path, change):
			// It still counts: the flaw may be real, and only its path misspelt.
			item.Why, flag = verdict.Nowhere, ""
			j.parent.Notice("%s: %s", j.show(item.Path), verdict.Nowhere)
		case flag == "--shard":
			flag = "" // no other shard takes an unchanged file
		}
		if flag != "" {
			item.Dismissed = "it lies outside " + flag
			j.parent.Notice("%s:%d: a finding outside %s, which does not fail the run", j.show(item.Path), item.Line, flag)
		}
	}
}

// isPlace reports whether a file that the change does not touch exists. The commits under review may have one that the disk lacks.
func (j *job) isPlace(ctx context.Context, path string, change *changes.Change) bool {
	if path == "." || !filepath.IsLocal(path) {
		return false
	}
	_, err := j.Root.Lstat(path)
	return err == nil && !j.version.Lacks(path) || j.version.Stores(path) || change.Old(ctx, path) != ""
}

// exists reports whether one of --paths names anything in the workspace.
func (j *job) exists(pattern string) (found bool) {
	if _, err := j.Root.Lstat(pattern); err == nil || !strings.ContainsAny(pattern, "*?[") {
		return err == nil
	}
	_ = fs.WalkDir(j.Root.FS(), ".", func(path string, _ fs.DirEntry, _ error) error {
		found = j.scope.matches(pattern, path)
		if found {
			return fs.SkipAll
		}
		return nil
	})
	return found
}

// matches reports whether one of --paths names the file or a folder above it.
func (s scope) matches(pattern, file string) bool {
	if pattern == "." || file == pattern || strings.HasPrefix(file, pattern+"/") {
		return true
	}
	if !strings.ContainsAny(pattern, "*?[") || slices.Contains(s.literal, pattern) {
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
