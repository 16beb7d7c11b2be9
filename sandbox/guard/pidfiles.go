package guard

import "strings"

// MayHoldPID reports whether servers give such a name to the file that says who has their data.
func MayHoldPID(name string) bool {
	return strings.HasSuffix(name, "pid") || strings.HasSuffix(name, "PID") || strings.HasSuffix(name, ".lock") || name == "pidfile" || strings.EqualFold(name, "lock")
}

func (t *tree) pidFiles() (paths []string) {
	for _, f := range t.folders {
		paths = append(paths, f.pidFiles...)
	}
	return paths
}

// PIDFiles are the files in the grants for which MayHoldPID holds.
func (s *Set) PIDFiles() []string {
	if s == nil {
		return nil
	}
	return s.pidFiles
}
