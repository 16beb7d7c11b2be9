package confine

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"nullray/sandbox"
	"nullray/sandbox/denied"
	"nullray/sandbox/guard"
	"nullray/sandbox/inertgit"
)

// deny mounts a blind view on what a deny rule covers. There stat answers as it does outside,
// so git takes a tracked file for unchanged. Where no view can be had, a placeholder refuses.
// viewed has the stage's name for each folder's view.
func (r *root) deny(rule *guard.Rule, target int, viewed map[string]string) (mounted bool, err error) {
	if id, known := r.denied[rule.Path]; known && id == mountID(target) {
		return false, nil
	}
	var source int
	if rule.Dir {
		source, err = r.blindViewOf(rule.Path)
	} else {
		source, err = r.blindFile(rule.Path, viewed)
	}
	if err != nil {
		source, err = r.newPlaceholder(rule.Path, rule.Dir).source()
	}
	if err != nil {
		return false, err
	}
	defer unix.Close(source)
	r.denied[rule.Path] = mountID(source)
	return true, attach(source, target)
}

func mountID(fd int) uint64 {
	var stat unix.Statx_t
	_ = unix.Statx(fd, "", unix.AT_EMPTY_PATH, unix.STATX_MNT_ID, &stat)
	return stat.Mnt_id
}

// blindFile gives a detached mount of one file in a blind view of its folder.
func (r *root) blindFile(path string, viewed map[string]string) (int, error) {
	dir := filepath.Dir(path)
	if viewed[dir] == "" {
		before := len(r.views)
		view, err := r.blindViewOf(dir)
		// A mounted file is never looked up again, so this view needs no refreshing.
		for _, context := range r.views[before:] {
			_ = unix.Close(context)
		}
		r.views = r.views[:before]
		if err != nil {
			return -1, err
		}
		name := r.newName()
		if err := errors.Join(attachAt(view, r.stage, name), unix.Close(view)); err != nil {
			return -1, err
		}
		viewed[dir] = name
	}
	return cloneAt(r.stage, filepath.Join(viewed[dir], filepath.Base(path)), readOnly)
}

// dropDeniedCopies leaves out the caches and settings that a deny rule covers, which commands would get under another name.
func dropDeniedCopies(policy *sandbox.Policy) {
	rules := denied.Rules(policy.Unreadable)
	policy.Caches = slices.DeleteFunc(policy.Caches, func(cache sandbox.Cache) bool { return rules.Match(cache.Host) != "" })
	policy.Settings = slices.DeleteFunc(policy.Settings, func(file sandbox.ToolSettings) bool {
		return rules.Match(file.Original) != "" || file.Home != "" && rules.Match(filepath.Join(policy.UserHome, file.Home)) != ""
	})
}

// refreshIndex has git note that the tracked files under a deny rule are unchanged, while it can still read them.
// After a fresh checkout or a copy it would otherwise have to compare them, fail, and call them modified.
// It must run before any command, and runs nothing of the repository's.
func (c *Cell) refreshIndex() {
	top := cmp.Or(c.Policy.Top, c.Policy.Workspace)
	if len(c.Policy.Unreadable) == 0 || c.watcher == nil || !c.Policy.Writable(c.Policy.Workspace) {
		return
	}
	paths := slices.DeleteFunc(c.watcher.Denied(), func(path string) bool { return !sandbox.Within(path, top) })
	if len(paths) == 0 {
		return
	}
	tracked, _ := c.runGit(top, append([]string{"--literal-pathspecs", "ls-files", "-z", "--"}, paths...))
	if len(tracked) == 0 {
		return
	}
	// The guards' git always has core.hooksPath set, so an empty answer is a failure.
	keys, _ := c.runGit(top, []string{"config", "-z", "--name-only", "--get-regexp", inertgit.ProgramKeys + `|^core\.hookspath$`})
	if len(keys) == 0 {
		return
	}
	for name := range strings.SplitSeq(strings.TrimSuffix(string(tracked), "\x00"), "\x00") {
		awaitSecondAfter(filepath.Join(top, name))
	}
	_, _ = c.runGitWithout(strings.Split(string(keys), "\x00"), top, []string{"update-index", "-q", "--ignore-submodules", "--unmerged", "--refresh"})
}

// awaitSecondAfter returns once the second in which a file was written is over. Git distrusts an index of that same second.
func awaitSecondAfter(path string) {
	const clockLag = 20 * time.Millisecond
	info, err := os.Lstat(path)
	if err != nil {
		return
	}
	if wait := time.Until(info.ModTime().Truncate(time.Second).Add(time.Second + clockLag)); wait <= time.Second+clockLag {
		time.Sleep(wait)
	}
}
