package profiles

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"nullray/profiles/setting"
	"nullray/profiles/userfile"
	"nullray/sandbox"
)

type kubeconfig struct {
	Current  string `yaml:"current-context"`
	Contexts []struct {
		Name    string
		Context struct{ Cluster string }
	}
	Clusters []struct {
		Name    string
		Cluster struct{ Server string }
	}
}

// fitKube grants the API server, if the user has allowed the kubeconfig as a secret.
func fitKube(s *setting.Settings, p *Profile, writable []string) error {
	paths := s.Expand("$KUBECONFIG")
	if len(paths) == 0 {
		paths = s.Expand("~/.kube/config")
	}
	// As for kubectl, the first file that gives a value wins.
	var merged kubeconfig
	var allowed []string
	for _, path := range paths {
		if !liesUnder(s, path, setting.SecretsAllow.In(s)) {
			continue
		}
		config, err := readKubeconfig(path)
		if err != nil {
			return fmt.Errorf("profile kube: %w", err)
		}
		// A file that commands can change must not choose where they may connect.
		if allowed = append(allowed, path); !liesUnder(s, path, writable) {
			merged.Current = cmp.Or(merged.Current, config.Current)
			merged.Contexts, merged.Clusters = append(merged.Contexts, config.Contexts...), append(merged.Clusters, config.Clusters...)
		}
	}
	if len(allowed) == 0 {
		p.GivesAway = "it opens nothing until " + setting.SecretsAllow.Name + " names " + cmp.Or(strings.Join(paths, ", "), "your kubeconfig")
		return nil
	}
	p.Set = []string{"KUBECONFIG=" + strings.Join(allowed, ":")}
	if server, found := merged.server(); found {
		p.Hosts, p.GivesAway = []string{server}, p.GivesAway+" ("+server+")"
	} else {
		p.GivesAway += "; no kubeconfig that is out of their reach has a current context, so add the API server to " + setting.Hosts.Name
	}
	return nil
}

func readKubeconfig(path string) (config kubeconfig, err error) {
	text, err := userfile.ReadText(path)
	if errors.Is(err, fs.ErrNotExist) {
		return config, nil
	} else if err != nil {
		return config, err
	}
	if err := yaml.Unmarshal([]byte(text), &config); err != nil {
		return config, fmt.Errorf("%s: %w", path, err)
	}
	return config, nil
}

func (k kubeconfig) server() (hostPort string, found bool) {
	for _, context := range k.Contexts {
		for _, cluster := range k.Clusters {
			if context.Name != k.Current || cluster.Name != context.Context.Cluster {
				continue
			}
			server, err := url.Parse(cluster.Cluster.Server)
			if err != nil || server.Hostname() == "" {
				return "", false
			}
			return net.JoinHostPort(server.Hostname(), cmp.Or(server.Port(), map[string]string{"http": "80"}[server.Scheme], "443")), true
		}
	}
	return "", false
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
	return slices.ContainsFunc(entries, func(entry string) bool {
		return slices.ContainsFunc(s.Expand(entry), func(dir string) bool {
			realDir, _ := filepath.EvalSymlinks(dir)
			return sandbox.Within(path, dir) || sandbox.Within(path, realDir) || sandbox.Within(target, realDir)
		})
	})
}
