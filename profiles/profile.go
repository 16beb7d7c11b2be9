package profiles

import (
	"fmt"
	"strings"

	"github.com/BurntSushi/toml"
)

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
	// Env names variables that commands may see; NAME_* takes a prefix.
	Env []string `toml:"env"`
	// Set gives variables as NAME=value; the value may start with ~/.
	Set []string `toml:"set"`
	// Roots is like Set, for a folder: it applies if the variable is unset and the folder exists.
	Roots  []string       `toml:"roots"`
	Caches []profileCache `toml:"cache"`
}

type profileCache struct {
	Name     string   `toml:"name"`
	Host     []string `toml:"host"` // the first that is set
	Home     string   `toml:"home"`
	Markers  []string `toml:"markers"`
	Whole    string   `toml:"whole"`
	Variable string   `toml:"variable"`
	Parent   bool     `toml:"parent"`
}

//go:generate go run ./generate builtin_generated.go

// ParseProfile reads a profile. An unknown key is an error, since it may be a denial.
func ParseProfile(name, text string) (Profile, error) {
	profile := Profile{Name: name}
	meta, err := toml.Decode(text, &profile)
	if err != nil {
		return profile, fmt.Errorf("profile %s: %w", name, err)
	}
	if unknown := meta.Undecoded(); len(unknown) > 0 {
		return profile, fmt.Errorf("profile %s: %sunknown key %q; use ro, rw, sockets, devices, deny, hosts, env, set or gives_away",
			name, lineOfKey(text, unknown[0][0]), unknown[0].String())
	}
	// The library reads keys in any case, so Deny would replace deny.
	spelt := map[string]string{}
	for _, key := range meta.Keys() {
		if earlier := spelt[strings.ToLower(key.String())]; earlier != "" && earlier != key.String() {
			return profile, fmt.Errorf("profile %s: %s%q is given twice; merge the two", name, lineOfKey(text, key[0]), key.String())
		}
		spelt[strings.ToLower(key.String())] = key.String()
	}
	for _, list := range [][]string{profile.Read, profile.Write, profile.Sockets, profile.Devices, profile.Deny, profile.Env} {
		for i := range list {
			list[i] = strings.TrimSpace(list[i])
		}
	}
	return profile, nil
}

// lineOfKey starts a message about a key. The library gives lines for faults of syntax alone.
func lineOfKey(text, key string) string {
	for i, line := range strings.Split(text, "\n") {
		if written, _, _ := strings.Cut(line, "="); strings.Trim(written, " \t[]\"'") == key {
			return fmt.Sprintf("line %d: ", i+1)
		}
	}
	return ""
}
