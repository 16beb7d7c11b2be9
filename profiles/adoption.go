package profiles

import (
	"nullray/profiles/providers"
	"nullray/profiles/setting"
	"nullray/sandbox/inspect"
)

// OtherAgents is the inspector's job of reading other agents' settings.
const OtherAgents inspect.Job[*setting.Settings, providers.Found] = "other agents' settings"

// loginFiles hold sign-ins that cannot be adopted. The inspector names them, and cannot open them.
var loginFiles = []string{"~/.claude/.credentials.json", "$CLAUDE_CONFIG_DIR/.credentials.json", "~/.gemini/oauth_creds.json", "~/.qwen/oauth_creds.json"}

// Adopt gives what the user has set in other agents, unless adoption is off. Their files
// may name any variable as the key, so this inspector is given the environment.
func Adopt(s *setting.Settings) providers.Found {
	if !setting.Adopt.In(s) || s.Dirs.Home == "" {
		return providers.Found{}
	}
	files := existing(listedIn(s, "adopted"))
	if len(files) == 0 && len(existing(s.Expand(loginFiles...))) == 0 {
		return providers.Found{}
	}
	found, err := OtherAgents.Ask(inspect.Reading(files...), s)
	if err != nil {
		return providers.Found{Skipped: []string{err.Error()}}
	}
	return found
}
