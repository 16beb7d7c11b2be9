package profiles

import (
	"nullray/profiles/providers"
	"nullray/profiles/setting"
	"nullray/sandbox/inspect"
)

// OtherAgents is the inspector's job of reading other agents' settings.
const OtherAgents inspect.Job[*setting.Settings, providers.Found] = "other agents' settings"

// Adopt gives what the user has set in other agents, unless adoption is off. Their files
// may name any variable as the key, so this inspector is given the environment.
func Adopt(s *setting.Settings) providers.Found {
	if !setting.Adopt.In(s) || s.Dirs.Home == "" {
		return providers.Found{}
	}
	files := existing(listedIn(s, "adopted"))
	if len(files) == 0 {
		return providers.Found{}
	}
	found, err := OtherAgents.Ask(inspect.Reading(files...), s)
	if err != nil {
		return providers.Found{Skipped: []string{err.Error()}}
	}
	return found
}
