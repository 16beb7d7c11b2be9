package sandbox

import (
	"errors"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"
)

// Resolve is filepath.EvalSymlinks that also gives the links on the way. With an
// error it still gives where the path would be, were the rest of it made.
func Resolve(path string) (resolved string, links []Link, err error) {
	resolved = "/"
	var buffer [unix.PathMax]byte
	for pending := strings.Split(path, "/"); len(pending) > 0; {
		next := filepath.Join(resolved, pending[0])
		if pending = pending[1:]; next == resolved {
			continue
		}
		n, err := unix.Readlink(next, buffer[:])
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
		target := string(buffer[:n])
		if filepath.IsAbs(target) {
			resolved = "/"
		}
		links = append(links, Link{Path: next, Target: target})
		pending = append(strings.Split(target, "/"), pending...)
	}
	return resolved, links, nil
}
