package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"nullray/agent/store/checkpoint"
	"nullray/agent/store/session"
	"nullray/profiles/setting"
	"nullray/tests/scripted"
)

func init() {
	register("search", searchBesideRipgrep)
	register("checkpoint", checkpointBesideGit)
	register("resume", resume)
}

// useLargeTree moves the section to a committed tree of 100,000 files, which is made
// once a run. It returns how long git took to add them.
func (b *bench) useLargeTree() time.Duration {
	if b.workspace = filepath.Join(b.scratch, "large"); largeTreeAdded == 0 {
		for i := range 100_000 {
			var text strings.Builder
			for line := range 20 + i%40 {
				fmt.Fprintf(&text, "func handler%d_%d(request *Request) error { return nil }\n", i, line)
			}
			if i%10_000 == 0 {
				text.WriteString("// Needle_in_haystack\n")
				write(filepath.Join(b.workspace, fmt.Sprintf("pkg%d/ignored.o", i/2000)), "Needle_in_haystack")
			}
			write(filepath.Join(b.workspace, fmt.Sprintf("pkg%d/sub%d/file%d.go", i/2000, i/20%100, i)), text.String())
		}
		write(filepath.Join(b.workspace, ".gitignore"), "*.o\n*.log\n/build/\nnode_modules/\n**/tmp/*.txt\n")
		run(b.command("git", "init", "-q"))
		largeTreeAdded = run(b.command("git", "add", "-A"))
		run(b.command("git", "-c", "maintenance.auto=false", "-c", "gc.auto=0", "commit", "-qm", "first"))
	}
	return largeTreeAdded
}

var largeTreeAdded time.Duration

func searchBesideRipgrep(b *bench) {
	if !installed("rg") {
		return
	}
	b.useLargeTree()
	b.converse(echoes(1)) // or the project's first checkpoint would run beside each search
	for _, search := range []struct{ label, tool, arguments, ripgrep string }{
		{"grep_files, a literal", "grep_files", `{"pattern":"Needle_in"}`, "-n Needle_in"},
		{"grep_files, in any case", "grep_files", `{"pattern":"needle_in","case_insensitive":true}`, "-ni needle_in"},
		{"grep_files, a regexp", "grep_files", `{"pattern":"(Needle|Thread)_\\w+stack"}`, `-n (Needle|Thread)_\w+stack`},
		{"glob_files", "glob_files", `{"pattern":"**/file?0000.go"}`, "--files -g file?0000.go"},
	} {
		// The first call also waits for the cell.
		replies := []scripted.Reply{scripted.Use("list_dir", `{"path":"."}`), scripted.Use(search.tool, search.arguments)}
		times := medians(5,
			func() time.Duration { return b.converse(replies).expect("file90000.go").steps[1] },
			func() time.Duration { return run(b.command("rg", append(strings.Fields(search.ripgrep), ".")...)) })
		beside(search.label+", 100,000 files", times[0], "ripgrep", times[1])
	}
}

// checkpointBesideGit calls the store itself: in a run, its work overlaps the model's.
func checkpointBesideGit(b *bench) {
	added := b.useLargeTree()
	top, err := os.Open(b.workspace)
	must(err)
	defer top.Close()
	take := func() time.Duration {
		store := checkpoint.NewStore(filepath.Join(b.home, "checkpoints"), "bench", 4<<30)
		store.Whole = true
		defer store.Close()
		began := time.Now()
		_, err := store.Take(context.Background(), top)
		must(err)
		return time.Since(began)
	}
	beside("the first checkpoint of 100,000 files", take(), "git add -A", added)
	times := medians(7, take, func() time.Duration { return run(b.command("git", "status")) })
	beside("a checkpoint of 100,000 unchanged files", times[0], "git status", times[1])

	for i := range 200_000 {
		write(filepath.Join(b.workspace, fmt.Sprintf("node_modules/package%d/lib%d/file%d.js", i/100, i/20%5, i)), "")
	}
	times = medians(7, take, func() time.Duration { return run(b.command("git", "status")) })
	beside("the same beside a node_modules of 200,000", times[0], "git status", times[1])
	must(os.Rename(filepath.Join(b.workspace, "node_modules"), filepath.Join(b.scratch, "node_modules")))
}

func resume(b *bench) {
	var lines strings.Builder
	for i := range 2500 {
		fmt.Fprintf(&lines, `{"role":"user","content":"prompt %[1]d"}
{"role":"assistant","content":"","tool_calls":[{"id":"c%[1]d","name":"read_file","arguments":"{\"path\":\"main.go\"}"}]}
{"role":"tool","tool_call_id":"c%[1]d","name":"read_file","content":"%[2]s"}
{"role":"assistant","content":"%.300[2]s"}
`, i, strings.Repeat("some line of a file ", 100))
	}
	write(filepath.Join(b.home, "long.jsonl"), lines.String())
	run(b.command(b.binary, "--import-session", filepath.Join(b.home, "long.jsonl")))
	model := scripted.Start(nil)
	defer model.Close()
	times := medians(11, func() time.Duration { return run(b.nullray(model, "--print", "--session", "long", "/name")) })
	t, err := session.NewStore(setting.Dirs{Config: filepath.Join(b.home, ".config/nullray")}).Read("long")
	must(err)
	row(fmt.Sprintf("start, resume %d messages and exit", len(t.Messages)), ms(times[0]), "target 100 ms")
}
