package proof

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"nullray/jail/cell"
	"nullray/jail/cell/capture"
	"nullray/jail/cell/inside"
	"nullray/jail/wire"
	"nullray/sandbox/excerpt"
)

// Try must be called on a cell in which the model has run nothing, and on a fresh copy.
const Try = wire.Method[Trial, Outcome]("proof.try")

// Trial is a Plan, and where to try it.
type Trial struct {
	Plan Plan
	// Dir is the copy. The canaries go beside it.
	Dir string
	Env []string
	// AtFault is the file that the finding names.
	AtFault string
	// SetUp is the shell line that has prepared the copy, or "".
	SetUp       string
	SetUpWorked bool
	Timeout     time.Duration
}

// Outcome has no runs if the plan could not be tried. Why then says so.
type Outcome struct {
	Attack, Control Run
	// Why is the reason that this proves nothing, or "".
	Why string
}

// Run is nullray's record of one run of the program.
type Run struct {
	Command, Output string
	Status          int
	// Tripped says what happened to the canary, or is "".
	Tripped string
}

// Serve answers Try in a cell.
func Serve(mux wire.Mux, files *inside.Files) {
	Try.Handle(mux, func(ctx context.Context, t Trial) (Outcome, error) {
		outcome, err := (&trial{t, files}).try(ctx)
		if err != nil {
			outcome.Why = err.Error()
		}
		return outcome, ctx.Err()
	})
}

type trial struct {
	Trial
	files *inside.Files
}

// try runs the attack first, so that nothing but its own input can have prepared the ground.
func (t *trial) try(ctx context.Context) (outcome Outcome, err error) {
	how, err := launchOf(t.Plan, t.Dir, t.beside("program"))
	if err != nil {
		return outcome, err
	}
	if err := t.build(ctx, how); err != nil {
		return outcome, err
	}
	outcome.Attack, err = t.run(ctx, how, t.Plan.Attack)
	if err != nil {
		return outcome, err
	}
	outcome.Control, err = t.run(ctx, how, t.Plan.Control)
	switch {
	case err != nil:
		return outcome, err
	case outcome.Attack.Tripped == "":
		return outcome, errors.New("the attack did not trip the canary")
	case outcome.Control.Tripped != "":
		return outcome, errors.New("the control input trips the canary too")
	}
	return outcome, t.checkBlame(ctx, how)
}

// checkBlame tries the attack without the code of the file at fault: a helper that runs its arguments proves nothing about another file.
func (t *trial) checkBlame(ctx context.Context, how launch) error {
	if t.Plan.Kind == Memory || filepath.Clean(t.Plan.Program) == t.AtFault {
		return nil
	}
	if err := hollow(filepath.Join(t.Dir, t.AtFault)); err != nil {
		return err
	}
	if t.build(ctx, how) != nil {
		return nil //nolint:nilerr // the program needs that file
	}
	again, err := t.run(ctx, how, t.Plan.Attack)
	// What the set-up has built does not change with its source.
	if err == nil && again.Tripped != "" && t.SetUp != "" {
		if t.build(ctx, launch{build: []string{"bash", "-c", t.SetUp}}) != nil && t.SetUpWorked {
			return nil //nolint:nilerr // the set-up needs that file
		}
		again, err = t.run(ctx, how, t.Plan.Attack)
	}
	if err == nil && again.Tripped != "" {
		return fmt.Errorf("the canary trips without %s too, so the flaw is not shown to be there", t.AtFault)
	}
	return err
}

// hollowPython has every name that is imported from it, and fails when one is used.
const hollowPython = `def __getattr__(name):
    if name.startswith("__"):
        raise AttributeError(name)
    def gone(*args, **keywords):
        raise SystemExit(1)
    return gone
`

// hollow takes the code out of a file. It can still be imported, or every file that the program loads would seem to be at fault.
func hollow(path string) error {
	if err := os.Remove(path); err != nil {
		return err
	}
	switch filepath.Ext(path) {
	case ".go": // its package is what is imported, and an empty file would break that
		return nil
	case ".py":
		return os.WriteFile(path, []byte(hollowPython), 0o600)
	}
	return os.WriteFile(path, nil, 0o600)
}

func (t *trial) beside(name string) string { return filepath.Join(filepath.Dir(t.Dir), name) }

func (t *trial) build(ctx context.Context, how launch) error {
	if how.build == nil {
		return nil
	}
	var output excerpt.Writer
	result, err := t.files.Commands.Capture(ctx, cell.Command{Argv: how.build, Dir: t.Dir, Env: t.Env, Timeout: t.Timeout}, nil, &output, &output)
	if err == nil && result.Status != 0 {
		return fmt.Errorf("the build failed: %s\n%s", strings.Join(how.build, " "), output.Take())
	}
	return err
}

// patience is how long the program has for one input, which is no build.
const patience = 30 * time.Second

func (t *trial) run(ctx context.Context, how launch, in Input) (Run, error) {
	c, err := plant(t.files, t.Plan.Kind, filepath.Dir(t.Dir))
	if err != nil {
		return Run{}, err
	}
	defer c.close()
	port, err := t.choosePort()
	if err != nil || port == c.port {
		return Run{}, cmp.Or(err, errors.New("that port is the listener's"))
	}
	fill := strings.NewReplacer("{CANARY}", c.name, "{FILE}", t.beside("input"), "{PORT}", strconv.Itoa(port)).Replace
	stdin, file, _ := in.decoded()
	if err := os.WriteFile(t.beside("input"), []byte(fill(file)), 0o600); err != nil {
		return Run{}, err
	}
	command := cell.Command{
		Argv: slices.Clone(how.run), Dir: t.Dir, Timeout: patience,
		Env: slices.Concat(t.Env, c.environment(), []string{"PORT=" + strconv.Itoa(port)}),
	}
	for _, arg := range in.Args {
		command.Argv = append(command.Argv, fill(arg))
	}
	const most = 8 << 20
	output, reply := capture.Buffer{Limit: most}, capture.Buffer{Limit: most}
	running, stop := context.WithCancel(ctx)
	defer stop()
	var sending sync.WaitGroup
	if in.HTTP != "" {
		sending.Go(func() { t.send(running, port, fill(in.HTTP), &reply); stop() })
	}
	result, err := t.files.Commands.Capture(running, command, strings.NewReader(fill(stdin)), &output, &output)
	if err != nil && running.Err() == nil {
		stop()
		return Run{}, err
	}
	// A server that has died at the request has nothing more to say.
	defer time.AfterFunc(time.Second, stop).Stop()
	sending.Wait()
	if in.HTTP != "" && bytes.Contains(bytes.ToLower(output.Kept), []byte("address already in use")) {
		return Run{}, fmt.Errorf("the server did not start, as port %d is taken", port)
	}
	said := string(reply.Kept) + string(output.Kept)
	var shown excerpt.Writer
	_, _ = shown.Write([]byte(said))
	return Run{Command: t.describe(in), Output: strings.ToValidUTF8(shown.Take(), "\ufffd"), Status: result.Status, Tripped: c.tripped(said, t.AtFault)}, nil
}

func (t *trial) choosePort() (int, error) {
	if t.Plan.Port != 0 {
		return int(t.Plan.Port), nil
	}
	listener, port, err := t.files.Listen()
	if err != nil {
		return 0, err
	}
	return port, listener.Close()
}

// sendScript is a command, so that it reaches only what a command may.
const sendScript = `until { exec 3<>"/dev/tcp/127.0.0.1/$0"; } 2>/dev/null; do sleep 0.05; done; cat >&3; cat <&3`

func (t *trial) send(ctx context.Context, port int, request string, reply io.Writer) {
	command := cell.Command{Argv: []string{"bash", "-c", sendScript, strconv.Itoa(port)}, Timeout: patience}
	_, _ = t.files.Commands.Capture(ctx, command, strings.NewReader(onTheWire(request)), reply, nil)
}

// onTheWire adds what a model would get wrong, since the canary's name has a length that it does not know.
func onTheWire(request string) string {
	head, body, parted := strings.Cut(request, "\r\n\r\n")
	if !parted {
		head, body, _ = strings.Cut(request, "\n\n")
	}
	lines := strings.Split(strings.TrimSpace(strings.ReplaceAll(head, "\r\n", "\n")), "\n")
	if !strings.Contains(lines[0], " HTTP/") {
		lines[0] += " HTTP/1.1"
	}
	lines = slices.DeleteFunc(lines, func(line string) bool {
		name, _, _ := strings.Cut(strings.ToLower(line), ":")
		return name == "content-length" || name == "connection"
	})
	if !strings.Contains(strings.ToLower(head), "\nhost:") {
		lines = append(lines, "Host: localhost")
	}
	return strings.Join(append(lines, "Connection: close", "Content-Length: "+strconv.Itoa(len(body)), "", body), "\r\n")
}

// describe gives a run as the plan has it, with {CANARY} unfilled.
func (t *trial) describe(in Input) string {
	words := []string{strings.TrimSpace(cmp.Or(t.Plan.Program, strings.Join(t.Plan.Sources, " ")) + " " + t.Plan.Function)}
	for _, arg := range in.Args {
		words = append(words, strconv.Quote(arg))
	}
	lines := []string{strings.Join(words, " ")}
	for _, part := range [][2]string{{"stdin", in.Stdin}, {"{FILE}", in.File}, {"request", in.HTTP}} {
		if part[1] != "" {
			lines = append(lines, part[0]+": "+strconv.Quote(part[1]))
		}
	}
	return strings.Join(lines, "\n")
}
