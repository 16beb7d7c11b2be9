package longrun

import (
	"os"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"nullray/tests/harness"
)

// whileRead gives a reply that stays open until the file has been read, and then changes the file.
func whileRead(t *testing.T, path string, r reply) (held reply, release func()) {
	watch, err := unix.InotifyInit1(unix.IN_NONBLOCK | unix.IN_CLOEXEC)
	if err == nil {
		t.Cleanup(func() { _ = unix.Close(watch) })
		_, err = unix.InotifyAddWatch(watch, path, unix.IN_CLOSE_NOWRITE)
	}
	if err != nil {
		t.Fatal(err)
	}
	hold := make(chan struct{})
	r.Hold = hold
	return r, func() {
		defer close(hold)
		harness.Eventually(t, "the file is read while the reply is open", func() bool {
			n, _ := unix.Read(watch, make([]byte, 4096))
			return n > 0
		})
	}
}

func TestAReadStartsWhileTheReplyStreams(t *testing.T) {
	var first reply
	u := newUser(t, func(r *request) reply { return inTurn(first)(r) })
	u.Write("a.txt", "before\n")
	calls := use("read_file", `{"path":"a.txt"}`)
	calls.Calls = append(calls.Calls, shell("echo after > a.txt").Calls[0], calls.Calls[0])
	first, release := whileRead(t, u.Workspace+"/a.txt", calls)
	cmd := u.Command("--print", "--mode", "edit", "--perms", "allow", "--output-format", "stream-json", "go")
	var events strings.Builder
	cmd.Stdout = &events
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	release()
	if err := cmd.Wait(); err != nil {
		t.Fatal(err)
	}
	if news := u.last().News(); !strings.HasPrefix(news, "1\tbefore") || !strings.Contains(news, "1\tafter") {
		t.Errorf("the second read must wait for the write:\n%s", news)
	}
	if before, _, _ := strings.Cut(events.String(), `"tool_call"`); strings.Contains(before, "permission") || strings.Count(events.String(), `"permission"`) != 3 {
		t.Errorf("the events are not in their usual order:\n%s", &events)
	}
}

func TestADroppedReadDoesNotExcuseAStaleWrite(t *testing.T) {
	read := use("read_file", `{"path":"a.txt"}`)
	dropped := read
	dropped.Drop = true
	var u *user
	u = newUser(t, func(r *request) reply {
		if r.Number == 2 {
			u.Write("a.txt", "the user's work\n")
			held, release := whileRead(t, u.Workspace+"/a.txt", dropped)
			go release()
			return held
		}
		return inTurn(read, reply{}, use("write_file", `{"path":"a.txt","content":"lost"}`))(r)
	})
	u.Write("a.txt", "old\n")
	u.finish("go")
	if data, _ := os.ReadFile(u.Workspace + "/a.txt"); string(data) != "the user's work\n" {
		t.Errorf("the file holds %q; the model was told: %s", data, u.last().News())
	}
}
