package files

import (
	"context"
	"fmt"

	"nullray/agent"
	"nullray/agent/internal/tree"
	"nullray/jail/wire"
	"nullray/sandbox"
	"nullray/sandbox/safetext"
)

const listMethod = wire.Method[string, string]("tools.list")

type listArgs struct{ Path string }

func (a listArgs) action(k *Kit) (agent.Action, error) {
	return agent.Action{Family: agent.Read, Paths: []string{k.shorten(a.Path)}}, nil
}

func (k *Kit) listDir() agent.Tool {
	return define(k, agent.Tool{
		Name:        "list_dir",
		Essential:   true,
		Description: "List a folder.",
		Schema:      `{"type":"object","properties":{"path":{"type":"string"}},"required":["path"]}`,
		Parallel:    true,
	}, func(ctx context.Context, args listArgs, _ agent.Call) (agent.Result, error) {
		text, err := listMethod.Call(ctx, k.cell(), k.shorten(args.Path))
		return agent.Result{Text: text}, err
	})
}

func (s *server) list(_ context.Context, path string) (string, error) {
	dir, err := s.openDir(path)
	if err != nil {
		return "", err
	}
	defer dir.Close()
	if len(dir.Entries) == 0 {
		return "[an empty folder]", nil
	}
	var out page
	for _, entry := range dir.Entries {
		if !out.add(safetext.Line(describeEntry(dir, entry))) {
			return fmt.Sprintf("%s[%d more; use glob_files]", out.String(), len(dir.Entries)-out.lines), nil
		}
	}
	return out.String(), nil
}

func (s *server) openDir(path string) (*tree.Dir, error) {
	file, err := s.files.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if info, err := file.Stat(); err == nil && !info.IsDir() {
		return nil, fmt.Errorf("%s is not a folder; use read_file", path)
	}
	if abs := s.files.Abs(path); abs == s.files.Root() {
		return tree.SubfolderOf(s.files.Top(), abs).Open(file)
	}
	return tree.Open(file)
}

func describeEntry(dir *tree.Dir, entry tree.Entry) string {
	switch entry.Kind {
	case tree.Folder:
		return entry.Name + "/"
	case tree.Link:
		if target, err := sandbox.ReadLinkAt(dir.FD(), entry.Name); err == nil {
			return entry.Name + " -> " + target
		}
	}
	return entry.Name
}
