package files

import (
	"fmt"

	"nullray/agent"
)

const maxEdits = 500

type batchArgs struct{ Edits []editArgs }

func (a batchArgs) edits() (all []edit, err error) {
	switch {
	case len(a.Edits) == 0:
		return nil, agent.Missing("edits")
	case len(a.Edits) > maxEdits:
		return nil, fmt.Errorf("one call takes at most %d edits; split them", maxEdits)
	}
	for i, args := range a.Edits {
		one, err := args.edits()
		if err != nil {
			return nil, fmt.Errorf("edit %d: %w", i+1, err)
		}
		all = append(all, one...)
	}
	return all, nil
}

func (a batchArgs) action(k *Kit) (agent.Action, error) { return k.editAction(a) }

func (k *Kit) applyEdits() agent.Tool {
	return defineEdit[batchArgs](k, agent.Tool{
		Name:        "apply_edits",
		Rare:        true,
		Description: "Make several edit_file edits, in order, in any files: all or none.",
		Schema:      `{"type":"object","properties":{"edits":{"type":"array","items":` + editSchema + `}},"required":["edits"]}`,
	})
}
