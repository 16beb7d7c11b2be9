// Package agent is the loop: ask the model, run the tools that it calls, repeat.
// It has no user interface and no storage; it only emits events.
package agent

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"strings"

	"nullray/agent/model"
)

// Gate is how much a call can do. The user's gate caps it.
type Gate int

// The gates. Each includes those before it.
const (
	GateRead Gate = iota
	GateWrite
	GateShell
	GateDestroy
)

func (g Gate) String() string {
	return [...]string{"read-only tools", "file writes", "commands", "destructive operations"}[g]
}

// Tool is something that the model can call.
type Tool struct {
	Name        string
	Description string
	Schema      string // of the arguments, as JSON
	Gate        Gate
	// Parallel calls only read, so neighbouring ones run side by side.
	Parallel bool
	// Rare tools are listed by name alone, until the model looks them up with search_tools.
	Rare bool
	// Essential tools are declared even in a lean prompt, where all others are rare.
	Essential bool
	// Suits, when set, says whether the model should be told of the tool. Any model may call it.
	Suits func() bool
	// Brief, when set, is what a lean prompt declares.
	Brief *Brief
	// Whole results reach the model as they are, not as an excerpt of an artifact.
	Whole bool
	// FollowsMode marks a tool that acts only in the cell of the mode in force, so a read-only mode may have it.
	FollowsMode bool
	// Brokered tools are confirmed by the supervisor, so the agent does not ask as well.
	Brokered bool
	// Touches tells the permission rules what a call would do. Without it, rules
	// know the tool by its name alone.
	Touches func(args json.RawMessage) (Action, error)
	Run     Runner
	// Forward, when set, gives the call that this one stands for, of this tool or another. Wrappers,
	// permissions and the user see only that one.
	Forward func(args json.RawMessage) (name, arguments string, err error)
}

// IsMCP reports whether an MCP server has the tool. That server judges its arguments.
func (t *Tool) IsMCP() bool { return strings.HasPrefix(t.Name, "mcp__") }

// Brief is a tool without its optional arguments: a small model fills in every one
// that it sees, with made-up values.
type Brief struct {
	Description string
	Arguments   []string // all are required strings
}

// Family is the name that permission rules give to a kind of tool.
type Family string

// The families, as in Edit(src/**).
const (
	Read Family = "Read"
	Grep Family = "Grep"
	Glob Family = "Glob"
	Edit Family = "Edit"
	Bash Family = "Bash"
)

// Action is what one call would do.
type Action struct {
	Family  Family
	Paths   []string // as the model gave them
	Command string   // a shell line; empty when a Bash call only polls or stops a task
	// Destroys raises the call to GateDestroy and says why. Shell lines need
	// none: they are judged on their syntax.
	Destroys string
	// Preview gives the diff that an edit would make, for an approval prompt.
	Preview func(context.Context) string
	// Describe says there what the call would do, where its arguments do not.
	Describe func(context.Context) string
}

// Call is one use of a tool.
type Call struct {
	ID   string
	Tool *Tool
	Args json.RawMessage
	// Unreadable holds the doublestar patterns of the user's Read deny rules,
	// relative to the workspace or absolute. A search skips what they match.
	Unreadable []string
	// Output, when set, takes all that a command prints, as it comes.
	Output io.Writer
	// Hold is set on a call that runs before its reply is complete, and takes its events.
	Hold func(Event)

	fault error      // why the call must not run
	early *earlyCall // has run it already
}

// Action says what the call would do.
func (c Call) Action() (Action, error) {
	if c.Tool.Touches == nil {
		return Action{}, nil
	}
	return c.Tool.Touches(c.Args)
}

// Subject is the command or the first path of the call, for a line of progress.
func (c Call) Subject() string {
	action, _ := c.Action()
	if len(action.Paths) > 0 {
		return action.Paths[0]
	}
	return action.Command
}

// Result is what a call gave. A model's mistake is a failed Result, not a Go error.
type Result struct {
	Text   string // for the model
	Failed bool
	Media  []model.Media // for the model too
	Diff   string        // for the user: what an edit changed
	// Private is set when Text came from outside the jail, though the tool that was called runs inside.
	Private bool
	// Unseen, which may be nil, is called if the model will never get this result.
	Unseen func()
}

// Failure makes a failed Result.
func Failure(format string, args ...any) Result {
	return Result{Text: fmt.Sprintf(format, args...), Failed: true}
}

// Runner carries out a call.
type Runner func(ctx context.Context, call Call) Result
