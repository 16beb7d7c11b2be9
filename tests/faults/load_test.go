package faults

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"nullray/sandbox/procs"
	"nullray/tests/scripted"
	"nullray/tests/setups"
)

func TestTwentyRunsInOneWorkspace(t *testing.T) {
	inBoth(t, func(t *testing.T, h *setups.Host) {
		const runs = 20
		h.Do("git init -q; echo first > shared.txt; echo TOKEN=private > .env; git commit -q --allow-empty -m first")
		// Each run waits in its first request for the others, so that they really overlap.
		everyone, arrived := make(chan struct{}), new(atomic.Int32)
		model := scripted.NewFunc(t, func(request *scripted.Request) scripted.Reply {
			name := request.Messages[0].Text[strings.LastIndex(request.Messages[0].Text, "run-"):][:6]
			if request.Steps() == 0 && arrived.Add(1) == runs {
				close(everyone)
			}
			reply := []scripted.Reply{
				use("write_file", "path", "new/"+name, "content", name+"\n"),
				use("read_file", "path", "shared.txt"),
				use("write_file", "path", "shared.txt", "content", strings.Repeat(name+"\n", 1000)),
				scripted.Shell("cat .env new/" + name + "; git status -s .env; echo " + name + " >> log.txt"),
				scripted.Say(request.News()),
			}[request.Steps()]
			reply.Hold = everyone
			return reply
		})
		commands := map[string]*exec.Cmd{}
		for i := range runs {
			name := fmt.Sprintf("run-%02d", i)
			commands[name] = nullray(h, model, "--print", "--print-strict", "--timeout", "120", "--session", name, name)
		}
		var all sync.WaitGroup
		for name, cmd := range commands {
			all.Go(func() {
				out, err := cmd.CombinedOutput()
				if setups.Contains(t, string(out), name, "NULLRAY_SECRETS_ALLOW", "!private", "!nullray: cannot"); err != nil {
					t.Error(name, err)
				}
			})
		}
		all.Wait()
		if got := h.Do("cat new/* | sort -u | wc -l; sort -u log.txt | wc -l; uniq -c shared.txt | cut -c4-7; git status -s"); got != "20\n20\n1000\n?? .env\n?? log.txt\n?? new/\n?? shared.txt\n" {
			t.Error(got)
		}
		if out, status := setups.Run(t, h.Command("log", "--verify")); status != 0 {
			t.Error(out)
		}
		setups.Contains(t, resume(h, "run-07"), "new/run-07", "!new/run-08")
	})
}

// usage is what a role holds.
type usage struct{ kib, descriptors, threads, children int }

func usages(keeper int) map[string]usage {
	found, supervisor := map[string]usage{}, procs.Children(keeper)[0]
	for _, pid := range append(procs.Children(supervisor), supervisor) {
		line, _ := os.ReadFile(procs.Path(pid, "cmdline"))
		role, _, _ := strings.Cut(string(line), "\x00")
		// Only anonymous memory: the binary's pages come and go with the page cache.
		kib, _ := strconv.Atoi(procs.Field(pid, "status", "RssAnon"))
		descriptors := len(procs.Numbered(pid, "fd"))
		if descriptors == 0 { // a jailed role's list is for root alone, but the size of its table tells too
			descriptors, _ = strconv.Atoi(procs.Field(pid, "status", "FDSize"))
		}
		found[filepath.Base(role)] = usage{kib, descriptors, len(procs.Numbered(pid, "task")), len(procs.Children(pid))}
	}
	return found
}

// TestLongRun takes 2,000 steps under make test-faults, and fewer otherwise.
func TestLongRun(t *testing.T) {
	const early = 100
	steps := 300
	if os.Getenv("TEST_KILLS") != "" {
		steps = 2000
	}
	inBoth(t, func(t *testing.T, h *setups.Host) {
		h.Set(fmt.Sprint("NULLRAY_AGENT_STEPS=", steps+1))
		var cmd atomic.Pointer[os.Process]
		var step atomic.Int64
		samples := make(chan map[string]usage, 2)
		model := scripted.NewFunc(t, func(request *scripted.Request) scripted.Reply {
			if !request.Get("tools").Exists() {
				return scripted.Say("a summary")
			}
			n := int(step.Add(1))
			if n == early+1 || n == steps+1 {
				samples <- usages(cmd.Load().Pid)
			}
			if n > steps {
				return scripted.Say("done")
			}
			return []scripted.Reply{
				scripted.Shell(fmt.Sprint("cat a.txt; echo >> count; echo ", n)),
				use("write_file", "path", "a.txt", "content", fmt.Sprintln("step", n)),
				use("read_file", "path", "a.txt"),
				use("grep_files", "pattern", fmt.Sprint("step ", n-2)),
			}[n%4]
		})
		model.Unchecked()
		run := nullray(h, model, "--print", "--print-strict", "--session", "long", "go")
		var out strings.Builder
		run.Stdout, run.Stderr = &out, &out
		if err := run.Start(); err != nil {
			t.Fatal(err)
		}
		cmd.Store(run.Process)
		if err := run.Wait(); err != nil || len(h.Read("project/count")) != steps/4 {
			t.Fatalf("%v, after %d commands:\n%s", err, len(h.Read("project/count")), &out)
		}
		before, after := <-samples, <-samples
		if t.Logf("at step %d: %+v\nat step %d: %+v", early, before, steps, after); len(after) != 3 {
			t.Error("there are not three roles")
		}
		// The slack is the collector's, and the conversation itself.
		for role, now := range after {
			if was := before[role]; now.kib > was.kib+12<<10 || now.descriptors > was.descriptors+8 || now.threads > was.threads+10 || now.children > was.children+1 {
				t.Errorf("%s grew from %+v to %+v", role, was, now)
			}
		}
	})
}
