package profiles

import (
	"path/filepath"

	"nullray/profiles/setting"
	"nullray/sandbox"
	"nullray/sandbox/layer"
)

func layersFolder(s *setting.Settings) string { return filepath.Join(s.Dirs.Cache, "projects") }

// OpenLayers gives the store of the projects' layers, or nil if there is no cache folder.
func OpenLayers(s *setting.Settings, workspace string) *layer.Store {
	if s.Dirs.Cache == "" {
		return nil
	}
	return layer.Open(layersFolder(s), workspace, setting.LayerQuota.In(s))
}

// projectLayer is the folder that a workspace's cells keep from run to run.
func projectLayer(s *setting.Settings, workspace string) string {
	return sandbox.RealPath(filepath.Join(layersFolder(s), setting.ProjectID(workspace)))
}
