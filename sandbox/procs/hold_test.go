package procs

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

func TestSIGCONTDoesNotEndAHold(t *testing.T) {
	log := filepath.Join(t.TempDir(), "log")
	cmd := exec.Command("sh", "-c", `while :; do echo >> "$0"; done`, log)
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	defer func() { _ = cmd.Process.Kill(); _ = cmd.Wait() }()
	size := func() int { text, _ := os.ReadFile(log); return len(text) }
	grows := func(from int) {
		for deadline := time.Now().Add(time.Minute); size() <= from; time.Sleep(time.Millisecond) {
			if time.Now().After(deadline) {
				t.Fatal("the process does not run")
			}
		}
	}
	grows(0)
	release := Hold(func() []int { return []int{cmd.Process.Pid} })
	_ = cmd.Process.Signal(unix.SIGCONT)
	time.Sleep(50 * time.Millisecond) // a write that was under way ends
	before := size()
	time.Sleep(50 * time.Millisecond)
	if size() != before {
		t.Error("it ran while it was held")
	}
	release()
	grows(before)
}
