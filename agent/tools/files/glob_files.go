package files

import (
	"context"
	"errors"
	"io/fs"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"nullray/agent"
	"nullray/agent/internal/tree"
	"nullray/jail/wire"
	"nullray/sandbox/safetext"
)

const (
	globMethod = wire.Method[scope, string]("tools.glob")
	maxPaths   = 500
)

type globArgs struct{ Pattern string }

// split gives the folder that the pattern names outright, where the walk starts.
func (a globArgs) split(k *Kit) (folder, glob string) {
	folder, glob = doublestar.SplitPattern(a.Pattern)
	if strings.Contains(a.Pattern, "/") && glob != "" {
		return k.shorten(folder), glob
	}
	return k.shorten(folder), anyDepth(glob)
}

func (a globArgs) action(k *Kit) (agent.Action, error) {
	if a.Pattern == "" {
		return agent.Action{}, agent.Missing("pattern")
	}
	folder, _ := a.split(k)
	return agent.Action{Family: agent.Glob, Paths: []string{folder}}, nil
}

func (k *Kit) globFiles() agent.Tool {
	return define(k, agent.Tool{
		Name:        "glob_files",
		Description: "Find files by pattern, such as *.go (any depth) or src/**/*.ts. Skips what git ignores.",
		Schema:      `{"type":"object","properties":{"pattern":{"type":"string"}},"required":["pattern"]}`,
		Parallel:    true,
	}, func(ctx context.Context, args globArgs, call agent.Call) (agent.Result, error) {
		folder, glob := args.split(k)
		text, err := globMethod.Call(ctx, k.cell(), scope{Path: folder, Glob: glob, Unreadable: call.Unreadable})
		return agent.Result{Text: text}, err
	})
}

func (s *server) glob(ctx context.Context, where scope) (string, error) {
	walk := s.newSearch(where, maxPaths)
	walk.inspect = func(_ *tree.Dir, _ tree.Entry, path string) []string { return []string{safetext.Line(path)} }
	text, err := walk.run(ctx)
	if errors.Is(err, fs.ErrNotExist) {
		return "[no matches: there is no folder " + where.Path + "]", nil
	}
	return text, err
}
