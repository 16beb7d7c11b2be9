// Package files holds the tools that read, search and edit files, one a file. Each has two
// halves: the agent's reads the model's arguments, and the cell's does the work.
package files

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"nullray/agent"
	"nullray/agent/app"
	"nullray/agent/internal/shorten"
	"nullray/jail/cell/capture"
	"nullray/jail/cell/inside"
	"nullray/jail/wire"
	"nullray/profiles/setting"
)

// Serve answers the tools' calls in a cell.
func Serve(mux wire.Mux, files *inside.Files) {
	s := &server{files: files}
	readMethod.Handle(mux, s.read)
	listMethod.Handle(mux, s.list)
	grepMethod.Handle(mux, s.grep)
	globMethod.Handle(mux, s.glob)
	changeMethod.Handle(mux, s.change)
}

// server is the cell's half.
type server struct {
	files    *inside.Files
	changing sync.Mutex
}

// Kit is the agent's half, for one conversation.
type Kit struct {
	workspace    string
	root         *os.Root
	cell         func() *capture.Client
	settings     func() *setting.Settings
	knowsPatches func() bool

	mu   sync.Mutex
	seen map[string]digest // each file as the model last read or wrote it
}

// New makes the tools of one conversation.
func New(a *app.App) *Kit {
	return &Kit{workspace: a.Workspace, root: a.Root, cell: a.Cell, settings: a.Settings, seen: map[string]digest{},
		knowsPatches: func() bool { return a.Client.Facts().ApplyPatch }}
}

// Readers are the tools that change nothing.
func (k *Kit) Readers() []agent.Tool {
	return []agent.Tool{k.readFile(), k.listDir(), k.grepFiles(), k.globFiles()}
}

// Tools are all of them.
func (k *Kit) Tools() []agent.Tool {
	return append(k.Readers(), k.writeFile(), k.editFile(), k.applyEdits(), k.applyPatch())
}

// shorten cleans a path, and makes one inside the workspace relative. It is for
// tidy results only: the cell decides what a path may reach.
func (k *Kit) shorten(path string) string {
	if relative, err := filepath.Rel(k.workspace, path); err == nil && filepath.IsLocal(relative) {
		path = "./" + relative
	}
	clean := filepath.Clean(path)
	if strings.HasPrefix(clean, "~/") && !strings.HasPrefix(path, "~/") {
		return "./" + clean // a folder of that name, which the cell must not take for the home
	}
	return clean
}

// suggest names the file that the model likely meant, when it has put made-up folders before it.
func (k *Kit) suggest(paths []string) string {
	const deepest = 32
	if len(paths) != 1 {
		return ""
	}
	parts := strings.Split(k.shorten(paths[0]), "/")
	for skip := range min(len(parts), deepest) {
		path := strings.Join(parts[skip:], "/")
		if _, err := k.root.Lstat(path); err == nil && skip == 0 {
			break
		} else if err == nil {
			return fmt.Sprintf("\nThe workspace has %q. If you meant that, use exactly that path.", path)
		}
	}
	return ""
}

func (k *Kit) remember(path string, content digest) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.seen[path] = content
}

// Observe follows the conversation: in another one, the model has read nothing yet.
func (k *Kit) Observe(event agent.Event) {
	if _, replaced := event.(agent.Replaced); replaced {
		k.mu.Lock()
		defer k.mu.Unlock()
		clear(k.seen)
	}
}

func (k *Kit) recall(path string) digest {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.seen[path]
}

// arguments is a tool's decoded arguments. action also refuses incomplete ones.
type arguments interface {
	action(*Kit) (agent.Action, error)
}

// define completes a tool with the decoding of its arguments.
func define[Args arguments](k *Kit, tool agent.Tool, run func(context.Context, Args, agent.Call) (agent.Result, error)) agent.Tool {
	decode := func(raw json.RawMessage) (args Args, action agent.Action, err error) {
		args, err = agent.Decode[Args](raw)
		if err == nil {
			action, err = args.action(k)
		}
		return args, action, err
	}
	tool.Touches = func(raw json.RawMessage) (agent.Action, error) {
		_, action, err := decode(raw)
		return action, err
	}
	tool.Run = func(ctx context.Context, call agent.Call) (result agent.Result) {
		args, action, err := decode(call.Args)
		if err == nil {
			result, err = run(ctx, args, call)
		}
		if errors.Is(err, wire.ErrClosed) {
			err = fmt.Errorf("the cell ended during the call, perhaps at its memory cap; the next call gets a new one: %w", err)
		}
		if err != nil {
			return agent.Failure("%s", shorten.Output(err.Error())+k.suggest(action.Paths))
		}
		return result
	}
	return tool
}
