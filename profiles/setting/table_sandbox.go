package setting

import (
	"errors"
	"path/filepath"
	"strings"

	"nullray/sandbox"
)

// CacheUse is what commands may do with the host's toolchain caches.
type CacheUse int

// The values of NULLRAY_TOOLCHAIN.
const (
	LayeredCaches CacheUse = iota
	SharedCaches
	NoCaches
)

// The settings that make a cell's policy.
var (
	Sandbox = Choice(Entry{Name: "NULLRAY_SANDBOX", Flag: "sandbox", Arg: "LEVEL", Default: "warn", Group: GroupSandbox,
		Help: "what to do about a promise that this host cannot keep: nothing (soft), say so (warn) or refuse to start (strict); off confines nothing"},
		Named(sandbox.Off, "0", "false", "no"), Named(sandbox.Soft), Named(sandbox.Warn), Named(sandbox.Strict, "on", "1", "true", "yes"))
	ExtraRO = List(Entry{Name: "NULLRAY_SANDBOX_EXTRA_RO", Arg: "PATHS", Group: GroupSandbox,
		Help: "further paths that commands may read"}, ParsePath)
	ExtraRW = List(Entry{Name: "NULLRAY_SANDBOX_EXTRA_RW", Arg: "PATHS", Group: GroupSandbox,
		Help: "further paths that commands may change"}, ParsePath)
	SecretsAllow = List(Entry{Name: "NULLRAY_SECRETS_ALLOW", Arg: "PATHS", Group: GroupSandbox,
		Help: "secret files or folders that commands may read"}, ParsePath)
	SandboxEnv = List(Entry{Name: "NULLRAY_SANDBOX_ENV", Arg: "NAMES", Group: GroupSandbox,
		Help: "further variables that commands may see; NAME_* takes a prefix"}, ParseVariable)
	Toolchain = Define(Entry{Name: "NULLRAY_TOOLCHAIN", Group: GroupSandbox,
		Help: "unset: the host's caches are read, and writes stay in a layer for the project; 1: they are written too; 0: no caches"}, cacheUse)
	LayerQuota = Size(Entry{Name: "NULLRAY_LAYER_QUOTA", Arg: "SIZE", Default: "10G", Group: GroupSandbox,
		Help: "room for the caches in other projects' layers; past it, those unused for longest are dropped"})
	Docs = Switch(Entry{Name: "NULLRAY_DOCS", Default: "on", Group: GroupSandbox,
		Help: "let commands read the tldr and rustup documentation caches"})
	UseNamespaces = Switch(Entry{Name: "NULLRAY_SANDBOX_NAMESPACES", Default: "on", Group: GroupSandbox,
		Help: "build cells with user namespaces where the host allows it"})
	MemoryCap = Size(Entry{Name: "NULLRAY_SANDBOX_MEMORY", Arg: "SIZE", Group: GroupSandbox,
		Help: "memory cap for each cell; three quarters of the host's if unset, none if 0"})
	PidsCap = Int(Entry{Name: "NULLRAY_SANDBOX_PIDS", Arg: "N", Default: "4096", Group: GroupSandbox,
		Help: "cap on each cell's processes and threads; none if 0"}, 0, 1<<22)
	CPUsCap = Float(Entry{Name: "NULLRAY_SANDBOX_CPUS", Arg: "N", Group: GroupSandbox,
		Help: "processors that each cell may keep busy; all if unset or 0"}, 0, 4096)
	MinFree = Size(Entry{Name: "NULLRAY_SANDBOX_MIN_FREE", Arg: "SIZE", Group: GroupSandbox,
		Help: "free space that commands must leave on each disk; 1G or a tenth of a smaller disk if unset, none if 0"})
)

// ParsePath takes a path that is absolute or starts with ~/.
func ParsePath(text string) (string, error) {
	if !filepath.IsAbs(text) && text != "~" && !strings.HasPrefix(text, "~/") {
		return "", errors.New("use absolute paths, or ones that start with ~/, with commas between them")
	}
	return filepath.Clean(text), nil
}

// ParseVariable takes the name of a variable, or its start and a *.
func ParseVariable(text string) (string, error) {
	if name := strings.TrimSuffix(text, "*"); name == "" || strings.ContainsAny(name, "=* \t") {
		return "", errors.New("use names of variables, with commas between them")
	}
	return text, nil
}

func cacheUse(text string) (CacheUse, error) {
	shared, err := ParseBool(text)
	if shared {
		return SharedCaches, nil
	}
	return NoCaches, err
}
