package inspector

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/BurntSushi/toml"

	"nullray/profiles"
	"nullray/profiles/setting"
	"nullray/sandbox/inspect"
)

// parseOwnProfile reads one of the user's.
func parseOwnProfile(file inspect.File) (profiles.Profile, error) {
	profile, err := ParseProfile(file.Name, file.Text)
	if err != nil {
		return profiles.Profile{}, err
	}
	if err := checkOwnProfile(profile); err != nil {
		return profiles.Profile{}, fmt.Errorf("profile %s: %w", file.Name, err)
	}
	profile.GivesAway = cmp.Or(profile.GivesAway, summarise(profile))
	return profile, nil
}

// ParseProfile reads a profile. An unknown key is an error, since it may be a denial.
func ParseProfile(name, text string) (profiles.Profile, error) {
	profile := profiles.Profile{Name: name}
	meta, err := toml.Decode(text, &profile)
	if err != nil {
		return profile, fmt.Errorf("profile %s: %w", name, err)
	}
	if unknown := meta.Undecoded(); len(unknown) > 0 {
		return profile, fmt.Errorf("profile %s: %sunknown key %q; use ro, rw, sockets, devices, deny, hosts, secrets, env, set or gives_away",
			name, lineOfKey(text, unknown[0][0]), unknown[0].String())
	}
	if key := givenTwice(meta); key != nil {
		return profile, fmt.Errorf("profile %s: %s%q is given twice; merge the two", name, lineOfKey(text, key[0]), key.String())
	}
	for _, list := range [][]string{profile.Read, profile.Write, profile.Sockets, profile.Devices, profile.Deny, profile.Env} {
		for i := range list {
			list[i] = strings.TrimSpace(list[i])
		}
	}
	return profile, nil
}

// givenTwice finds a key that is there in two spellings. The library reads keys in any case, so Deny would replace deny.
func givenTwice(meta toml.MetaData) toml.Key {
	spelt := map[string]string{}
	for _, key := range meta.Keys() {
		if earlier := spelt[strings.ToLower(key.String())]; earlier != "" && earlier != key.String() {
			return key
		}
		spelt[strings.ToLower(key.String())] = key.String()
	}
	return nil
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

// checkOwnProfile refuses what would otherwise be dropped in silence.
func checkOwnProfile(p profiles.Profile) error {
	for _, entry := range slices.Concat(p.Read, p.Write, p.Sockets, p.Devices, p.Deny) {
		if _, err := setting.ParsePath(entry); err != nil && !strings.HasPrefix(entry, "$") {
			return fmt.Errorf("%q is relative; start it with /, ~/ or $VARIABLE", entry)
		}
	}
	for _, name := range p.Env {
		if _, err := setting.ParseVariable(name); err != nil {
			return fmt.Errorf("%q in env is no variable's name; give values under set", name)
		}
	}
	for _, pair := range p.Set {
		if strings.Index(pair, "=") < 1 {
			return fmt.Errorf("%q in set is not NAME=value", pair)
		}
	}
	for _, text := range p.Secrets {
		if _, err := setting.ParseBinding(text); err != nil {
			return fmt.Errorf("secrets: %w", err)
		}
	}
	_, err := setting.ParseHostGrants(p.Hosts, p.Name)
	return err
}

func summarise(p profiles.Profile) string {
	var parts []string
	add := func(verb string, items []string) {
		if len(items) > 0 {
			parts = append(parts, verb+" "+strings.Join(items, ", "))
		}
	}
	add("read", p.Read)
	add("change", p.Write)
	add("use", slices.Concat(p.Sockets, p.Devices))
	add("reach", p.Hosts)
	add("use, but not see,", p.Secrets)
	add("see", p.Env)
	if len(parts) == 0 {
		return "it opens nothing"
	}
	return "commands can " + strings.Join(parts, "; ")
}
