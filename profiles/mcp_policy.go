package profiles

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"nullray/profiles/extensions"
	"nullray/profiles/setting"
	"nullray/sandbox"
)

// MCPCommand is the variable in which a server's cell has its command, as a shell
// line. Arguments can hold keys, so the agent is not told them.
const MCPCommand = "MCP_SERVER_COMMAND"

// MCPPolicy is that of a stdio server's cell: the system, the toolchains, a home of
// its own, and what its entry grants. Unless writable, all its paths are read-only.
func MCPPolicy(m extensions.MCPServer, s *setting.Settings, workspace string, writable bool) (sandbox.Policy, error) {
	b := newBuilder(s, workspace)
	read, readErr := locateServerPaths(b, m.Sandbox.RO)
	write, writeErr := locateServerPaths(b, m.Sandbox.RW)
	if err := errors.Join(m.Fault(s), readErr, writeErr, checkBounds(s, Profile{Read: read, Write: write, Hosts: m.Sandbox.Hosts})); err != nil {
		return sandbox.Policy{}, err
	}
	policy, err := CellPolicy(s, CellOptions{
		Workspace: workspace, NoWorkspace: true, Writable: writable && len(write) > 0, Bare: true, Project: workspace + "\x00mcp " + m.Name,
		Extra:   []Profile{{Name: "mcp.json", Read: read, Write: write, Hosts: m.Sandbox.Hosts}},
		Secrets: namedSecrets(s, workspace, slices.Concat(read, write)),
	})
	if err == nil {
		err = settle(&policy, slices.Concat(read, write))
	}
	for _, name := range slices.Sorted(maps.Keys(m.Env)) {
		policy.Env = append(policy.Env, name+"="+extensions.Fill(s, m.Env[name]))
	}
	policy.Env = append(policy.Env, MCPCommand+"="+shellLine(m, s, workspace))
	return policy, err
}

// namedSecrets picks the paths of an entry that are themselves credentials, which is how a server gets its own.
func namedSecrets(s *setting.Settings, workspace string, granted []string) (secrets []string) {
	for _, path := range granted {
		if actual := sandbox.RealPath(path); isCredential(s, path) && !sandbox.Within(workspace, actual) {
			secrets = append(secrets, actual)
		}
	}
	return secrets
}

func serverPath(s *setting.Settings, workspace, path string) string {
	path = s.ExpandHome(extensions.Fill(s, path))
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(workspace, path)
}

// locateServerPaths checks an entry's paths. A repository's link must not choose what is granted.
func locateServerPaths(b *builder, given []string) (paths []string, err error) {
	for _, text := range given {
		if err := extensions.CheckSet(b.settings, text); err != nil {
			return nil, err
		}
		path := serverPath(b.settings, b.Workspace, text)
		actual, err := b.locate(path)
		if err == nil && actual != path && sandbox.Within(path, b.Workspace) {
			err = errors.New("it leads through a symlink in the workspace")
		}
		if err != nil {
			return nil, fmt.Errorf("its sandbox names %s: %w; correct or remove that", text, err)
		}
		paths = append(paths, path)
	}
	return paths, nil
}

// settle chooses the folder in which the server starts: the first that it has of the
// workspace, or else an empty one of its own.
func settle(policy *sandbox.Policy, granted []string) error {
	if policy.Allows(policy.Workspace, sandbox.Read) {
		return nil
	}
	var parts []string
	for _, path := range granted {
		actual := sandbox.RealPath(path)
		if info, err := os.Stat(actual); err == nil && info.IsDir() && sandbox.Within(actual, policy.Workspace) {
			parts = append(parts, actual)
		}
	}
	slices.Sort(parts)
	switch {
	case len(parts) > 0:
		policy.Workspace = parts[0]
		return nil
	case policy.Layer == "":
		return errors.New("there is no cache folder for it; set HOME or XDG_CACHE_HOME")
	}
	policy.Workspace = filepath.Join(policy.Layer, "work")
	policy.Grants = append(policy.Grants, sandbox.Grant{Path: policy.Workspace, Access: sandbox.Write, Origin: "mcp.json"})
	return os.MkdirAll(policy.Workspace, 0o700)
}

// shellLine takes a command with spaces and no "args" as a command line, unless it names a file.
func shellLine(m extensions.MCPServer, s *setting.Settings, workspace string) string {
	quote := func(word string) string { return " '" + strings.ReplaceAll(word, "'", `'\''`) + "'" }
	line, words := "exec", slices.Concat(m.Words, m.Args)
	if m.Cwd != "" {
		line = "cd" + quote(serverPath(s, workspace, m.Cwd)) + " && exec"
	}
	if _, err := os.Stat(serverPath(s, workspace, words[0])); err != nil && len(words) == 1 {
		return line + " " + extensions.Fill(s, words[0])
	}
	for _, word := range words {
		line += quote(s.ExpandHome(extensions.Fill(s, word)))
	}
	return line
}
