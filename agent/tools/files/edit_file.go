package files

import "nullray/agent"

const editSchema = `{"type":"object","properties":{"path":{"type":"string"},"old_string":{"type":"string"},"new_string":{"type":"string"},"replace_all":{"type":"boolean"}},"required":["path","old_string","new_string"]}`

type editArgs struct {
	Path string
	Old  *string    `json:"old_string"`
	New  *string    `json:"new_string"`
	All  agent.Flag `json:"replace_all"`
}

func (a editArgs) edits() ([]edit, error) {
	switch {
	case a.Old == nil:
		return nil, agent.Missing("old_string")
	case a.New == nil:
		return nil, agent.Missing("new_string")
	}
	return []edit{{Path: a.Path, Replace: &replacement{*a.Old, *a.New, bool(a.All)}}}, nil
}

func (a editArgs) action(k *Kit) (agent.Action, error) { return k.editAction(a) }

func (k *Kit) editFile() agent.Tool {
	return defineEdit[editArgs](k, agent.Tool{
		Name:        "edit_file",
		Essential:   true,
		Description: "Replace old_string, which must match exactly and once, unless replace_all.",
		Schema:      editSchema,
		Brief:       &agent.Brief{Description: "Replace old_string, copied exactly from the file, with new_string.", Arguments: []string{"path", "old_string", "new_string"}},
	})
}
