// Package crash keeps a record of where nullray died, with nothing of what it held.
package crash

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"time"

	"nullray/profiles/setting"
)

const keptDumps = 20

// Dump is one death.
type Dump struct {
	Version string
	Process string // such as "agent"
	Cause   string // in our own words
	Trace   string // as the Go runtime wrote it; Save takes only the places from it
}

// Save writes the dump under the config root, and returns its path.
func (d Dump) Save(dirs setting.Dirs) (path string, err error) {
	if dirs.Config == "" {
		return "", fmt.Errorf("there is no config folder; set HOME")
	}
	if err := os.MkdirAll(folder(dirs), 0o700); err != nil {
		return "", err
	}
	now := time.Now().UTC()
	path = filepath.Join(folder(dirs), fmt.Sprintf("%s-%d.txt", now.Format("20060102-150405.000"), os.Getpid()))
	text := fmt.Sprintf("nullray %s (%s, %s/%s)\n%s: the %s died: %s\n\n%s",
		d.Version, runtime.Version(), runtime.GOOS, runtime.GOARCH, now.Format(time.RFC3339), d.Process, d.Cause, places(d.Trace))
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		return "", err
	}
	all := list(dirs)
	for _, old := range all[:max(0, len(all)-keptDumps)] {
		_ = os.Remove(old) // the next crash tries again
	}
	return path, nil
}

// Latest is the path of the newest dump, or "".
func Latest(dirs setting.Dirs) string {
	if all := list(dirs); dirs.Config != "" && len(all) > 0 {
		return all[len(all)-1]
	}
	return ""
}

func folder(dirs setting.Dirs) string { return filepath.Join(dirs.Config, "crashes") }

func list(dirs setting.Dirs) (paths []string) {
	entries, _ := os.ReadDir(folder(dirs))
	for _, entry := range entries {
		if strings.HasSuffix(entry.Name(), ".txt") {
			paths = append(paths, filepath.Join(folder(dirs), entry.Name()))
		}
	}
	slices.Sort(paths)
	return paths
}

// places keeps the functions and source lines of a trace, and the runtime's own
// word on a fault. A panic's value, arguments and registers can all hold a secret.
func places(trace string) string {
	fault := regexp.MustCompile(`^(?:panic: runtime error|fatal error): [a-z :\[\]\d-]+|^SIG[A-Z]+`)
	goroutine := regexp.MustCompile(`^goroutine \d+`)
	source := regexp.MustCompile(`^\t[\w@./+-]+\.(?:go|s):\d+`)
	function := regexp.MustCompile(`^(?:created by )?[\w./%-]+(?:\(\*[\w.\[\]]+\))?[\w.\[\]-]*`)

	var out strings.Builder
	lines := strings.Split(trace, "\n")
	inStacks := false
	for i, line := range lines {
		switch {
		case goroutine.MatchString(line):
			inStacks = true
			fmt.Fprintf(&out, "\n%s\n", goroutine.FindString(line))
		case inStacks && source.MatchString(line):
			fmt.Fprintf(&out, "%s\n%s\n", function.FindString(lines[i-1]), source.FindString(line))
		case i == 0 && fault.MatchString(line):
			fmt.Fprintln(&out, fault.FindString(line))
		case i == 0 && strings.HasPrefix(line, "panic: "):
			fmt.Fprintln(&out, "panic (its message is left out)")
		}
	}
	return out.String()
}
