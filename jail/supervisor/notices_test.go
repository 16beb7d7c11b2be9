package supervisor

import (
	"os"
	"path/filepath"
	"slices"
	"testing"
)

func TestNoticesThatTheREPLDidNotShowArePrinted(t *testing.T) {
	stderr, err := os.Create(filepath.Join(t.TempDir(), "stderr"))
	if err != nil {
		t.Fatal(err)
	}
	defer func(was *os.File) { os.Stderr = was; stderr.Close() }(os.Stderr)
	os.Stderr = stderr

	var n notices
	n.add("before")
	release := n.hold()
	shown := 0
	for _, line := range []string{"shown", "taken by an agent that died"} {
		go n.add(line)
		lines, err := n.await(t.Context(), shown)
		if shown = len(lines); err != nil || !slices.Equal(lines, []string{line}) {
			t.Fatalf("got %q, %v", lines, err)
		}
	}
	n.add("never taken")
	release()
	n.add("after")
	const want = "nullray: before\nnullray: taken by an agent that died\nnullray: never taken\nnullray: after\n"
	if got, _ := os.ReadFile(stderr.Name()); string(got) != want {
		t.Errorf("got %q", got)
	}
}
