// Package tools holds the file, search and shell tools, one a file. Each has two
// halves: the agent's reads the model's arguments, and the cell's does the work.
package tools

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"

	"nullray/agent"
	"nullray/agent/app"
	"nullray/jail/cell"
	"nullray/jail/wire"
)

// Serve answers the tools' calls in a cell.
func Serve(mux wire.Mux, files *cell.Files) {
	s := &server{files: files}
	readMethod.Handle(mux, s.read)
	listMethod.Handle(mux, s.list)
	grepMethod.Handle(mux, s.grep)
	globMethod.Handle(mux, s.glob)
	changeMethod.Handle(mux, s.change)
}

// server is the cell's half.
type server struct {
	files    *cell.Files
	changing sync.Mutex
}

// kit is the agent's half, for one conversation.
type kit struct {
	workspace string
	root      *os.Root
	cell      func() *cell.Client
	tasks     tasks

	mu   sync.Mutex
	seen map[string]digest // each file as the model last read or wrote it
}

// Install gives an App the tools.
func Install(a *app.App) error {
	k := &kit{workspace: a.Workspace, root: a.Root, cell: a.Cell, tasks: tasks{app: a}, seen: map[string]digest{}}
	a.Tools = append(a.Tools, k.readFile(), k.listDir(), k.grepFiles(), k.globFiles(), k.writeFile(), k.editFile(), k.applyEdits(), k.runShell())
	a.Observers = append(a.Observers, k.forgetReads)
	a.OnClose = append(a.OnClose, k.tasks.stopAll)
	return nil
}

// shorten cleans a path, and makes one inside the workspace relative. It is for
// tidy results only: the cell decides what a path may reach.
func (k *kit) shorten(path string) string {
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
func (k *kit) suggest(paths []string) string {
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

func (k *kit) remember(path string, content digest) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.seen[path] = content
}

// forgetReads follows the conversation: in another one, the model has read nothing yet.
func (k *kit) forgetReads(event agent.Event) {
	if _, replaced := event.(agent.Replaced); replaced {
		k.mu.Lock()
		defer k.mu.Unlock()
		clear(k.seen)
	}
}

func (k *kit) recall(path string) digest {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.seen[path]
}

// arguments is a tool's decoded arguments. action also refuses incomplete ones.
type arguments interface {
	action(*kit) (agent.Action, error)
}

// define completes a tool with the decoding of its arguments.
func define[Args arguments](k *kit, tool agent.Tool, run func(context.Context, Args, agent.Call) (agent.Result, error)) agent.Tool {
	decode := func(raw json.RawMessage) (args Args, action agent.Action, err error) {
		if args, err = agent.Decode[Args](raw); err == nil {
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
			return agent.Failure("%s", Clip(err.Error())+k.suggest(action.Paths))
		}
		return result
	}
	return tool
}

func missing(name string) error { return fmt.Errorf("the argument %s is missing", name) }

// flag also takes the quoted form that small models write.
type flag bool

func (f *flag) UnmarshalJSON(data []byte) error {
	value, err := strconv.ParseBool(unquoted(data, "false"))
	if err != nil {
		return &json.UnmarshalTypeError{Value: "value " + string(data) + "; give true or false"}
	}
	*f = flag(value)
	return nil
}

func unquoted(data []byte, absent string) string {
	if text := strings.Trim(string(data), `"`); text != "" && text != "null" {
		return text
	}
	return absent
}
