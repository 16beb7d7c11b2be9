package layer

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"

	"nullray/sandbox/safefile"
)

// A layer has these files of nullray's own, the commands' homes, and the overlays' slots.
// Each subagent's worktree has homes and slots of its own, in a folder there.
const (
	workspaceFile = "workspace" // its time is the layer's last use
	sizeFile      = "size"
	recordFile    = "hidden"
)

// A home has these of nullray's own: the list of the links that it made, and the copies of the user's settings.
const (
	LinksFile      = ".nullray-links"
	SettingsFolder = ".nullray-settings"
)

// homeCaches are the folders of a home that tools fill again by themselves. Anything
// else there may be a file that a command moved to ~, and so the only copy.
var homeCaches = [...]string{
	".cache", ".npm", ".cargo/registry", ".cargo/git", "go/pkg", ".config/go/telemetry", ".m2/repository", ".m2/wrapper",
	".gradle/caches", ".gradle/wrapper", ".gradle/daemon", ".local/share/pnpm/store", ".yarn/berry/cache", ".bun/install/cache", ".nuget/packages",
	".gradle/jdks", ".gradle/native", ".yarn/berry/metadata", ".yarn/berry/index", SettingsFolder,
}

// BootID ends the name of each slot that was made since the host started. It is "" if unknown.
var BootID = sync.OnceValue(func() string {
	id, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	return strings.TrimSpace(string(id))
})

func isOfThisBoot(slot string) bool { return BootID() == "" || strings.HasSuffix(slot, BootID()) }

// subfolders gives the paths of the real folders in dir whose names match.
func subfolders(dir, pattern string) (paths []string) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if matches, _ := filepath.Match(pattern, entry.Name()); matches && entry.IsDir() {
			paths = append(paths, filepath.Join(dir, entry.Name()))
		}
	}
	return paths
}

// parts gives the folders of the workspace and its worktrees that match, relative to the layer.
func parts(layer, pattern string) (paths []string) {
	for _, dir := range append(subfolders(layer, "worktree-*"), layer) {
		for _, path := range subfolders(dir, pattern) {
			paths = append(paths, path[len(layer)+1:])
		}
	}
	return paths
}

func slots(layer string) []string { return parts(layer, "upper-*") }
func homes(layer string) []string { return parts(layer, "home*") }

// caches are the paths of all that may be dropped from a layer. Not all need exist.
func caches(layer string) []string {
	paths := slots(layer)
	for _, home := range homes(layer) {
		for _, cache := range homeCaches {
			paths = append(paths, filepath.Join(home, cache))
		}
	}
	return paths
}

// holdsFiles reports whether a layer has more than folders, links and nullray's own files.
func holdsFiles(layer string) (found bool) {
	complete := walk(layer, ".", func(_ *os.Root, path string, entry fs.DirEntry) error {
		isOwn := slices.Contains([]string{workspaceFile, sizeFile, recordFile}, path) || entry.Name() == LinksFile
		if entry.Type().IsRegular() && !isOwn {
			found = true
			return fs.SkipAll
		}
		return nil
	})
	return found || !complete
}

// walk visits a folder below base and all in it. It follows no link, and reports whether it saw everything.
func walk(base, folder string, visit func(root *os.Root, path string, entry fs.DirEntry) error) (complete bool) {
	top, err := safefile.OpenFolderBeneath(base, folder)
	if err != nil {
		return false
	}
	defer top.Close()
	root, err := os.OpenRoot("/proc/self/fd/" + strconv.Itoa(int(top.Fd())))
	if err != nil {
		return false
	}
	defer root.Close()
	complete = true
	_ = fs.WalkDir(root.FS(), ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			complete = false
			return nil //nolint:nilerr // the rest is still visited
		}
		return visit(root, path, entry)
	})
	return complete
}

// Remove deletes a tree of nullray's own, even if commands have made folders in it read-only.
func Remove(path string) {
	if err := os.RemoveAll(path); err == nil {
		return
	}
	walk(filepath.Dir(path), filepath.Base(path), func(root *os.Root, path string, entry fs.DirEntry) error {
		if entry.IsDir() {
			_ = root.Chmod(path, 0o700)
		}
		return nil
	})
	_ = os.RemoveAll(path)
}

// openModules makes the folders of new Go modules writable. Go makes them read-only, which defeats rm -rf.
func openModules(layer string) {
	open := func(root *os.Root, path string, entry fs.DirEntry) error {
		if !entry.IsDir() {
			return nil
		}
		info, err := entry.Info()
		switch {
		case err == nil && info.Mode()&0o200 == 0:
			_ = root.Chmod(path, info.Mode().Perm()|0o200)
		case path == "cache" || strings.Contains(entry.Name(), "@"):
			return fs.SkipDir // the downloads, or a module that an earlier run opened
		}
		return nil
	}
	for _, slot := range slots(layer) {
		walk(layer, filepath.Join(slot, "go-mod/files"), open)
	}
	for _, home := range homes(layer) {
		walk(layer, filepath.Join(home, "go/pkg/mod"), open)
	}
}
