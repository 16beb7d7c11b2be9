package review

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"nullray/agent"
	"nullray/agent/app"
	"nullray/agent/workflow/review/source"
	"nullray/jail/cell"
	"nullray/jail/cell/capture"
	"nullray/profiles/setting"
	"nullray/sandbox/excerpt"
)

// probe is a cell of its own with a copy of the workspace. The copy is made by the cell, which
// sees no secret, in the cell's own temporary folder, which goes with it.
type probe struct {
	job  *job
	cell *capture.Client
	// top holds the copy and the builds' caches. It is empty until they are made.
	top    string
	broken error // why they cannot be
	runs   []app.Evidence
}

func (j *job) newProbe() *probe {
	return &probe{job: j, cell: capture.NewCell(j.Supervisor, cell.Spec{Kind: cell.Review})}
}

func (p *probe) dir() string { return filepath.Join(p.top, "copy") }

// env keeps the caches beside the copy, where the set-up's are inherited. Go's then fit any folder.
func (p *probe) env() []string {
	if p.job.setUpCommand() == "" {
		return nil
	}
	return []string{"XDG_CACHE_HOME=" + p.top + "/cache", "GOCACHE=" + p.top + "/cache/go-build", "GOFLAGS=-trimpath"}
}

func (p *probe) timeout() time.Duration { return setting.HuntTimeout.In(p.job.settings) }

// must runs one of nullray's own commands.
func (p *probe) must(ctx context.Context, stdin io.Reader, stdout io.Writer, argv ...string) error {
	var complaint strings.Builder
	result, err := p.cell.Capture(ctx, cell.Command{Argv: argv}, stdin, stdout, &complaint)
	if err == nil && result.Status != 0 {
		return errors.New(strings.TrimSpace(complaint.String() + strings.Join(result.Notes, "; ")))
	}
	return err
}

// ready makes the copy, unless it is there.
func (p *probe) ready(ctx context.Context) error {
	if p.top == "" && p.broken == nil {
		p.broken = p.fill(ctx, p.job.setUp(ctx))
	}
	return p.broken
}

// fill unpacks the set-up's result, or without one copies the workspace.
func (p *probe) fill(ctx context.Context, built *io.SectionReader) error {
	var made strings.Builder
	if err := p.must(ctx, nil, &made, "bash", "-ec", `cd "$(mktemp -d)"; mkdir copy; pwd -P`); err != nil {
		return err
	}
	p.top = strings.TrimSpace(made.String())
	if built != nil {
		return p.must(ctx, io.NewSectionReader(built, 0, built.Size()), nil, "tar", "-x", "--no-same-owner", "-f", "-", "-C", p.top)
	}
	_, err := source.Copy.Call(ctx, p.cell, source.CopyRequest{To: p.dir(), Paths: p.job.buildFiles})
	return err
}

// shell runs a line in the copy.
func (p *probe) shell(ctx context.Context, line string) (app.Evidence, cell.Result, error) {
	var output excerpt.Writer
	command := cell.Command{Argv: []string{"bash", "-c", "--", line}, Dir: p.dir(), Env: p.env(), Timeout: p.timeout()}
	result, err := p.cell.Capture(ctx, command, nil, &output, &output)
	return app.Evidence{Command: line, Output: strings.ToValidUTF8(output.Take(), "\ufffd"), ExitStatus: result.Status}, result, err
}

// setUpCommand is the user's, or else the build of a language whose first one is slow.
func (j *job) setUpCommand() string {
	given := setting.HuntSetup.In(j.settings)
	if wanted, err := setting.ParseBool(given); err == nil && !wanted {
		return ""
	}
	switch {
	case given != "":
		return given
	case slices.Contains(j.buildFiles, "go.mod"):
		return "go build ./..."
	case slices.Contains(j.buildFiles, "Cargo.toml"):
		return "cargo build --offline"
	}
	return ""
}

// setUp runs that command once, and gives what it left as an archive, or nil.
func (j *job) setUp(ctx context.Context) *io.SectionReader {
	j.settingUp.Do(func() {
		line := j.setUpCommand()
		if line == "" {
			return
		}
		j.parent.Notice("oracle: setting up once for every lead: %s", line)
		if err := j.archiveSetUp(ctx, line); err != nil && ctx.Err() == nil {
			j.parent.Notice("oracle: each lead starts from a plain copy, since the set-up could not be kept: %v", err)
		}
	})
	return j.built
}

func (j *job) archiveSetUp(ctx context.Context, line string) error {
	p := j.newProbe()
	defer p.cell.Close()
	if err := cmp.Or(j.mayRun(ctx, line), p.fill(ctx, nil)); err != nil {
		return err
	}
	run, result, err := p.shell(ctx, line)
	if err != nil {
		return err
	}
	j.setUpWorked = run.ExitStatus == 0
	if !j.setUpWorked { // what it has built is still of use
		j.parent.Notice("oracle: the set-up ended with status %d; %s names another, and %s gives it longer:\n%s",
			run.ExitStatus, setting.HuntSetup.Name, setting.HuntTimeout.Name, run.Output+strings.Join(result.Notes, "\n"))
	}
	j.archive, err = os.CreateTemp(filepath.Join(j.settings.Dirs.State, "agent"), ".set-up-")
	if err != nil {
		return err
	}
	if err := cmp.Or(os.Remove(j.archive.Name()), p.must(ctx, nil, j.archive, "tar", "-c", "--format=posix", "-f", "-", "-C", p.top, ".")); err != nil {
		return err
	}
	size, err := j.archive.Seek(0, io.SeekCurrent)
	if err == nil {
		j.built = io.NewSectionReader(j.archive, 0, size)
	}
	return err
}

// mayRun puts a command of nullray's own choosing to the user's rules, as one of an oracle's would be.
func (j *job) mayRun(ctx context.Context, line string) error {
	tool := shellTool(func(context.Context, agent.Call) agent.Result { return agent.Result{} })
	child, err := j.conversation(Brief{Tools: []agent.Tool{tool}, Runs: true})
	if err != nil {
		return err
	}
	defer child.Close()
	args, _ := json.Marshal(shellArguments{line})
	if result := child.RunPermitted(ctx, agent.Call{Tool: &tool, Args: args}); result.Failed {
		why, _, _ := strings.Cut(result.Text, ". Do not retry")
		return errors.New(why)
	}
	return nil
}

type shellArguments struct {
	Command string `json:"command"`
}

func shellTool(run agent.Runner) agent.Tool {
	touches := func(raw json.RawMessage) (agent.Action, error) {
		var args shellArguments
		if json.Unmarshal(raw, &args) != nil || strings.TrimSpace(args.Command) == "" {
			return agent.Action{}, errors.New("the argument command is missing")
		}
		return agent.Action{Family: agent.Bash, Command: args.Command}, nil
	}
	return agent.Tool{
		Name: "run_shell", Gate: agent.GateShell, Touches: touches, Run: run,
		Description: "Run a bash command in the throwaway copy. Files stay between runs; cd does not. Write files with here-documents.",
		Schema:      `{"type":"object","properties":{"command":{"type":"string"}},"required":["command"]}`,
	}
}

// run is the model's shell.
func (p *probe) run(ctx context.Context, call agent.Call) agent.Result {
	if err := p.ready(ctx); err != nil {
		return agent.Failure("no command can run, since no copy could be made: %v. Judge the lead by reading.", err)
	}
	run, result, err := p.shell(ctx, call.Subject())
	if err != nil || result.Cap == cell.MemoryCap {
		// The cell may have died, and the copy with it.
		p.cell.Close()
		p.top, result.Notes = "", append(result.Notes, "the next command gets a fresh copy")
	}
	if err != nil {
		return agent.Failure("the command did not run to its end, and the next gets a fresh copy: %v\n%s", err, run.Output)
	}
	p.runs = append(p.runs, run)
	if result.Cap != "" {
		run.Output += "\n[" + strings.Join(result.Notes, "; ") + "]"
	}
	return agent.Result{Text: fmt.Sprintf("[run %d, exit status %d]\n%s", len(p.runs), run.ExitStatus, run.Output)}
}
