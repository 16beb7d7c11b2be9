package main

import (
	"nullray/agent/app"
	"nullray/agent/checkpoint/rewind"
	"nullray/agent/controls"
	"nullray/agent/prompt"
	"nullray/agent/session"
	"nullray/agent/tools"
	"nullray/jail"
)

// features is all that the agent can do. An earlier one's wrappers go around a later one's.
func features(_ jail.Start) []app.Feature {
	return []app.Feature{
		tools.Install,
		session.Install,
		rewind.Install,
		prompt.Install,
		controls.Install,
	}
}
