package main

import (
	"nullray/agent/app"
	"nullray/agent/artifact"
	"nullray/agent/auto"
	"nullray/agent/checkpoint/rewind"
	"nullray/agent/compact"
	"nullray/agent/controls"
	"nullray/agent/crew"
	"nullray/agent/doors"
	"nullray/agent/hooks"
	"nullray/agent/loops"
	"nullray/agent/mcp"
	"nullray/agent/memory"
	"nullray/agent/plan"
	"nullray/agent/prompt"
	"nullray/agent/providers"
	"nullray/agent/question"
	"nullray/agent/rag"
	"nullray/agent/repomap"
	"nullray/agent/review"
	"nullray/agent/runlog"
	"nullray/agent/session"
	"nullray/agent/skills"
	"nullray/agent/todo"
	"nullray/agent/tools"
	"nullray/agent/vcs"
	"nullray/agent/verify"
	"nullray/agent/web"
	"nullray/jail"
	"nullray/profiles"
)

// features is all that the agent can do. An earlier one's wrappers go around a later one's.
func features(start jail.Start) []app.Feature {
	if profiles.Review.In(start.Settings) || profiles.Hunting(start.Settings) {
		// None of these takes instructions, skills, hooks or servers from the workspace.
		return []app.Feature{
			tools.Install, compact.Install, session.Install, providers.Install, controls.Install, review.Install, loops.Install, providers.Media(start.FilesFor),
		}
	}
	return []app.Feature{
		tools.Install,
		artifact.Install,
		runlog.Install,
		compact.Install, // outermost of the requests' wrappers, which then see the new history
		hooks.Install,   // the rest see a call as the hooks leave it
		session.Install,
		rewind.Install,
		doors.Install,
		providers.Install,
		prompt.Install,
		controls.Install,
		vcs.Install,
		repomap.Install,
		rag.Install,
		memory.Install,
		question.Install,
		todo.Install,
		crew.InstallDirection,
		plan.Install, // its budget covers the work of the next three
		crew.Install,
		auto.Install,
		verify.Install,
		hooks.InstallLint,
		mcp.Install,
		web.Install,
		skills.Install,
		skills.InstallCommands,
		review.Install,
		loops.Install,                   // last of the requests' wrappers
		providers.Media(start.FilesFor), // innermost, as it takes the prompt
	}
}
