package egress

import (
	"fmt"
	"path/filepath"
	"slices"

	"nullray/profiles"
)

// ProjectOrigin is the origin of a Project's grants.
const ProjectOrigin = "always in this project"

// Project keeps the hosts that the user has allowed for good in one workspace.
// They are kept outside it, so a repository cannot grant itself any.
type Project struct {
	file profiles.StateFile[[]string]
}

// ProjectOf touches no file yet.
func ProjectOf(dirs profiles.Dirs, workspace string) Project {
	return Project{profiles.StateFile[[]string]{Dirs: dirs, Name: filepath.Join("hosts", profiles.ProjectID(workspace)+".json"), Version: 1}}
}

// Grants reads the hosts.
func (p Project) Grants() (grants []profiles.HostGrant, err error) {
	texts, err := p.file.Read()
	if err != nil {
		return nil, err
	}
	if grants, err = profiles.ParseHostGrants(texts, ProjectOrigin); err != nil {
		return nil, fmt.Errorf("%s: %w", p.file.Path(), err)
	}
	return grants, nil
}

// Set adds a host, or removes it and all that it covers.
func (p Project) Set(host profiles.Host, allowed bool) error {
	return p.file.Update(func(texts *[]string) error {
		*texts = slices.DeleteFunc(*texts, func(text string) bool {
			stored, err := profiles.ParseHost(text)
			return text == host.String() || !allowed && err == nil && host.Covers(stored)
		})
		if allowed {
			*texts = append(*texts, host.String())
		}
		return nil
	})
}
