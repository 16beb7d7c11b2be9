package profiles

import "nullray/sandbox"

// Profile is a set of grants, built in or written by the user. A path may start
// with ~/ or $VARIABLE and hold * patterns; one that does not exist is left out.
type Profile struct {
	Name string `toml:"-"`
	// GivesAway is said at start, when the profile is in force.
	GivesAway string   `toml:"gives_away"`
	Read      []string `toml:"ro"`
	Write     []string `toml:"rw"`
	Sockets   []string `toml:"sockets"`
	Devices   []string `toml:"devices"`
	// Deny stays shut inside any profile's grants.
	Deny  []string `toml:"deny"`
	Hosts []string `toml:"hosts"`
	// Secrets are NAME@HOST, as in NULLRAY_SECRETS_USE.
	Secrets []string `toml:"secrets"`
	// Env names variables that commands may see; NAME_* takes a prefix.
	Env []string `toml:"env"`
	// Indexes is like Env, but a URL passes less its credentials: without the URL a tool would ask a public index.
	Indexes []string `toml:"indexes"`
	// Set gives variables as NAME=value; the value may start with ~/.
	Set []string `toml:"set"`
	// Roots is like Set, for a folder: it applies if the variable is unset and the folder exists.
	Roots  []string       `toml:"roots"`
	Caches []profileCache `toml:"cache"`
}

type profileCache struct {
	sandbox.CacheKind
	Host   []string // the first that is set
	Parent bool
}

//go:generate go run ./generate builtin_generated.go
