package main

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/creack/pty"

	"nullray/profiles"
	"nullray/tests/scripted"
)

func init() { register("repl", firstPrompt) }

// firstPrompt starts with a full input history, as after some weeks of use.
func firstPrompt(b *bench) {
	history := filepath.Join(b.home, ".local/state/nullray/agent/history", profiles.ProjectID(b.workspace)+".jsonl")
	write(history, strings.Repeat(`{"v":1,"text":"make the failing test pass, then run the linter"}`+"\n", 1000))
	long := strings.Repeat("- A line of **Markdown** with `code` in it, long enough to be wrapped at the edge of the screen.\n", 10_000)
	model := scripted.Start(func(*scripted.Request) scripted.Reply { return scripted.Say(long + "the end") })
	defer model.Close()
	var replies []time.Duration
	times := medians(11, func() time.Duration {
		cmd := b.nullray(model)
		began := time.Now()
		terminal, err := pty.StartWithSize(cmd, &pty.Winsize{Cols: 80, Rows: 24})
		must(err)
		defer terminal.Close()
		await(terminal, "", "\n> ")
		prompted := time.Now()
		await(terminal, "go\r", "the end")
		replies = append(replies, time.Since(prompted))
		await(terminal, "/quit\r", "\x1b[?2004l")
		must(cmd.Wait())
		return prompted.Sub(began)
	})
	row("from start to the first prompt", ms(times[0]), "")
	row("showing a reply of 10,000 lines", ms(median(replies)), "")
}

// await types keys, and reads until text has come.
func await(terminal *os.File, keys, text string) {
	_, err := terminal.WriteString(keys)
	must(err)
	var seen []byte
	for buffer := make([]byte, 64<<10); !bytes.Contains(seen, []byte(text)); {
		n, err := terminal.Read(buffer)
		if seen = append(seen[max(0, len(seen)-500):], buffer[:n]...); err != nil {
			must(fmt.Errorf("no %q came: %q", text, seen))
		}
	}
}
