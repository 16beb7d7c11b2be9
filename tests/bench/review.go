package main

import (
	"fmt"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"nullray/tests/scripted"
)

func init() {
	register("review", reviewLargeDiff)
	register("hunt", huntLargeTree)
}

// untilFirstRequest runs a review or a hunt to a clean verdict, and gives the time until the model heard from it.
func (b *bench) untilFirstRequest(args ...string) time.Duration {
	first := sync.OnceValue(time.Now)
	model := scripted.Start(func(*scripted.Request) scripted.Reply {
		first()
		return scripted.Say("SUMMARY: Fine.\nFINDINGS: 0")
	})
	defer model.Close()
	model.Unchecked()
	began := time.Now()
	run(b.nullray(model, append(args, "--fail-on-findings")...))
	ended := time.Now()
	if first().After(ended) {
		must(fmt.Errorf("%v made no request", args))
	}
	return first().Sub(began)
}

func reviewLargeDiff(b *bench) {
	for i := range 100 {
		var text strings.Builder
		for line := 0; text.Len() < 52_500; line++ {
			fmt.Fprintf(&text, "func handler%d_%d(request *Request) error { return nil }\n", i, line)
		}
		write(filepath.Join(b.workspace, fmt.Sprintf("file%d.go", i)), text.String())
	}
	run(b.command("git", "add", "-A"))
	times := medians(5, func() time.Duration { return b.untilFirstRequest("--review") },
		func() time.Duration { return run(b.command("git", "diff", "HEAD")) })
	beside("first request, a 5 MB diff", times[0], "git diff", times[1])
}

func huntLargeTree(b *bench) {
	b.useLargeTree()
	times := medians(5, func() time.Duration { return b.untilFirstRequest("--hunt", "--fresh") },
		func() time.Duration { return run(b.command("git", "status")) })
	beside("first request, 100,000 files", times[0], "git status", times[1])
}
