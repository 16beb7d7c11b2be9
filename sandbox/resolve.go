package sandbox

import (
	"errors"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"
)

// Resolve is filepath.EvalSymlinks that also gives the links on the way. With an
// error it still gives where the path would be, were the rest of it made.
func Resolve(path string) (resolved string, links []Link, err error) { return resolve(path, readLink) }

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

func readLink(path string) (string, error) {
	var buffer [unix.PathMax]byte
	n, err := unix.Readlink(path, buffer[:])
	return string(buffer[:max(n, 0)]), err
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
