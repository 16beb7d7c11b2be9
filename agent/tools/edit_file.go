package tools

import "nullray/agent"

const editSchema = `{"type":"object","properties":{"path":{"type":"string"},"old_string":{"type":"string"},"new_string":{"type":"string"},"replace_all":{"type":"boolean"}},"required":["path","old_string","new_string"]}`

type editArgs struct {
	Path string
	Old  *string `json:"old_string"`
	New  *string `json:"new_string"`
	All  flag    `json:"replace_all"`
}

func (a editArgs) edits() ([]edit, error) {
	switch {
	case a.Old == nil:
		return nil, missing("old_string")
	case a.New == nil:
		return nil, missing("new_string")
	}
	return []edit{{Path: a.Path, Replace: replacement{*a.Old, *a.New, bool(a.All)}}}, nil
}

func (a editArgs) action(k *kit) (agent.Action, error) { return k.editAction(a) }

func (k *kit) editFile() agent.Tool {
	return defineEdit[editArgs](k, agent.Tool{
		Name:        "edit_file",
		Essential:   true,
		Description: "Replace old_string, which must match exactly and once, unless replace_all.",
		Schema:      editSchema,
		Brief:       &agent.Brief{Description: "Replace old_string, copied exactly from the file, with new_string.", Arguments: []string{"path", "old_string", "new_string"}},
	})
}
