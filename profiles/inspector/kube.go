package inspector

import (
	"cmp"
	"fmt"
	"net"
	"net/url"

	"go.yaml.in/yaml/v3"

	"nullray/sandbox/inspect"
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

func findKubeServer(files []inspect.File) (string, error) {
	// As for kubectl, the first file that gives a value wins.
	var merged kubeconfig
	for _, file := range files {
		var config kubeconfig
		if err := yaml.Unmarshal([]byte(file.Text), &config); err != nil {
			return "", fmt.Errorf("%s: %w", file.Name, err)
		}
		merged.Current = cmp.Or(merged.Current, config.Current)
		merged.Contexts = append(merged.Contexts, config.Contexts...)
		merged.Clusters = append(merged.Clusters, config.Clusters...)
	}
	return merged.server(), nil
}

func (k kubeconfig) server() string {
	for _, context := range k.Contexts {
		for _, cluster := range k.Clusters {
			if context.Name != k.Current || cluster.Name != context.Context.Cluster {
				continue
			}
			server, err := url.Parse(cluster.Cluster.Server)
			if err != nil || server.Hostname() == "" {
				return ""
			}
			usualPort := "443"
			if server.Scheme == "http" {
				usualPort = "80"
			}
			return net.JoinHostPort(server.Hostname(), cmp.Or(server.Port(), usualPort))
		}
	}
	return ""
}
