package files

import "nullray/agent"

type writeArgs struct {
	Path    string
	Content *string
}

func (a writeArgs) edits() ([]edit, error) {
	if a.Content == nil {
		return nil, agent.Missing("content")
	}
	return []edit{{Path: a.Path, Content: a.Content}}, nil
}

func (a writeArgs) action(k *Kit) (agent.Action, error) { return k.editAction(a) }

func (k *Kit) writeFile() agent.Tool {
	return defineEdit[writeArgs](k, agent.Tool{
		Name:        "write_file",
		Essential:   true,
		Description: "Create a file and its folders, or replace whole one that you have read.",
		Schema:      `{"type":"object","properties":{"path":{"type":"string"},"content":{"type":"string"}},"required":["path","content"]}`,
	})
}
