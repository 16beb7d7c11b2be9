package mediator

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"nullray/sandbox"
	"nullray/sandbox/procs"
)

// Without namespaces /tmp, /var/tmp and /dev/shm are the host's. A file that a command left there could be
// taken up by the user's programs, and Landlock cannot open one file there and keep the others shut. So
// each has a private stand-in, to which the mediator leads the absolute paths that are not the host's.
type scratch struct {
	host, private string
	// granted are the host's entries that lead to a grant.
	granted map[string]bool
	// isGranted is set if commands may list the host's folder.
	isGranted bool
}

func newScratches(policy *sandbox.Policy, standIns map[string]string) (scratches []scratch) {
	for host, private := range standIns {
		if policy.Writable(host) {
			continue
		}
		s := scratch{host: host, private: private, granted: map[string]bool{}, isGranted: policy.Allows(host, sandbox.Read)}
		for _, grant := range policy.Grants {
			if rest, below := strings.CutPrefix(grant.Path, host+"/"); below {
				name, _ := firstName(rest)
				s.granted[name] = true
			}
		}
		scratches = append(scratches, s)
	}
	return scratches
}

// firstName splits a path after its first name that is not ".". The rest keeps its slash.
func firstName(path string) (name, rest string) {
	for rest = path; rest != "" && (name == "" || name == "."); rest = rest[len(name):] {
		rest = strings.TrimLeft(rest, "/")
		name, _, _ = strings.Cut(rest, "/")
	}
	if name == "." {
		name = ""
	}
	return name, rest
}

// below gives what follows the host's folder in an absolute path.
func (s *scratch) below(path string) (rest string, ok bool) {
	rest, ok = path, strings.HasPrefix(path, "/")
	for folder := s.host; ok && folder != ""; {
		var want, name string
		want, folder = firstName(folder)
		name, rest = firstName(rest)
		ok = name == want
	}
	return rest, ok
}

// standIn gives the path in the private folder that a path stands for, if it is not the host's.
func (s *scratch) standIn(path string) (_ string, ok bool) {
	rest, ok := s.below(path)
	name, _ := firstName(rest)
	if !ok || name == ".." || s.granted[name] || name == "" && s.isGranted {
		return "", false
	}
	if isAbsent(s.private+"/"+name) && !isAbsent(s.host+"/"+name) {
		return "", false
	}
	if !sandbox.Within(filepath.Clean(path), s.host) {
		return filepath.Clean(path), true // it leaves by ".."
	}
	return s.private + rest, true
}

func isAbsent(path string) bool {
	var stat unix.Stat_t
	return errors.Is(unix.Lstat(path, &stat), unix.ENOENT)
}

// Actual gives the path at which the kernel finds what a command means by this one.
func (m *Mediator) Actual(path string) string {
	for i := range m.scratches {
		if private, ok := m.scratches[i].standIn(path); ok {
			return private
		}
	}
	return path
}

// actual is Actual for a path from the caller's working folder, which may lie just above a temporary one.
func (c *call) actual(path string) string {
	name, _ := firstName(path)
	if strings.HasPrefix(path, "/") || name != "tmp" && name != "shm" {
		return c.m.Actual(path)
	}
	folder, err := os.Readlink(procs.Path(int(c.thread), "cwd"))
	if actual := c.m.Actual(folder + "/" + path); err == nil && actual != folder+"/"+path {
		return actual
	}
	return path
}

// apparent undoes Actual.
func (m *Mediator) apparent(path string) string {
	for _, s := range m.scratches {
		if sandbox.Within(path, s.private) {
			return s.host + path[len(s.private):]
		}
	}
	return path
}

// A passage is a symlink in a private folder to one of the host's granted entries. A program
// that has entered the folder needs it to go on by relative names, as "mkdir -p" does.
func (s *scratch) passage(name string) string { return s.host + "/././" + name }

func (m *Mediator) isScratchTop(actual string) bool {
	return slices.ContainsFunc(m.scratches, func(s scratch) bool { return filepath.Clean(actual) == s.private })
}

// makePassages is for a path that is about to be opened or entered.
func (m *Mediator) makePassages(actual string) {
	for _, s := range m.scratches {
		if filepath.Clean(actual) == s.private {
			for name := range s.granted {
				_ = unix.Symlink(s.passage(name), s.private+"/"+name)
			}
		}
	}
}

// isPassage is for what would take a passage for the folder itself: its removal, by its path, or a copy, by its text.
func (m *Mediator) isPassage(pathOrText string) bool {
	for _, s := range m.scratches {
		if name := filepath.Base(pathOrText); s.granted[name] && (pathOrText == s.private+"/"+name || pathOrText == s.passage(name)) {
			return true
		}
	}
	return false
}

// linkTo gives the text for a new symlink, which the kernel follows unaided. Outside
// the cell's own folders the text stays as it is, since the link outlives them.
func (m *Mediator) linkTo(text string, link entry) string {
	if m.isDirect(link.Path) {
		return m.Actual(text)
	}
	return text
}

// folderForUnnamed gives the folder in which a file with no name is made, if it is not the one asked for.
func (m *Mediator) folderForUnnamed(asked string) string {
	for _, s := range m.scratches {
		if asked == s.host {
			return s.private
		}
	}
	return ""
}
