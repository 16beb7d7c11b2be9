package profiles

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"nullray/profiles/setting"
	"nullray/profiles/userfile"
	"nullray/sandbox"
	"nullray/sandbox/inspect"
)

// KubeServer is the inspector's job of finding the current context's API server, as HOST:PORT, in kubeconfigs.
const KubeServer inspect.Job[[]inspect.File, string] = "a kubeconfig"

// fitKube grants the API server, if the user has allowed the kubeconfig as a secret.
func fitKube(s *setting.Settings, p *Profile, writable []string) error {
	paths := s.Expand("$KUBECONFIG")
	if len(paths) == 0 {
		paths = s.Expand("~/.kube/config")
	}
	var allowed []string
	var files []inspect.File
	for _, path := range paths {
		if !liesUnder(s, path, setting.SecretsAllow.In(s)) {
			continue
		}
		allowed = append(allowed, path)
		if liesUnder(s, path, writable) {
			continue // a file that commands can change must not choose where they may connect
		}
		text, err := userfile.ReadText(path)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("profile kube: %w", err)
		}
		files = append(files, inspect.File{Name: path, Text: text})
	}
	if len(allowed) == 0 {
		p.GivesAway = "it opens nothing until " + setting.SecretsAllow.Name + " names " + cmp.Or(strings.Join(paths, ", "), "your kubeconfig")
		return nil
	}
	p.Set = []string{"KUBECONFIG=" + strings.Join(allowed, ":")}
	server, err := KubeServer.Parse(files)
	switch {
	case err != nil:
		return fmt.Errorf("profile kube: %w", err)
	case server == "":
		p.GivesAway += "; no kubeconfig that is out of their reach has a current context, so add the API server to " + setting.Hosts.Name
	default:
		p.Hosts = []string{server}
		p.GivesAway += " (" + server + ")"
	}
	return nil
}

// writableUnder lists what the user has let commands change.
func writableUnder(s *setting.Settings, chosen []Profile) []string {
	workspace, _ := FindWorkspace(s)
	entries := append(setting.ExtraRW.In(s), workspace)
	for _, profile := range chosen {
		entries = append(entries, profile.Write...)
	}
	return entries
}

// liesUnder compares both by name and by where the links lead.
func liesUnder(s *setting.Settings, path string, entries []string) bool {
	target, _ := filepath.EvalSymlinks(path)
	return slices.ContainsFunc(s.Expand(entries...), func(dir string) bool {
		realDir, _ := filepath.EvalSymlinks(dir)
		return sandbox.Within(path, dir) || sandbox.Within(path, realDir) || sandbox.Within(target, realDir)
	})
}
