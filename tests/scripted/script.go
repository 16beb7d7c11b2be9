package scripted

import (
	"encoding/json"
	"errors"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"nullray/tests/harness"
)

// Command is a command of a script.
type Command = func(ts *testscript.TestScript, neg bool, args []string)

// RunScripts runs the transcripts in the package's testdata folder. Each has a model
// of its own, and $WORK for a workspace. Files under home/ go to $HOME, which lies
// outside it; $CONFIG is nullray's folder there. $MODEL_URL and $MODEL_KEY are set.
//
//	say TEXT...            queue a reply; with '<FILE', that file's text
//	call TOOL ARG...       queue a tool call. ARG is a JSON object, key=text, key:=JSON or key@=FILE
//	also TOOL ARG...       add a call to the last reply
//	think TEXT...          add reasoning to the last reply
//	capped                 end the last reply at the output cap
//	delay DURATION         hold the last reply back
//	fail STATUS TEXT...    queue an HTTP error
//	wire PROVIDER          speak anthropic or openai rather than openai-compat
//	[!] nullray ARG...     run the binary
//	exits N PROGRAM ARG... run it and want this exit status
//	requests N             want this many requests so far
//	[!] told [N] REGEXP    match what request N (by default the last) has after the model's last turn
//	[!] history, system, offered, body [N] REGEXP
//	                       match its messages, its system prompt, its tools' names (one a line) or its JSON
//	[!] field [N] PATH REGEXP   match one field of that JSON, by gjson path
//
// A script fails if the model rejects a request or runs out of replies.
func RunScripts(t *testing.T, extra ...map[string]Command) {
	commands := map[string]Command{
		"say": say, "call": call, "also": also, "think": think, "capped": capped, "delay": delay, "fail": fail, "wire": chooseWire,
		"nullray": nullray, "exits": exits, "requests": requests, "field": field,
		"told":    matcher((*Request).News),
		"history": matcher((*Request).History),
		"system":  matcher(func(r *Request) string { return r.System }),
		"offered": matcher(func(r *Request) string { return strings.Join(r.Tools, "\n") }),
		"body":    matcher(func(r *Request) string { return string(r.Body) }),
	}
	for _, more := range extra {
		maps.Copy(commands, more)
	}
	binary := harness.Binary(t)
	testscript.Run(t, testscript.Params{Dir: "testdata", Cmds: commands, Setup: func(env *testscript.Env) error { return setUp(env, binary) }})
}

type (
	serverKey struct{}
	testKey   struct{}
)

// TestOf gives a script's own test, which a command may skip.
func TestOf(ts *testscript.TestScript) testing.TB { return ts.Value(testKey{}).(testing.TB) }

// Of gives a script's model, for commands of your own.
func Of(ts *testscript.TestScript) *Server { return ts.Value(serverKey{}).(*Server) }

func setUp(env *testscript.Env, binary string) error {
	t := env.T().(testing.TB)
	server, home := New(t), filepath.Join(harness.TempDir(t), "home")
	env.Values[serverKey{}], env.Values[testKey{}] = server, t
	env.Vars = slices.Concat(env.Vars, harness.Environment(home), server.Env(Chat), []string{
		"PATH=" + filepath.Dir(binary) + ":" + os.Getenv("PATH"), "NULLRAY=" + binary,
		"CONFIG=" + filepath.Join(home, ".config/nullray"), "MODEL_URL=" + server.URL, "MODEL_KEY=" + Key, "TMPDIR=" + os.TempDir(),
	})
	// testscript's own folder would show in the workspace.
	_ = os.Remove(filepath.Join(env.WorkDir, ".tmp"))
	if err := os.Rename(filepath.Join(env.WorkDir, "home"), home); err != nil && !errors.Is(err, os.ErrNotExist) {
		return err
	}
	if err := os.MkdirAll(filepath.Join(home, ".config/nullray"), 0o755); err != nil {
		return err
	}
	if _, err := os.Stat(filepath.Join(home, ".gitconfig")); err == nil {
		return nil
	}
	return os.WriteFile(filepath.Join(home, ".gitconfig"), []byte(harness.GitIdentity), 0o644)
}

func need(ts *testscript.TestScript, args []string, least int) {
	if len(args) < least {
		ts.Fatalf("want at least %d arguments", least)
	}
}

func text(ts *testscript.TestScript, args []string) string {
	if len(args) == 1 && strings.HasPrefix(args[0], "<") && !strings.Contains(args[0], ">") {
		return ts.ReadFile(args[0][1:])
	}
	return strings.Join(args, " ")
}

func say(ts *testscript.TestScript, _ bool, args []string) { Of(ts).Queue(Say(text(ts, args))) }

func call(ts *testscript.TestScript, neg bool, args []string) {
	Of(ts).Queue(Reply{})
	also(ts, neg, args)
}

func also(ts *testscript.TestScript, _ bool, args []string) {
	need(ts, args, 1)
	next := Call{Name: args[0], Arguments: arguments(ts, args[1:])}
	amend(ts, func(r *Reply) { r.Calls = append(r.Calls, next) })
}

func arguments(ts *testscript.TestScript, args []string) string {
	if len(args) == 1 && strings.HasPrefix(args[0], "{") {
		return args[0]
	}
	members := object{}
	for _, arg := range args {
		key, value, found := strings.Cut(arg, "=")
		switch name := strings.TrimRight(key, ":@"); {
		case !found || key == name+":" && !json.Valid([]byte(value)):
			ts.Fatalf("%q: want key=text, key:=JSON or key@=FILE", arg)
		case key == name+":":
			members[name] = json.RawMessage(value)
		case key == name+"@":
			members[name] = ts.ReadFile(value)
		default:
			members[name] = value
		}
	}
	return encode(members)
}

func amend(ts *testscript.TestScript, change func(*Reply)) {
	s := Of(ts)
	s.locked(func() {
		if len(s.queue) == 0 {
			ts.Fatalf("no reply is queued")
		}
		change(&s.queue[len(s.queue)-1])
	})
}

func think(ts *testscript.TestScript, _ bool, args []string) {
	amend(ts, func(r *Reply) { r.Reasoning = text(ts, args) })
}

func capped(ts *testscript.TestScript, _ bool, _ []string) {
	amend(ts, func(r *Reply) { r.Capped = true })
}

func delay(ts *testscript.TestScript, _ bool, args []string) {
	span, err := time.ParseDuration(text(ts, args))
	ts.Check(err)
	amend(ts, func(r *Reply) { r.Delay = span })
}

func integer(ts *testscript.TestScript, args []string) int {
	need(ts, args, 1)
	n, err := strconv.Atoi(args[0])
	ts.Check(err)
	return n
}

func fail(ts *testscript.TestScript, _ bool, args []string) {
	reply := Fail(integer(ts, args), text(ts, args[1:]))
	reply.Header = map[string]string{"Retry-After": "0"}
	Of(ts).Queue(reply)
}

func chooseWire(ts *testscript.TestScript, _ bool, args []string) {
	ts.Setenv("NULLRAY_PROVIDER", text(ts, args))
}

func nullray(ts *testscript.TestScript, neg bool, args []string) {
	if err := ts.Exec(ts.Getenv("NULLRAY"), args...); (err != nil) != neg {
		ts.Fatalf("unexpected outcome: %v", err)
	}
}

func exits(ts *testscript.TestScript, _ bool, args []string) {
	need(ts, args, 2)
	program, status := args[1], 0
	if program == "nullray" {
		program = ts.Getenv("NULLRAY")
	}
	err := ts.Exec(program, args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		status, err = exit.ExitCode(), nil
	}
	if ts.Check(err); status != integer(ts, args) {
		ts.Fatalf("exit status %d, want %s", status, args[0])
	}
}

func requests(ts *testscript.TestScript, _ bool, args []string) {
	if got := len(Of(ts).Requests()); got != integer(ts, args) {
		ts.Fatalf("the model got %d requests, want %s", got, args[0])
	}
}

// pick takes the optional number of a request off the front of args.
func pick(ts *testscript.TestScript, args []string, others int) (*Request, []string) {
	need(ts, args, others)
	all := Of(ts).Requests()
	number := len(all)
	if len(args) > others {
		number, args = integer(ts, args), args[1:]
	}
	if number < 1 || number > len(all) {
		ts.Fatalf("there is no request %d: the model got %d", number, len(all))
	}
	return all[number-1], args
}

func match(ts *testscript.TestScript, neg bool, pattern, text string) {
	re, err := regexp.Compile("(?m)" + pattern)
	ts.Check(err)
	if re.MatchString(text) == neg {
		ts.Fatalf("unexpected outcome of %#q on:\n%s", pattern, text)
	}
}

func matcher(part func(*Request) string) Command {
	return func(ts *testscript.TestScript, neg bool, args []string) {
		request, args := pick(ts, args, 1)
		match(ts, neg, args[0], part(request))
	}
}

func field(ts *testscript.TestScript, neg bool, args []string) {
	request, args := pick(ts, args, 2)
	match(ts, neg, args[1], request.Get(args[0]).String())
}
