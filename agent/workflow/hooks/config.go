package hooks

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"nullray/profiles/userfile/strictjson"
)

type event string

const (
	preToolUse        event = "PreToolUse"
	postToolUse       event = "PostToolUse"
	userPromptSubmit  event = "UserPromptSubmit"
	permissionRequest event = "PermissionRequest"
	permissionDenied  event = "PermissionDenied"
	subagentStart     event = "SubagentStart"
	subagentStop      event = "SubagentStop"
	notification      event = "Notification"
	sessionStart      event = "SessionStart"
	sessionEnd        event = "SessionEnd"
	stop              event = "Stop"
	preCommit         event = "PreCommit"
)

var events = [...]event{preToolUse, postToolUse, userPromptSubmit, permissionRequest, permissionDenied,
	subagentStart, subagentStop, notification, sessionStart, sessionEnd, stop, preCommit}

type hook struct {
	event   event
	command string
	file    string
}

// parseHooks is strict, since a hook that is skipped may be a guard.
func parseHooks(name, text string) (all []hook, err error) {
	file, err := strictjson.Decode[map[string]json.RawMessage](name, text)
	if err != nil {
		return nil, err
	}
	for _, key := range slices.Sorted(maps.Keys(file)) {
		at := slices.IndexFunc(events[:], func(e event) bool { return strings.EqualFold(string(e), strings.TrimSpace(key)) })
		if at < 0 {
			return nil, strictjson.LineError(name, text, key, fmt.Errorf("%q is not an event; use one of %v", key, events))
		}
		commands := make([]string, 1)
		if json.Unmarshal(file[key], &commands[0]) != nil && json.Unmarshal(file[key], &commands) != nil {
			return nil, strictjson.LineError(name, text, key, fmt.Errorf(`%s needs a list of commands, such as ["./check.sh"]`, key))
		}
		for _, command := range commands {
			if strings.TrimSpace(command) != "" {
				all = append(all, hook{events[at], command, name})
			}
		}
	}
	return all, nil
}
