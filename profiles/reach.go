package profiles

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"

	"nullray/profiles/extensions"
	"nullray/profiles/setting"
	"nullray/sandbox"
	"nullray/sandbox/inspect"
)

// WorkspaceReach is the part of a Reach in which a promise can be lost without the
// user's asking. It is cheap, so every run looks at it before it starts.
func WorkspaceReach(s *setting.Settings, workspace string, writable bool) sandbox.Reach {
	if !writable {
		return sandbox.Reach{}
	}
	grant := sandbox.Grant{Path: workspace, Access: sandbox.Write, Origin: sandbox.WorkspaceOrigin}
	return sandbox.Reach{Policies: []sandbox.Policy{{Grants: []sandbox.Grant{grant}}}, Landmarks: startUpLandmarks(s)}
}

// ReachOptions are what a Reach takes from beyond the settings.
type ReachOptions struct {
	Workspace string
	Writable  bool
	Hosts     []setting.HostGrant // of the commands
	Secrets   []Secret
	Servers   []extensions.MCPServer
}

// ReachOf gathers what the commands and the MCP servers of a run are let at. A policy with
// a fault counts as far as it was made: no cell is built from it.
func ReachOf(s *setting.Settings, o ReachOptions) sandbox.Reach {
	commands, _ := CellPolicy(s, CellOptions{Workspace: o.Workspace, Project: o.Workspace, Writable: o.Writable, AsItIs: true})
	reach := sandbox.Reach{Policies: []sandbox.Policy{commands}, Landmarks: append(startUpLandmarks(s), commands.Landmarks...)}
	reach.Declared = keyGaps(s, setting.SecretsAllow.Name, commands.SecretsAllow)
	reach.Declared = append(reach.Declared, boundGaps(o.Secrets, commands.SecretsAllow)...)
	if o.Writable && setting.Toolchain.In(s) == setting.SharedCaches {
		reach.Declared = append(reach.Declared, sandbox.Gap{ID: "S16", Why: sandbox.SharedCaches}) // also before there is any
	}
	hosts := slices.Clone(o.Hosts)
	for _, server := range o.Servers {
		own, _ := setting.ParseHostGrants(server.Sandbox.Hosts, serverOrigin(server))
		hosts = append(hosts, own...)
		addServer(server, &reach, s, o)
	}
	reach.Declared = slices.Concat(reach.Declared, networkGaps(s, hosts), capGaps(s), undoGaps(s))
	chosen, _ := OpsProfiles(s)
	if o.Writable && slices.ContainsFunc(chosen, func(p Profile) bool { return p.Name == opsDocker && opensDaemon(s, p) }) {
		reach.Declared = append(reach.Declared, sandbox.Gaps(sandbox.WholeMachine, "docker opens the container daemon")...)
		reach.Policies[0].Grants = slices.DeleteFunc(commands.Grants, func(g sandbox.Grant) bool { return g.Origin == opsDocker })
	}
	return reach
}

func opensDaemon(s *setting.Settings, docker Profile) bool {
	return slices.ContainsFunc(docker.Sockets, isSocket) || len(docker.Hosts) > 0 && setting.CheckOnline(s) == nil
}

func serverOrigin(m extensions.MCPServer) string { return "MCP server " + m.Name }

// addServer adds the paths of a server's entry, less those in the workspace that commands can change too.
func addServer(m extensions.MCPServer, reach *sandbox.Reach, s *setting.Settings, o ReachOptions) {
	b := newBuilder(s, o.Workspace)
	read, _ := locateServerPaths(b, m.Sandbox.RO)
	write, _ := locateServerPaths(b, m.Sandbox.RW)
	var policy sandbox.Policy
	for _, path := range write {
		if actual := sandbox.RealPath(path); o.Writable && !sandbox.Within(actual, o.Workspace) {
			policy.Grants = append(policy.Grants, sandbox.Grant{Path: actual, Access: sandbox.Write, Origin: serverOrigin(m)})
		}
	}
	reach.Policies = append(reach.Policies, policy)
	secrets := namedSecrets(s, o.Workspace, slices.Concat(read, write))
	for _, path := range secrets {
		reach.Declared = append(reach.Declared, sandbox.Gap{ID: "S3", Why: serverOrigin(m) + " opens " + path})
	}
	reach.Declared = append(reach.Declared, keyGaps(s, serverOrigin(m), secrets)...)
}

// KeyHolders is the inspector's job of finding the files that hold one of the keys.
const KeyHolders inspect.Job[KeySearch, []string] = "the allowed secrets"

// KeySearch looks in files, and in the files of folders.
type KeySearch struct{ Paths, Keys []string }

// keyGaps looks in the secrets that the user has allowed for a key that the supervisor holds.
func keyGaps(s *setting.Settings, origin string, allowed []string) (gaps []sandbox.Gap) {
	if len(allowed) == 0 || len(s.KeyValues()) == 0 {
		return nil
	}
	files, err := KeyHolders.Ask(inspect.Reading(existing(allowed)...), KeySearch{allowed, s.KeyValues()})
	if err != nil {
		return sandbox.Gaps("S4", origin+" may open one: "+err.Error())
	}
	for _, file := range files {
		gaps = append(gaps, sandbox.Gap{ID: "S4", Why: origin + " opens " + file + ", which holds one"})
	}
	return gaps
}

// boundGaps names the bound secrets whose files the user has allowed as well.
func boundGaps(secrets []Secret, allowed []string) (gaps []sandbox.Gap) {
	for _, secret := range secrets {
		if slices.ContainsFunc(allowed, func(path string) bool { return sandbox.Within(secret.From, path) }) {
			gaps = append(gaps, sandbox.Gap{ID: "S20", Why: setting.SecretsAllow.Name + " opens " + secret.From + ", which holds " + secret.String()})
		}
	}
	return gaps
}

func networkGaps(s *setting.Settings, hosts []setting.HostGrant) (gaps []sandbox.Gap) {
	switch setting.Net.In(s) {
	case setting.NetOff:
		return nil
	case setting.NetLocal:
		gaps = sandbox.Gaps("S7", setting.Net.Name+"=local opens every service on this machine's loopback")
	case setting.NetFull:
		gaps = sandbox.Gaps("S7", setting.Net.Name+"=full opens every host")
	}
	for _, host := range hosts {
		gaps = append(gaps, sandbox.Gap{ID: "S7", Why: fmt.Sprintf("%s opens %s", host.Origin, host.Rule)})
	}
	return gaps
}

func undoGaps(s *setting.Settings) []sandbox.Gap {
	if setting.CheckpointQuota.In(s) > 0 {
		return nil
	}
	return sandbox.Gaps("S18", setting.CheckpointQuota.Name+"=0 takes no checkpoints")
}

// LostUndo is for a run with turns that may write. It says if they have nowhere to keep checkpoints.
func LostUndo(s *setting.Settings) []sandbox.Gap {
	const remedy = "; set XDG_STATE_HOME, or NULLRAY_CHECKPOINT_QUOTA=0 to do without undo"
	if setting.CheckpointQuota.In(s) == 0 {
		return nil
	}
	if s.Dirs.State == "" {
		return sandbox.Gaps("S18", "there is no HOME for checkpoints"+remedy)
	}
	dir := filepath.Join(s.Dirs.State, "agent", "checkpoints")
	for dir != "/" && !sandbox.Exists(dir) {
		dir = filepath.Dir(dir)
	}
	var disk unix.Statfs_t
	err := cmp.Or(unix.Access(dir, unix.W_OK), unix.Statfs(dir, &disk))
	if err == nil && disk.Blocks > 0 && disk.Bavail == 0 {
		err = unix.ENOSPC
	}
	if err != nil {
		return sandbox.Gaps("S18", fmt.Sprintf("no checkpoint can be kept in %s: %v%s", dir, err, remedy))
	}
	return nil
}

func capGaps(s *setting.Settings) (gaps []sandbox.Gap) {
	limits := Limits(s)
	if limits.Memory == 0 {
		gaps = append(gaps, sandbox.Gap{ID: "S12", Why: setting.MemoryCap.Name + "=0 lifts the cap on memory"})
	}
	if limits.Pids == 0 {
		gaps = append(gaps, sandbox.Gap{ID: "S12", Why: setting.PidsCap.Name + "=0 lifts the cap on processes"})
	}
	if limits.MinFree == 0 {
		gaps = append(gaps, sandbox.Gap{ID: "S12", Why: setting.MinFree.Name + "=0 lets commands fill the disk"})
	}
	return gaps
}

func startUpLandmarks(s *setting.Settings) []sandbox.Landmark {
	marks := Landmarks(s, "a start-up file", WithLinks(s, builtinProfile("startup").Deny...))
	named := sandbox.HostTwins().Names(existing(s.Expand(setting.ExtraRW.In(s)...))...)
	for i, mark := range marks {
		marks[i].Unexpected = !slices.ContainsFunc(named, func(path string) bool { return sandbox.Within(mark.Path, path) })
	}
	return marks
}

// WithLinks adds the symlinks in those of the entries that are folders.
func WithLinks(s *setting.Settings, entries ...string) (paths []string) {
	for _, path := range s.Expand(entries...) {
		paths = append(append(paths, path), linksIn(path)...)
	}
	return paths
}

// Landmarks has also what does not exist yet, and the links on the way, which could be pointed elsewhere.
func Landmarks(s *setting.Settings, what string, entries []string) (marks []sandbox.Landmark) {
	var resolver sandbox.Resolver
	for _, entry := range entries {
		for _, path := range s.Expand(entry) {
			resolved, links, _ := resolver.Resolve(path)
			if sandbox.Within(s.Dirs.Home, resolved) {
				continue // all else would lie in it
			}
			steps := append([]string{resolved}, pathsOf(links)...)
			for _, name := range sandbox.HostTwins().Covering(steps...) {
				marks = append(marks, sandbox.Landmark{Path: name, What: what})
			}
		}
	}
	return marks
}
