package files

import (
	"context"
	"errors"
	"io/fs"
	"path/filepath"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"nullray/agent"
	"nullray/agent/internal/tree"
	"nullray/jail/wire"
)

const globMethod = wire.Method[scope, string]("tools.glob")

type globArgs struct{ Pattern, Path string }

// split gives the folder that the pattern names outright, where the walk starts.
func (a globArgs) split(k *Kit) (folder, glob string) {
	folder, glob = doublestar.SplitPattern(a.Pattern)
	if !filepath.IsAbs(folder) && a.Path != "" {
		folder = a.Path + "/" + folder
	}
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
		Schema:      `{"type":"object","properties":{"pattern":{"type":"string"},"path":{"type":"string"}},"required":["pattern"]}`,
		Parallel:    true,
	}, func(ctx context.Context, args globArgs, call agent.Call) (agent.Result, error) {
		folder, glob := args.split(k)
		text, err := globMethod.Call(ctx, k.cell(), scope{Path: folder, Glob: glob, Unreadable: call.Unreadable})
		return agent.Result{Text: text}, err
	})
}

func (s *server) glob(ctx context.Context, where scope) (string, error) {
	walk := s.newSearch(where)
	walk.inspect = func(*tree.Dir, tree.Entry, string) hits { return hits{count: 1} }
	err := walk.run(ctx)
	if errors.Is(err, fs.ErrNotExist) {
		return "[no matches: there is no folder " + where.Path + "]", nil
	}
	return listFiles(walk.results, filesMode, 0), err
}
