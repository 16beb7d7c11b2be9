package files

import (
	"fmt"

	"nullray/agent"
	"nullray/agent/tools/files/patch"
)

type patchArgs struct{ Input string }

func (a patchArgs) edits() (all []edit, err error) {
	if a.Input == "" {
		return nil, agent.Missing("input")
	}
	files, err := patch.Parse(a.Input)
	if len(files) > maxEdits {
		return nil, fmt.Errorf("one patch takes at most %d files; split it", maxEdits)
	}
	for _, file := range files {
		e := edit{Path: file.Path, Remove: file.Operation == patch.Delete, Hunks: file.Hunks, MoveTo: file.MoveTo}
		if file.Operation == patch.Add {
			e.Content = &file.Content
		}
		all = append(all, e)
	}
	return all, err
}

func (a patchArgs) action(k *Kit) (agent.Action, error) { return k.editAction(a) }

func (k *Kit) applyPatch() agent.Tool {
	return defineEdit[patchArgs](k, agent.Tool{
		Name: "apply_patch",
		Description: "Add, change, move and delete files, all or none. input is the whole patch:\n" +
			"*** Begin Patch\n*** Add File: PATH\n+line\n*** Update File: PATH\n*** Move to: PATH (optional)\n" +
			"@@ a line above, such as the function's head (optional)\n context, 3 lines\n-old\n+new\n*** Delete File: PATH\n*** End Patch",
		Schema: `{"type":"object","properties":{"input":{"type":"string"}},"required":["input"]}`,
		Suits:  k.knowsPatches,
	})
}
