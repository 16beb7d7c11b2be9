package access

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"nullray/agent"
	"nullray/agent/app"
	"nullray/agent/internal/phrase"
	"nullray/agent/permit"
	"nullray/jail/protocol"
	"nullray/profiles/setting"
)

type elevatedArgs struct {
	Argv      []string `json:"argv"`
	Dir       string   `json:"cwd"`
	Reason    string   `json:"reason"`
	FromShell bool     `json:"from_shell"`
}

func parseArgs(raw json.RawMessage) (args elevatedArgs, err error) {
	if json.Unmarshal(raw, &args) != nil || len(args.Argv) == 0 {
		return args, errors.New(`argv must be a list of strings, such as ["apt-get","install","-y","jq"]`)
	}
	return args, nil
}

func isElevator(word string) bool {
	return slices.Contains([]string{"sudo", "doas", "pkexec"}, path.Base(word))
}

// line is the command as the user's deny rules see it: with sudo, named or not.
func (args elevatedArgs) line() string {
	var words []string
	if !isElevator(args.Argv[0]) {
		words = []string{"sudo"}
	}
	for _, arg := range args.Argv {
		word, _ := syntax.Quote(arg, syntax.LangBash) // it fails on a NUL, which the supervisor refuses
		words = append(words, word)
	}
	return strings.Join(words, " ")
}

// Tools has run_elevated, unless the user has ruled it out.
func Tools(a *app.App) []agent.Tool {
	if setting.Elevate.In(a.Settings()) == setting.ElevateDeny {
		return nil
	}
	return []agent.Tool{elevatedTool(a)}
}

func elevatedTool(a *app.App) agent.Tool {
	return agent.Tool{
		Name:        "run_elevated",
		Description: "Run one program as root outside the jail, if the user approves. No shell, no stdin; cwd defaults to /.",
		Schema: `{"type":"object","properties":{"argv":{"type":"array","items":{"type":"string"}},"cwd":{"type":"string"},` +
			`"reason":{"type":"string"}},"required":["argv","reason"]}`,
		Gate: agent.GateShell, Brokered: true, Rare: true,
		Touches: func(raw json.RawMessage) (agent.Action, error) {
			args, err := parseArgs(raw)
			if err != nil {
				return agent.Action{}, err
			}
			return agent.Action{Family: agent.Bash, Command: args.line()}, nil
		},
		Run: func(ctx context.Context, call agent.Call) agent.Result {
			args, err := parseArgs(call.Args)
			if err != nil {
				return agent.Failure("%v", err)
			}
			reply, err := protocol.Elevate.Call(ctx, a.Supervisor, protocol.Elevation(args))
			if err != nil {
				return agent.Failure("interrupted, so the command may have run in part: %v", err)
			}
			if reply.Refusal != "" {
				a.Refused(call.Tool.Name, args.line(), reply.Refusal)
			}
			return resultOf(reply)
		},
	}
}

func resultOf(e protocol.Elevated) agent.Result {
	if e.Refusal != "" {
		return agent.Failure("not run: %s", e.Refusal)
	}
	ending := cmp.Or(e.Stopped, fmt.Sprintf("exit %d", e.Status))
	return agent.Result{Text: phrase.WithNote(e.Output, "ran outside the jail, in "+e.Dir+"; "+ending), Failed: e.Status != 0, Private: true}
}

// RouteSudo turns a shell line that is one plain sudo command into a call of run_elevated.
func RouteSudo(a *app.App, call agent.Call) agent.Call {
	if call.Tool.Name != "run_shell" || !slices.ContainsFunc(strings.Fields(call.Subject()), isElevator) {
		return call
	}
	if argv, plain := permit.PlainArgv(call.Subject()); plain && len(argv) > 0 && isElevator(argv[0]) {
		call.Tool = new(elevatedTool(a))
		call.Args, _ = json.Marshal(elevatedArgs{Argv: argv, FromShell: true})
	}
	return call
}
