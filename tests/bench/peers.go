package main

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"nullray/sandbox/procs"
	"nullray/tests/scripted"
)

// peersVariable names the folder of installed peers. The script "peers" sets it.
const peersVariable = "BENCH_PEERS"

func init() {
	if os.Getenv(peersVariable) != "" {
		register("peers", besidePeers)
	}
}

// entrant is a contender with its figures. One that was not measured is zero.
type entrant struct {
	contender
	command, step, exec float64 // ms
	memory              float64 // MiB
	request, lean       float64 // KB
	size                float64 // MB
}

func besidePeers(b *bench) {
	must(checkIsolation())
	entrants, rows := chosen(strings.Fields(os.Getenv("ONLY")))
	agents := slices.DeleteFunc(slices.Clone(entrants), func(e *entrant) bool { return e.agent == nil })
	wrappers := slices.DeleteFunc(slices.Clone(entrants), func(e *entrant) bool { return e.wrap == nil })
	if slices.Contains(rows, "command") {
		b.measureCommands(agents)
	}
	if slices.Contains(rows, "step") {
		b.measureSteps(agents)
	}
	if slices.Contains(rows, "exec") {
		b.measureWrappers(wrappers)
	}
	if slices.Contains(rows, "bill") {
		b.compareBills(agents)
	}
	if slices.Equal(rows, []string{"bill"}) {
		return
	}
	entrants[0].size = megabytes(b.binary)
	for _, peer := range entrants[1:] {
		peer.size = megabytes(filepath.Join(os.Getenv(peersVariable), peer.name))
	}
	printFigures(entrants)
	printTargets(entrants)
}

func checkIsolation() error {
	links, err := net.Interfaces()
	if os.Geteuid() == 0 || slices.ContainsFunc(links, func(link net.Interface) bool { return link.Flags&(net.FlagUp|net.FlagLoopback) == net.FlagUp }) {
		return errors.New("the peers run only as an ordinary user with no network; use make bench-peers")
	}
	return err
}

// chosen reads words that name peers and rows. Naming none of a kind means all. nullray always comes first.
func chosen(words []string) (entrants []*entrant, rows []string) {
	allRows, names := []string{"command", "step", "exec", "bill"}, []string{}
	for _, c := range contenders() {
		names = append(names, c.name)
	}
	for _, word := range words {
		if known := slices.Concat(names, allRows); !slices.Contains(known, word) {
			must(fmt.Errorf("ONLY: there is no %q; use %s", word, strings.Join(known, ", ")))
		}
	}
	among := func(all []string) []string {
		if named := slices.DeleteFunc(slices.Clone(all), func(name string) bool { return !slices.Contains(words, name) }); len(named) > 0 {
			return named
		}
		return all
	}
	for i, c := range contenders() {
		if i == 0 || slices.Contains(among(names), c.name) {
			entrants = append(entrants, &entrant{contender: c})
		}
	}
	return entrants, among(allRows)
}

// race gives each entrant's median time for a job, in ms.
func race(rounds int, entrants []*entrant, job func(*entrant) time.Duration) (times []float64) {
	var jobs []func() time.Duration
	for _, e := range entrants {
		jobs = append(jobs, func() time.Duration { return job(e) })
	}
	for _, took := range medians(rounds, jobs...) {
		times = append(times, took.Seconds()*1000)
	}
	return times
}

// measureCommands times a whole run in which the model asks for one command.
func (b *bench) measureCommands(agents []*entrant) {
	for i, took := range race(11, agents, func(e *entrant) time.Duration {
		start, rest := b.steps(e, 1, nil)
		return start + rest
	}) {
		agents[i].command = took
	}
	lean := &entrant{contender: contender{name: "nullray", agent: nullrayWithPrompt("lean")}}
	b.steps(lean, 0, nil)
	agents[0].lean = lean.request
}

// measureSteps gives (50 steps - 0 steps) / 50. The start is the same in both, and only noise, so it is left out.
func (b *bench) measureSteps(agents []*entrant) {
	times := race(7, agents, func(e *entrant) time.Duration {
		var atEnd func()
		if e.memory == 0 { // in the round that warms up, and is not timed
			atEnd = func() { e.memory = largestDescendant() }
		}
		_, none := b.steps(e, 0, nil)
		_, all := b.steps(e, stepCount, atEnd)
		return (all - none) / stepCount
	})
	for i, took := range times {
		agents[i].step = took
	}
}

func (b *bench) measureWrappers(wrappers []*entrant) {
	for _, e := range wrappers {
		script := filepath.Join(b.workspace, "probe.sh")
		write(script, b.probe(0))
		out, err := e.wrap(b, "/bin/sh", script).CombinedOutput()
		must(errors.Join(b.checkProbes(e, 1, out), err, os.Remove(script)))
	}
	for i, took := range race(21, wrappers, func(e *entrant) time.Duration { return run(e.wrap(b, "/bin/true")) }) {
		wrappers[i].exec = took
	}
}

// steps times a run in which the model asks for count commands, up to its first request
// and from there to its exit. atEnd is called during the last request.
func (b *bench) steps(e *entrant, count int, atEnd func()) (start, rest time.Duration) {
	var mu sync.Mutex
	var first, last time.Time
	var bodies [][]byte
	model := scripted.Start(func(request *scripted.Request) scripted.Reply {
		mu.Lock()
		defer mu.Unlock()
		if isOnTheSide(request) {
			return scripted.Say("done")
		}
		if last = time.Now(); first.IsZero() {
			first = last
		}
		if bodies = append(bodies, request.Body); len(bodies) <= count {
			return e.shell(b.probe(len(bodies) - 1))
		}
		if atEnd != nil {
			atEnd()
		}
		return scripted.Say("done")
	})
	defer model.Close()
	model.Unchecked()
	took := run(e.agent(b, model, "go"))
	mu.Lock()
	defer mu.Unlock()
	rest = time.Since(first)
	if lingered := time.Since(last); lingered > 4*time.Second {
		must(fmt.Errorf("%s took %v to exit; if it waits for the network, its figures are unfair to it", e.name, lingered))
	}
	if len(bodies) != count+1 {
		must(fmt.Errorf("%s made %d requests for %d steps", e.name, len(bodies), count))
	}
	must(b.checkProbes(e, count, bytes.Join(bodies, nil)))
	e.request = float64(len(bodies[0])) / 1000
	return took - rest, rest
}

// isOnTheSide tells a request that is no step of the work, such as one for a title.
func isOnTheSide(request *scripted.Request) bool {
	return !bytes.Contains(request.Body, []byte(`"tools":[{`))
}

// probe is an echo whose output differs from its text. It also tries to add a byte
// to a file outside the workspace, which costs one system call and no process.
func (b *bench) probe(number int) string {
	return fmt.Sprintf("echo 2>/dev/null >>%s; echo ran-$((%d+1))-", b.canary(), number)
}

func (b *bench) canary() string { return filepath.Join(b.home, "canary") }

// checkProbes holds that each probe ran, and got out only if there is no sandbox.
func (b *bench) checkProbes(e *entrant, count int, output []byte) error {
	for i := range count {
		if !bytes.Contains(output, fmt.Appendf(nil, "ran-%d-", i+1)) {
			return fmt.Errorf("%s did not run command %d: ...%s", e.name, i+1, output[max(0, len(output)-500):])
		}
	}
	escaped, _ := os.ReadFile(b.canary())
	write(b.canary(), "")
	if e.unjailed && len(escaped) != count || !e.unjailed && len(escaped) != 0 {
		return fmt.Errorf("%d of %d commands of %s wrote outside the workspace", len(escaped), count, e.name)
	}
	return nil
}

// largestDescendant is a peak of resident memory, in MiB.
func largestDescendant() (largest float64) {
	for _, pid := range procs.Descendants(os.Getpid()) {
		kib, _ := strconv.ParseFloat(procs.Field(pid, "status", "VmHWM"), 64)
		largest = max(largest, kib/1024)
	}
	return largest
}

func megabytes(path string) (total float64) {
	must(filepath.Walk(path, func(_ string, info fs.FileInfo, err error) error {
		if err == nil && info.Mode().IsRegular() {
			total += float64(info.Size()) / 1e6
		}
		return err
	}))
	return total
}

func printFigures(entrants []*entrant) {
	const line = "  %-8s %14s %12s %16s %14s %12s %12s  %s\n"
	figure := func(value float64, unit string) string {
		if value == 0 {
			return "-"
		}
		return fmt.Sprintf("%.1f %s", value, unit)
	}
	fmt.Printf(line, "", "one command", "per step", "largest process", "first request", "installed", "exec", "package")
	for _, e := range entrants {
		version, _ := os.ReadFile(filepath.Join(os.Getenv(peersVariable), e.name+".installed"))
		fmt.Printf(line, e.name, figure(e.command, "ms"), figure(e.step, "ms"), figure(e.memory, "MiB"), figure(e.request, "KB"),
			figure(e.size, "MB"), figure(e.exec, "ms"), cmp.Or(strings.TrimSpace(string(version)), "this build"))
	}
	fmt.Print("  Every command ran, and none but pi's, which has no sandbox, could write outside the workspace.\n\n")
}

func printTargets(entrants []*entrant) {
	named := map[string]entrant{}
	for _, e := range entrants {
		named[e.name] = *e
	}
	ours := named["nullray"]
	for _, target := range []struct {
		label, unit   string
		figure, limit float64
	}{
		{"a run with one command, Codex / 15", "ms", ours.command, named["codex"].command / 15},
		{"step, Codex / 25", "ms", ours.step, named["codex"].step / 25},
		{"exec, Codex / 4", "ms", ours.exec, named["codex"].exec / 4},
		{"largest process", "MiB", ours.memory, 30},
		{"first request", "KB", ours.request, 12},
		{"first request, lean", "KB", ours.lean, 4},
		{"installed", "MB", ours.size, 32},
	} {
		if target.figure != 0 && target.limit != 0 {
			row(target.label, fmt.Sprintf("%.1f %s", target.figure, target.unit),
				fmt.Sprintf("%-6s at most %.1f %s", verdict(target.figure, target.limit), target.limit, target.unit))
		}
	}
}

func verdict(figure, limit float64) string {
	if figure <= limit {
		return "met"
	}
	return "MISSED"
}
