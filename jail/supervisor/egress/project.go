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

// Add stores a rule.
func (p Project) Add(rule setting.Rule) error {
	return p.file.Update(func(texts *[]string) error {
		if !slices.Contains(*texts, rule.String()) {
			*texts = append(*texts, rule.String())
		}
		return nil
	})
}

// Remove takes away the rules for a host, and for all that it covers.
func (p Project) Remove(host setting.Host) error {
	return p.file.Update(func(texts *[]string) error {
		*texts = slices.DeleteFunc(*texts, func(text string) bool {
			stored, err := setting.ParseRule(text)
			return err == nil && (stored.Host == host || host.Covers(stored.Host))
		})
		return nil
	})
}
