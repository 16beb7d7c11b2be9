package profiles

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"nullray/profiles/setting"
	"nullray/profiles/userfile"
	"nullray/sandbox/inspect"
)

const (
	opsDesktop = "desktop"
	opsDocker  = "docker"
	opsKube    = "kube"
	opsFull    = "full"
)

// OwnProfile is the inspector's job of parsing one of the user's profiles.
const OwnProfile inspect.Job[inspect.File, Profile] = "a profile"

func builtinOps() []string { return []string{opsDesktop, opsDocker, opsKube} }

// OpsNames lists the profiles that can be chosen: the built-in ones, then the user's.
func OpsNames(s *setting.Settings) []string {
	names := append(builtinOps(), opsFull)
	if s.Dirs.Config == "" {
		return names
	}
	entries, _ := os.ReadDir(filepath.Join(s.Dirs.Config, "profiles"))
	for _, entry := range entries {
		if name, ok := strings.CutSuffix(entry.Name(), ".toml"); ok && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

// OpsProfiles reads the profiles in NULLRAY_OPS and fits them to this machine.
func OpsProfiles(s *setting.Settings) (chosen []Profile, err error) {
	var names []string
	for _, name := range setting.Ops.In(s) {
		if strings.EqualFold(name, opsFull) {
			names = append(names, builtinOps()...)
		} else {
			names = append(names, name)
		}
	}
	for _, name := range names {
		profile, err := readOps(s, name)
		if err != nil {
			return nil, err
		}
		if err := checkBounds(s, profile); err != nil {
			return nil, fmt.Errorf("profile %s: %w", profile.Name, err)
		}
		if !slices.ContainsFunc(chosen, func(other Profile) bool { return other.Name == profile.Name }) {
			chosen = append(chosen, profile)
		}
	}
	for i := range chosen {
		switch profile := &chosen[i]; profile.Name {
		case opsDesktop:
			fitDesktop(profile)
		case opsDocker:
			err = errors.Join(err, fitDocker(s, profile))
		}
	}
	// Last, since it depends on what the others make writable.
	if at := slices.IndexFunc(chosen, func(p Profile) bool { return p.Name == opsKube }); at >= 0 {
		err = errors.Join(err, fitKube(s, &chosen[at], writableUnder(s, chosen)))
	}
	return chosen, err
}

// opsProfiles gives the profiles that the user chose, and their own host grants.
func opsProfiles(s *setting.Settings) ([]Profile, error) {
	chosen, err := OpsProfiles(s)
	named := Profile{Name: setting.Hosts.Name}
	for _, host := range setting.Hosts.In(s) {
		named.Hosts = append(named.Hosts, host.String())
	}
	return append(chosen, named), err
}

// HostGrants gives the hosts that the settings and the ops profiles grant.
func HostGrants(s *setting.Settings) (grants []setting.HostGrant, err error) {
	chosen, err := opsProfiles(s)
	for _, profile := range chosen {
		granted, invalid := setting.ParseHostGrants(profile.Hosts, profile.Name)
		grants = append(grants, granted...)
		err = errors.Join(err, invalid)
	}
	return grants, err
}

func readOps(s *setting.Settings, name string) (Profile, error) {
	if lower := strings.ToLower(name); slices.Contains(builtinOps(), lower) {
		return builtinProfile(lower), nil
	}
	names := OpsNames(s)
	at := slices.IndexFunc(names, func(known string) bool { return strings.EqualFold(known, name) })
	if at < 0 {
		return Profile{}, fmt.Errorf("%s: there is no profile %q among %s, nor in %s%s", setting.Ops.Name, name,
			strings.Join(names, ", "), filepath.Join(s.Dirs.Config, "profiles"), setting.DidYouMean(name, names))
	}
	path := filepath.Join(s.Dirs.Config, "profiles", names[at]+".toml")
	text, err := userfile.ReadText(path)
	if err != nil {
		return Profile{}, err
	}
	profile, err := OwnProfile.Parse(inspect.File{Name: path, Text: text})
	profile.Name = names[at]
	return profile, err
}

func fitDesktop(p *Profile) {
	for _, entry := range p.Deny {
		p.Deny = append(p.Deny, strings.Replace(entry, "~/.config", "$XDG_CONFIG_HOME", 1))
	}
}

// reserveGitSettings keeps a command from making git's folder first: only what exists can be shut.
func reserveGitSettings(s *setting.Settings, desktop Profile) {
	for _, entry := range desktop.Write {
		for _, dir := range s.Expand(entry + "/git") {
			_ = os.Mkdir(dir, 0o755) // if we cannot, nor can a command
		}
	}
}

// fitDocker narrows the profile to one daemon.
func fitDocker(s *setting.Settings, p *Profile) error {
	address := cmp.Or(s.Var("DOCKER_HOST"), s.Var("CONTAINER_HOST"))
	for _, entry := range p.Sockets {
		for _, path := range s.Expand(entry) {
			if address == "" && isSocket(path) {
				address = "unix://" + path
			}
		}
	}
	p.Sockets = nil
	switch daemon, err := url.Parse(address); {
	case address == "":
		p.GivesAway = "it opens nothing, as no Docker or Podman socket was found; start the daemon or set DOCKER_HOST"
		return nil
	case err == nil && daemon.Scheme == "unix" && filepath.IsAbs(daemon.Path):
		p.Sockets = []string{daemon.Path}
	case err == nil && daemon.Scheme == "tcp" && daemon.Port() != "":
		p.Hosts = []string{daemon.Host}
	default:
		return errors.New("profile docker: DOCKER_HOST must be unix:///PATH or tcp://HOST:PORT; the jail holds no ssh keys")
	}
	p.Set = []string{"DOCKER_HOST=" + address, "CONTAINER_HOST=" + address}
	return nil
}

func isSocket(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().Type() == fs.ModeSocket
}
