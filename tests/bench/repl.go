package main

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/creack/pty"

	"nullray/profiles/setting"
	"nullray/tests/scripted"
)

func init() { register("repl", firstPrompt) }

// firstPrompt starts with a full input history, as after some weeks of use.
func firstPrompt(b *bench) {
	history := filepath.Join(b.home, ".local/state/nullray/agent/history", setting.ProjectID(b.workspace)+".jsonl")
	write(history, strings.Repeat(`{"v":1,"text":"make the failing test pass, then run the linter"}`+"\n", 1000))
	long := strings.Repeat("- A line of **Markdown** with `code` in it, long enough to be wrapped at the edge of the screen.\n", 10_000)
	model := scripted.Start(func(*scripted.Request) scripted.Reply { return scripted.Say(long + "the end") })
	defer model.Close()
	var replies []time.Duration
	times := medians(11, func() time.Duration {
		cmd := b.nullray(model)
		terminal, prompted := openREPL(cmd)
		replies = append(replies, await(terminal, "go\r", "the end"))
		closeREPL(cmd, terminal)
		return prompted
	})
	row("from start to the first prompt", ms(times[0]), "")
	row("showing a reply of 10,000 lines", ms(median(replies)), "")
}

// openREPL gives the terminal, and the time to the first prompt.
func openREPL(cmd *exec.Cmd) (*os.File, time.Duration) {
	began := time.Now()
	terminal, err := pty.StartWithSize(cmd, &pty.Winsize{Cols: 80, Rows: 24})
	must(err)
	await(terminal, "", "\n> ")
	return terminal, time.Since(began)
}

func closeREPL(cmd *exec.Cmd, terminal *os.File) {
	defer terminal.Close()
	await(terminal, "/quit\r", "\x1b[?2004l")
	must(cmd.Wait())
}

// patience is how long await waits before it ends the REPL.
const patience = 2 * time.Minute

// await types keys, and gives the time until the texts have come, one after the other.
func await(terminal *os.File, keys string, texts ...string) time.Duration {
	began := time.Now()
	_, err := terminal.WriteString(keys)
	must(err)
	defer time.AfterFunc(patience, func() { _, _ = terminal.WriteString("\x03\x03\x04") }).Stop()
	var seen []byte
	for buffer := make([]byte, 64<<10); len(texts) > 0; {
		if _, rest, came := bytes.Cut(seen, []byte(texts[0])); came {
			seen, texts = rest, texts[1:]
			continue
		}
		n, err := terminal.Read(buffer)
		if seen = append(seen[max(0, len(seen)-500):], buffer[:n]...); err != nil {
			must(fmt.Errorf("no %q came: %q", texts[0], seen))
		}
	}
	return time.Since(began)
}
