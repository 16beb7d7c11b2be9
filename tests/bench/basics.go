package main

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"

	"nullray/sandbox/procs"
	"nullray/tests/scripted"
)

func init() {
	register("oneshot", oneShot)
	register("step", step)
	register("memory", memory)
	register("exec", execBesideBwrap)
}

const stepCount = 50

func oneShot(b *bench) {
	times := medians(21, func() time.Duration { return b.converse(nil).took })
	row("a reply, from start to exit", ms(times[0]), "")
	row("first request", fmt.Sprintf("%.1f KB", float64(len(b.converse(nil).first))/1000), "target 10 KB")
	info, err := os.Stat(b.binary)
	must(err)
	row("binary", fmt.Sprintf("%.1f MB", float64(info.Size())/1e6), "target 32 MB")
}

// echoes differ from each other, and their output differs from their text.
func echoes(count int) (replies []scripted.Reply) {
	for i := range count {
		replies = append(replies, scripted.Shell(fmt.Sprintf("echo ran-$((%d+1))", i)))
	}
	return replies
}

func step(b *bench) {
	replies := echoes(stepCount)
	times := medians(7,
		func() time.Duration { return b.converse(replies).expect(fmt.Sprint("ran-", stepCount)).took },
		func() time.Duration { return b.converse(nil).took },
		func() (total time.Duration) {
			for range stepCount {
				total += run(b.command("bash", "-c", "echo ran"))
			}
			return total
		})
	beside("one echo through run_shell", (times[0]-times[1])/stepCount, "bash -c", times[2]/stepCount)
}

// memory looks while the last request is open, when all three roles have done their work.
func memory(b *bench) {
	replies := append(echoes(stepCount), scripted.Shell("head -c 500M /dev/zero | tr '\\0' x"))
	peaks := make(chan []string, 1)
	model := scripted.Start(func(request *scripted.Request) scripted.Reply {
		if request.Number <= len(replies) {
			return replies[request.Number-1]
		}
		peaks <- statusesBelow(os.Getpid())
		return scripted.Say("done")
	})
	defer model.Close()
	run(b.nullray(model, "--print", "--print-strict", "--mode", "edit", "--perms", "allow", "go"))
	for _, status := range <-peaks {
		name, rest, _ := strings.Cut(status, "\x00")
		_, rest, _ = strings.Cut(rest, "VmHWM:")
		var kib float64
		_, err := fmt.Sscan(rest, &kib)
		must(err)
		row("peak of "+strings.Replace(name, b.binary, "the supervisor", 1), fmt.Sprintf("%.1f MiB", kib/1024), "target 30 MiB; 50 steps and 500 MiB of output")
	}
}

// statusesBelow gives the command line and status of each of a process's descendants.
func statusesBelow(pid int) (statuses []string) {
	for _, thread := range procs.Numbered(pid, "task") {
		children, _ := os.ReadFile(fmt.Sprintf("/proc/%d/task/%d/children", pid, thread))
		for field := range strings.FieldsSeq(string(children)) {
			line, _ := os.ReadFile("/proc/" + field + "/cmdline")
			if status, err := os.ReadFile("/proc/" + field + "/status"); err == nil && len(line) > 0 {
				child, _ := strconv.Atoi(field)
				statuses = append(append(statuses, string(line)+string(status)), statusesBelow(child)...)
			}
		}
	}
	return statuses
}

func execBesideBwrap(b *bench) {
	ours := func() time.Duration { return run(b.command(b.binary, "exec", "--", "/bin/true")) }
	wrapped := []string{"--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc", "--unshare-all", "/bin/true"}
	if err := b.command("bwrap", wrapped...).Run(); err != nil {
		row("nullray exec -- /bin/true", ms(medians(41, ours)[0]), fmt.Sprintf("bwrap does not run here: %v", err))
		return
	}
	times := medians(41, ours, func() time.Duration { return run(b.command("bwrap", wrapped...)) })
	beside("nullray exec -- /bin/true", times[0], "bwrap", times[1])
}
