package egress

import (
	"fmt"
	"path/filepath"
	"slices"

	"nullray/profiles/setting"
)

// ProjectOrigin is the origin of a Project's grants.
const ProjectOrigin = "always in this project"

// Project keeps the hosts that the user has allowed for good in one workspace.
// They are kept outside it, so a repository cannot grant itself any.
type Project struct {
	file setting.StateFile[[]string]
}

// ProjectOf touches no file yet.
func ProjectOf(dirs setting.Dirs, workspace string) Project {
	return Project{setting.StateFile[[]string]{Dirs: dirs, Name: filepath.Join("hosts", setting.ProjectID(workspace)+".json"), Version: 1}}
}

// Grants reads the hosts.
func (p Project) Grants() (grants []setting.HostGrant, err error) {
	texts, err := p.file.Read()
	if err != nil {
		return nil, err
	}
	grants, err = setting.ParseHostGrants(texts, ProjectOrigin)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", p.file.Path(), err)
	}
	return grants, nil
}

// Set adds a host, or removes it and all that it covers.
func (p Project) Set(host setting.Host, allowed bool) error {
	return p.file.Update(func(texts *[]string) error {
		*texts = slices.DeleteFunc(*texts, func(text string) bool {
			stored, err := setting.ParseHost(text)
			return text == host.String() || !allowed && err == nil && host.Covers(stored)
		})
		if allowed {
			*texts = append(*texts, host.String())
		}
		return nil
	})
}
