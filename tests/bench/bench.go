package main

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"nullray/tests/harness"
	"nullray/tests/scripted"
)

// bench is what a section works with: a home of its own, with a small repository.
type bench struct {
	binary    string
	scratch   string // shared by the sections of a run
	home      string
	workspace string
	env       []string
}

// failure ends a section; see must.
type failure struct{ error }

func runSection(s section, binary, scratch string) (err error) {
	defer func() {
		switch thrown := recover().(type) {
		case nil:
		case failure:
			err = thrown.error
		default:
			panic(thrown)
		}
	}()
	home := filepath.Join(scratch, s.name)
	b := &bench{binary: binary, scratch: scratch, home: home, workspace: filepath.Join(home, "project"), env: harness.Environment(home)}
	write(filepath.Join(home, ".gitconfig"), harness.GitIdentity)
	write(filepath.Join(b.workspace, "README.md"), "# A small project\n")
	run(b.command("sh", "-c", "git init -q && git add -A && git commit -qm first"))
	s.run(b)
	return nil
}

// must ends the section on an error: a figure from a run that failed would be a lie.
func must(err error) {
	if err != nil {
		panic(failure{err})
	}
}

func write(path, content string) {
	must(os.MkdirAll(filepath.Dir(path), 0o755))
	must(os.WriteFile(path, []byte(content), 0o644))
}

// command is any program, in the workspace.
func (b *bench) command(name string, args ...string) *exec.Cmd {
	cmd := exec.Command(name, args...)
	cmd.Dir, cmd.Env = b.workspace, slices.Clone(b.env)
	return cmd
}

// nullray is the binary, pointed at a model.
func (b *bench) nullray(model *scripted.Server, args ...string) *exec.Cmd {
	cmd := b.command(b.binary, args...)
	cmd.Env = append(cmd.Env, model.Env(scripted.Chat)...)
	return cmd
}

// run times a command, which must succeed.
func run(cmd *exec.Cmd) time.Duration {
	var out bytes.Buffer
	cmd.Stdout, cmd.Stderr = &out, &out
	began := time.Now()
	if err := cmd.Run(); err != nil {
		must(fmt.Errorf("%s: %w\n%.2000s", cmd, err, out.String()))
	}
	return time.Since(began)
}

// conversation is a print run as the model saw it.
type conversation struct {
	took  time.Duration
	steps []time.Duration // from each reply to the next request
	first []byte          // the bodies of the first request and the last
	last  []byte
}

// converse runs nullray in edit mode. The model gives the replies, then says "done".
func (b *bench) converse(replies []scripted.Reply) (c conversation) {
	var mu sync.Mutex
	var replied time.Time
	model := scripted.Start(func(request *scripted.Request) scripted.Reply {
		mu.Lock()
		defer mu.Unlock()
		if c.last = request.Body; request.Number == 1 {
			c.first = request.Body
		} else {
			c.steps = append(c.steps, time.Since(replied))
		}
		if replied = time.Now(); request.Number > len(replies) {
			return scripted.Say("done")
		}
		return replies[request.Number-1]
	})
	defer model.Close()
	model.Unchecked()
	cmd := b.nullray(model, "--print", "--print-strict", "--mode", "edit", "--perms", "allow", "go")
	cmd.Env = append(cmd.Env, fmt.Sprint("NULLRAY_AGENT_STEPS=", len(replies)+1))
	took := run(cmd)
	mu.Lock()
	defer mu.Unlock()
	c.took = took
	return c
}

// expect makes sure that the tools really gave text.
func (c conversation) expect(text string) conversation {
	if !bytes.Contains(c.last, []byte(text)) {
		must(fmt.Errorf("no tool gave %q: ...%s", text, c.last[max(0, len(c.last)-500):]))
	}
	return c
}

// medians takes turns among the jobs, after a round to warm up, so that drift hits all alike.
func medians(rounds int, jobs ...func() time.Duration) []time.Duration {
	samples := make([][]time.Duration, len(jobs))
	for range rounds + 1 {
		for i, job := range jobs {
			samples[i] = append(samples[i], job())
		}
	}
	var results []time.Duration
	for _, times := range samples {
		results = append(results, median(times[1:]))
	}
	return results
}

func median(times []time.Duration) time.Duration {
	return slices.Sorted(slices.Values(times))[len(times)/2]
}

// row prints a figure.
func row(label, figure, remark string) {
	fmt.Println(strings.TrimRight(fmt.Sprintf("  %-44s %10s  %s", label, figure, remark), " "))
}

// beside prints a time with its yardstick.
func beside(label string, ours time.Duration, yardstick string, theirs time.Duration) {
	row(label, ms(ours), fmt.Sprintf("%.2f x %s (%s)", float64(ours)/float64(theirs), yardstick, ms(theirs)))
}

func ms(span time.Duration) string { return fmt.Sprintf("%.1f ms", span.Seconds()*1000) }

// installed says so when a yardstick is missing.
func installed(program string) bool {
	_, err := exec.LookPath(program)
	if err != nil {
		row(program+" is not installed", "", "")
	}
	return err == nil
}
