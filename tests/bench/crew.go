package main

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"sync"
	"time"

	"nullray/tests/scripted"
)

func init() { register("crew", peak) }

// modelDelay is short for a real model, which makes the ratio a hard one.
const modelDelay = time.Second

func peak(b *bench) {
	const many = 8
	for i := range 200 {
		write(fmt.Sprintf("%s/src/%d/%d.txt", b.workspace, i%10, i), strings.Repeat(fmt.Sprintln("line", i), 200))
	}
	run(b.command("sh", "-c", "git add -A && git commit -qm more"))
	var footprint [many + 1]float64
	attempt := func(n int, differ bool) func() time.Duration {
		return func() (took time.Duration) {
			took, footprint[n] = b.attempts(n, differ)
			return took
		}
	}
	times := medians(3, attempt(many, true), attempt(many, false), attempt(1, false))
	beside("eight candidates, verified and judged", times[0], "one attempt", times[2])
	beside("eight that agree, so need no judge", times[1], "one attempt", times[2])
	row("", "", fmt.Sprintf("target 1.3 x; 200 files, four replies of %s each, and one to judge", modelDelay))
	row("memory that each adds", fmt.Sprintf("%.1f MiB", (footprint[many]-footprint[1])/(many-1)), "target 15 MiB; proportional set size of all processes")
}

// attempts has n candidates each read, edit, run a command and report. One is plain
// edit mode with verify. Memory is measured once all have done their work.
func (b *bench) attempts(n int, differ bool) (took time.Duration, mib float64) {
	var mu sync.Mutex
	finished := 0
	model := scripted.Start(func(request *scripted.Request) scripted.Reply {
		answer := 0
		if differ {
			answer = request.Number
		}
		steps := []scripted.Reply{
			scripted.Use("read_file", `{"path":"README.md"}`),
			scripted.Use("write_file", fmt.Sprintf(`{"path":"answer","content":"%d\n"}`, answer)),
			scripted.Shell("cat answer"), scripted.Say("done"),
		}
		reply := steps[request.Steps()]
		if reply.Delay = modelDelay; len(request.Tools) == 0 {
			return scripted.Reply{Text: "CHOICE: 1", Delay: modelDelay}
		}
		mu.Lock()
		defer mu.Unlock()
		if reply.Text != "" {
			if finished++; finished == n {
				began := time.Now()
				mib = pssBelow(os.Getpid())
				reply.Delay -= time.Since(began)
			}
		}
		return reply
	})
	defer model.Close()
	cmd := b.nullray(model, "--print", "--print-strict", "--mode", "edit", "--perms", "allow", "--samples", strconv.Itoa(n), "go")
	cmd.Env = append(cmd.Env, "NULLRAY_VERIFY=test -s answer")
	took = run(cmd)
	must(os.Remove(b.workspace + "/answer"))
	mu.Lock()
	defer mu.Unlock()
	return took, mib
}

func pssBelow(pid int) (mib float64) {
	for _, status := range statusesBelow(pid) {
		_, rest, _ := strings.Cut(status, "\nPid:")
		rollup, err := os.ReadFile("/proc/" + strings.Fields(rest)[0] + "/smaps_rollup")
		if _, rest, found := strings.Cut(string(rollup), "\nPss:"); found {
			kib, _ := strconv.ParseFloat(strings.Fields(rest)[0], 64)
			mib += kib / 1024
		} else if os.IsPermission(err) { // the process is not dumpable
			_, rest, _ = strings.Cut(status, "\nRssAnon:")
			kib, _ := strconv.ParseFloat(strings.Fields(rest)[0], 64)
			mib += kib / 1024
		}
	}
	return mib
}
