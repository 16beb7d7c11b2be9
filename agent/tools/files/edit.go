package files

import (
	"context"
	"errors"
	"io/fs"

	"slices"
	"strings"

	"nullray/agent"
	"nullray/agent/tools/files/patch"
)

// edit is what write_file, edit_file, apply_edits and apply_patch all come down to.
// It has one of Content, Replace and Remove, or else Hunks, MoveTo or both.
type edit struct {
	Path    string
	Content *string // the whole file
	Replace *replacement
	Remove  bool
	Hunks   []patch.Hunk
	MoveTo  string
}

type editArguments interface {
	arguments
	edits() ([]edit, error)
}

func defineEdit[Args editArguments](k *Kit, tool agent.Tool) agent.Tool {
	tool.Gate = agent.GateWrite
	return define(k, tool, func(ctx context.Context, args Args, _ agent.Call) (agent.Result, error) {
		edits, err := args.edits()
		if err != nil {
			return agent.Result{}, err
		}
		reply, err := k.change(ctx, changeRequest{Edits: edits})
		for path, content := range reply.Known {
			k.remember(path, content)
		}
		return agent.Result{Text: reply.Summary, Diff: reply.Diff}, err
	})
}

func (k *Kit) editAction(args editArguments) (agent.Action, error) {
	edits, err := args.edits()
	action := agent.Action{Family: agent.Edit, Preview: func(ctx context.Context) string {
		reply, _ := k.change(ctx, changeRequest{Edits: edits, Preview: true}) // the call itself will report a fault
		return reply.Diff
	}}
	for _, e := range edits {
		if e.Path == "" {
			return action, agent.Missing("path")
		}
		for _, path := range [...]string{e.Path, e.MoveTo} {
			if path != "" && !slices.Contains(action.Paths, path) {
				action.Paths = append(action.Paths, path)
			}
		}
		if (e.Remove || e.MoveTo != "") && !k.holds(e.Path) {
			action.Destroys = "it removes a file outside the workspace"
		}
	}
	return action, err
}

// holds reports whether a path is in the workspace, where a checkpoint covers it.
func (k *Kit) holds(path string) bool {
	path = k.shorten(path)
	_, err := k.root.Lstat(path)
	return !strings.HasPrefix(path, "~/") && (err == nil || errors.Is(err, fs.ErrNotExist))
}

func (k *Kit) change(ctx context.Context, request changeRequest) (changeReply, error) {
	request.Seen = map[string]digest{}
	for i := range request.Edits {
		e := &request.Edits[i]
		for _, path := range [...]*string{&e.Path, &e.MoveTo} {
			if *path != "" {
				*path = k.shorten(*path)
				request.Seen[*path] = k.recall(*path)
			}
		}
	}
	return changeMethod.Call(ctx, k.cell(), request)
}
