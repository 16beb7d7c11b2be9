package cell

import (
	"slices"
	"strings"
)

// The kernel tells a command only an errno. These words in its output are a reason
// to say what the jail has to do with it; they never decide what is allowed.
var (
	WriteSigns   = []string{"read-only file system", "permission denied", "operation not permitted", "resource busy", "replaced while being copied", "eacces", "erofs"}
	mountSigns   = []string{"read-only file system", "resource busy"}
	ReadSigns    = []string{"no such file or directory", "directory nonexistent", "alternate object path", "objects/info/alternates", "as an exclude file"}
	SignalSigns  = []string{"kill", "signal"}
	IPCSigns     = []string{"shmget", "semget", "msgget", "mq_open"}
	NetworkSigns = []string{"network is unreachable", "could not resolve host", "name resolution", "name or service not known", "eai_again"}
	RootSigns    = []string{"no new privileges", "sudo: effective uid", "sudo: /", "sudo: perm_", "sudo: unable to", "sudo: the ", "sudo: error", "doas: "}
	StoreSigns   = []string{"frozen_store", "frozen store", "frozenstore", "frozen-store"}
	LinkSigns    = []string{"is not a directory"}
	PythonSigns  = []string{"python downloads are set to 'manual'"}
	IgnoredSigns = []string{"ignored by one of your .gitignore"}
	configSigns  = []string{"could not write config file", "could not lock config file"}
)

// Mentions reports whether text in lower case has one of the signs.
func Mentions(lower string, signs []string) bool {
	return slices.ContainsFunc(signs, func(sign string) bool { return strings.Contains(lower, sign) })
}

func looksDenied(output string) bool {
	return Mentions(strings.ToLower(output), slices.Concat(WriteSigns, ReadSigns, NetworkSigns, RootSigns, StoreSigns, LinkSigns, PythonSigns, IgnoredSigns, configSigns))
}

// HitAMount reports whether output shows a guard at work. Git goes on past one, and ends with status 0.
func HitAMount(output string) bool { return Mentions(strings.ToLower(output), mountSigns) }
