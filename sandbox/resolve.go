package sandbox

import (
	"errors"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"
)

// Resolve is filepath.EvalSymlinks that also gives the links on the way. With an
// error it still gives where the path would be, were the rest of it made.
func Resolve(path string) (resolved string, links []Link, err error) { return resolve(path, readLink) }

// RealPath is where Resolve says that a path lies, or would.
func RealPath(path string) string {
	resolved, _, _ := Resolve(path)
	return resolved
}

// Trail is every name that the kernel passes when it resolves an absolute path, or would, were the rest of it made.
func Trail(path string) []string {
	passed := []string{"/"}
	_, _, _ = resolve(path, func(next string) (string, error) {
		passed = append(passed, next)
		target, err := readLink(next)
		if err != nil {
			return "", unix.EINVAL // as for all that is no link
		}
		return target, nil
	})
	return passed
}

// Resolver is Resolve for many paths at one moment: it asks about each folder on the way once.
type Resolver struct{ known map[string]linkReading }

type linkReading struct {
	target string
	err    error
}

// Resolve is the function of that name.
func (r *Resolver) Resolve(path string) (resolved string, links []Link, err error) {
	if r.known == nil {
		r.known = map[string]linkReading{}
	}
	return resolve(path, func(path string) (string, error) {
		reading, isKnown := r.known[path]
		if !isKnown {
			reading.target, reading.err = readLink(path)
			r.known[path] = reading
		}
		return reading.target, reading.err
	})
}

func readLink(path string) (string, error) { return ReadLinkAt(unix.AT_FDCWD, path) }

// ReadLinkAt gives the target of the symlink name in the folder dir, or with no name of dir itself. Its errors are bare.
func ReadLinkAt(dir int, name string) (string, error) {
	var target [unix.PathMax]byte
	n, err := unix.Readlinkat(dir, name, target[:])
	return string(target[:max(n, 0)]), err
}

// ExpandHome replaces a leading ~, if there is a home.
func ExpandHome(home, path string) string {
	if home != "" && (path == "~" || strings.HasPrefix(path, "~/")) {
		return home + path[1:]
	}
	return path
}

// Exists holds also for a link that leads nowhere.
func Exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// IsFile reports whether a path leads to a regular file.
func IsFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}

// IsFolder reports whether a path leads to a folder.
func IsFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

func resolve(path string, readLink func(string) (string, error)) (resolved string, links []Link, err error) {
	resolved = "/"
	for pending := strings.Split(path, "/"); len(pending) > 0; {
		next := filepath.Join(resolved, pending[0])
		pending = pending[1:]
		if next == resolved {
			continue
		}
		target, err := readLink(next)
		if errors.Is(err, unix.EINVAL) {
			resolved = next
			continue
		}
		if err == nil && len(links) > 40 {
			err = unix.ELOOP
		}
		if err != nil {
			return filepath.Join(next, filepath.Join(pending...)), links, err
		}
		if filepath.IsAbs(target) {
			resolved = "/"
		}
		links = append(links, Link{Path: next, Target: target})
		pending = append(strings.Split(target, "/"), pending...)
	}
	return resolved, links, nil
}
