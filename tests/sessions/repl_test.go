package sessions

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"nullray/tests/harness"
	"nullray/tests/scripted"
	"nullray/tests/terminal"
)

// user is someone at a REPL.
type user struct {
	*terminal.Terminal
	t     *testing.T
	home  *harness.Home
	model *scripted.Server
}

func newUser(t *testing.T) *user {
	t.Parallel()
	model := scripted.New(t)
	return &user{t: t, home: model.NewHome(t), model: model}
}

func (u *user) open(args ...string) {
	u.Terminal = terminal.Start(u.t, u.home.Command(append([]string{"--perms", "yolo"}, args...)...))
	u.Idle()
}

func (u *user) turn(prompt string, commands ...string) {
	u.t.Helper()
	for _, command := range commands {
		u.model.Queue(scripted.Shell(command))
	}
	u.model.Queue(scripted.Say("Finished."))
	u.Complete(prompt, "Finished.")
}

// remembers checks which prompts the model is sent with the next one.
func (u *user) remembers(want ...string) {
	u.t.Helper()
	u.turn("recall")
	requests := u.model.Requests()
	var prompts []string
	for _, message := range requests[len(requests)-1].Messages {
		if message.Role == "user" {
			prompts = append(prompts, message.Text)
		}
	}
	if got := strings.Join(prompts, ","); got != strings.Join(append(want, "recall"), ",") {
		u.t.Fatalf("the model was sent %s, want %v", got, want)
	}
}

func (u *user) has(want string) {
	u.t.Helper()
	entries, _ := os.ReadDir(u.home.Workspace)
	var files []string
	for _, entry := range entries {
		content, _ := os.ReadFile(filepath.Join(u.home.Workspace, entry.Name()))
		files = append(files, entry.Name()+"="+strings.TrimSpace(string(content)))
	}
	if got := strings.Join(files, " "); got != want {
		u.t.Fatalf("the workspace has %q, want %q\n%s", got, want, u.Text())
	}
}

// saveNow writes a file with a time that is clearly after this call's.
func (u *user) saveNow(name, content string) {
	called := time.Now()
	harness.Eventually(u.t, "the file system's clock has caught up", func() bool {
		u.home.Write(name, content)
		info, err := os.Stat(filepath.Join(u.home.Workspace, name))
		return err == nil && info.ModTime().After(called)
	})
}

func TestRewindTakesBackFilesAndConversation(t *testing.T) {
	u := newUser(t)
	u.home.Write("a", "0")
	u.open("--session", "s")
	u.turn("one", "echo 1 > a; echo 1 > b")
	u.turn("two", "mv b c; rm a")
	u.turn("three", "mkdir d")
	u.Complete("/diff", "+++ b/c")
	u.Complete("/undo", `back to before "three"`, "y")
	u.has("c=1")
	u.Complete("/rewind", `"two"`)
	u.Complete("/rewind 3", "from 1 to 2")
	u.Complete("/rewind 1", "delete  c", "n")
	u.has("c=1")
	u.Complete("/rewind 1", `back to before "one"`, "y")
	u.has("a=0")
	u.Complete("/diff", "this run has changed nothing")
	u.Line("/quit")
	u.Wait()

	u.open("--session", "s")
	u.Complete("/rewind undo", "back to before the last rewind", "y")
	u.has("c=1")
	u.Complete("/undo", `back to before "two"`, "y")
	u.has("a=1 b=1")
	u.remembers("one")
}

func TestRewindKeepsTheUsersEditsUnlessTold(t *testing.T) {
	u := newUser(t)
	u.open()
	u.turn("one", "echo model > both; echo model > theirs")
	u.home.Write("both", "user")
	u.home.Write("mine", "user")
	u.Complete("/undo", "may have changed since", "y")
	u.has("both=user mine=user")
	u.Complete("/rewind undo", "back to before the last", "y")
	u.Complete("/undo", `back to before "one"`, "all")
	u.has("mine=user")
	u.Complete("/rewind undo", "back to before the last", "y")
	u.has("both=user mine=user theirs=model")
}

func TestRewindKeepsWhatTheUserSavedWhileTheModelThought(t *testing.T) {
	u := newUser(t)
	u.open()
	hold := make(chan struct{})
	u.model.Queue(scripted.Shell("echo model > theirs"), scripted.Reply{Text: "Thinking.\n", Hold: hold})
	u.Line("one")
	u.Expect("Thinking.")
	u.saveNow("mine", "user")
	close(hold)
	u.Idle()
	u.Complete("/undo", "may have changed since", "y")
	u.has("mine=user")
}

func TestRewindGoesBackToWhatTheUserSavedBeforeTheModelOverwroteIt(t *testing.T) {
	u := newUser(t)
	u.home.Write("f", "first")
	u.open()
	hold := make(chan struct{})
	overwrite := scripted.Shell("echo model > f")
	overwrite.Text, overwrite.Hold = "Thinking.\n", hold
	u.model.Queue(scripted.Shell("true"), overwrite, scripted.Say("Finished."))
	u.Line("one")
	u.Expect("Thinking.")
	u.saveNow("f", "user")
	close(hold)
	u.Expect("Finished.")
	u.Idle()
	u.Complete("/undo", "to what you last saved", "y")
	u.has("f=user")
	u.Complete("/rewind undo", "back to before the last", "y")
	u.has("f=model")
}

func TestRewindBringsIgnoredFilesBack(t *testing.T) {
	u := newUser(t)
	for name, content := range map[string]string{".gitignore": "*.db", "only.db": "data", "gone.db": "rows", "old": "covered"} {
		u.home.Write(name, content)
	}
	u.open()
	u.turn("one", "mv only.db kept; mv old new; rm gone.db; echo made > made")
	u.Complete("/undo", "create  gone.db", "y")
	u.has(".gitignore=*.db gone.db=rows old=covered only.db=data")
}

func TestALongCheckpointIsExplainedAndCanBeInterrupted(t *testing.T) {
	u := newUser(t)
	u.open()
	u.turn("first", "echo 1 >a")
	u.Line("/quit")
	u.Wait()
	// With the pack's lock held, the next run's checkpoint lasts as long as the test likes.
	packs, _ := filepath.Glob(filepath.Join(u.home.Dir, ".local/state/nullray/agent/checkpoints/*.pack"))
	pack, err := os.Open(packs[0])
	if err != nil || syscall.Flock(int(pack.Fd()), syscall.LOCK_EX) != nil {
		t.Fatal("cannot lock the pack:", err)
	}
	defer pack.Close()
	u.open()
	u.model.Queue(scripted.Shell("echo 2 >a"))
	u.Line("second")
	u.Expect("copying the workspace for /undo")
	u.Send("\x03")
	u.Idle()
	u.has("a=1")
	_ = pack.Close()
	u.turn("third", "echo 3 >a")
	u.Complete("/undo", "back to before", "y")
	u.has("a=1")
}

func TestRootRewindsAnotherUsersCheckout(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("this is about running as root")
	}
	u := newUser(t)
	u.home.Write("changed", "0")
	u.home.Write("folder/deleted", "0")
	const other = 61234
	paths := []string{".", "changed", "folder", "folder/deleted"}
	for _, path := range paths {
		if err := os.Chown(filepath.Join(u.home.Workspace, path), other, other); err != nil {
			t.Fatal(err)
		}
	}
	u.open()
	u.turn("one", "echo 1 > changed; rm -r folder")
	u.Complete("/undo", `back to before "one"`, "y")
	u.has("changed=0 folder=")
	for _, path := range paths {
		var stat syscall.Stat_t
		if err := syscall.Lstat(filepath.Join(u.home.Workspace, path), &stat); err != nil || stat.Uid != other || stat.Gid != other {
			t.Errorf("%s belongs to %d:%d (%v)", path, stat.Uid, stat.Gid, err)
		}
	}
}

func TestAFileReadInOneSessionIsUnreadInTheNext(t *testing.T) {
	u := newUser(t)
	u.home.Write("a", "mine")
	u.open()
	u.model.Queue(scripted.Use("read_file", `{"path":"a"}`))
	u.turn("read")
	u.Complete("/new", "started ")
	u.model.Queue(scripted.Use("write_file", `{"path":"a","content":"lost"}`))
	u.turn("write")
	u.has("a=mine")
}

func TestSessionCommands(t *testing.T) {
	u := newUser(t)
	u.open()
	u.turn("apples")
	u.Complete("/name fruit", "this session is fruit")
	u.Complete("/fork more", "forked fruit into more")
	u.turn("pears")
	u.Complete("/new", "started ")
	u.remembers()
	u.Complete("/search PEARS", "4 messages")
	u.Complete("/resume fruit", "resumed fruit, 2 messages")
	u.remembers("apples")
	u.Complete("/name more", "exists already")
	u.Complete("/sessions", "fruit *")
	u.Complete("/delete more", "deleted more", "y")
	u.Complete("/resume more", `no session "more"`)
	u.Complete("/delete", "deleted fruit", "y")
	u.Complete("/resume", "resumed 2")
	u.remembers("recall")
}

func TestASessionHasOneWriterAndSurvivesItsDeath(t *testing.T) {
	u := newUser(t)
	u.open("--session", "s")
	u.model.Queue(scripted.Shell("echo once >> ran; sleep 600"))
	u.Line("work")
	harness.Eventually(t, "the command runs", func() bool {
		content, _ := os.ReadFile(filepath.Join(u.home.Workspace, "ran"))
		return len(content) > 0
	})
	for _, args := range [][]string{{"--print", "--session", "s", "hello"}, {"--delete-session", "s"}} {
		if out, err := u.home.Command(args...).CombinedOutput(); err == nil || !strings.Contains(string(out), "open in another nullray") {
			t.Fatalf("%v: %v: %s", args, err, out)
		}
	}
	if err := syscall.Kill(-u.Cmd.Process.Pid, syscall.SIGKILL); err != nil {
		t.Fatal(err)
	}
	harness.Eventually(t, "the session is free", func() bool { return u.home.Command("--rename-session", "s", "--as", "t").Run() == nil })

	u.open("--session", "t")
	u.remembers("work")
	u.has("ran=once")
	u.Complete("/rewind 1", `back to before "work"`, "all")
	u.has("")
}

func TestAResumedSessionLooksAsItDid(t *testing.T) {
	u := newUser(t)
	u.open("--session", "kept")
	u.turn("go", `echo "a b"`)
	u.Line("/quit")
	u.Wait()
	u.open("--session", "kept")
	u.Expect(`run_shell echo "a b"`)
	harness.Lacks(t, u.Screen(), "context 0")
}

func TestAnUndoFromTheShellIsNotTakenForTheUsersEdit(t *testing.T) {
	u := newUser(t)
	u.home.Write("a", "0")
	u.open()
	u.turn("one", "echo 1 > a")
	u.turn("two", "echo 2 > a")
	if out, err := u.home.Command("undo", "--yes").CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	u.has("a=1")
	u.Complete("/rewind 1", `back to before "one"`, "y")
	u.has("a=0")
}

func TestWhatATaskDeletesAfterItsTurnCanBeHadBack(t *testing.T) {
	for name, call := range map[string]string{
		"task":      `{"command": "until rm go; do sleep 0.05; done; rm a", "background": true}`,
		"ampersand": `{"command": "(until rm go; do sleep 0.05; done; rm a) >/dev/null 2>&1 &"}`,
	} {
		t.Run(name, func(t *testing.T) {
			u := newUser(t)
			u.home.Write("a", "0")
			u.open()
			u.model.Queue(scripted.Use("run_shell", call))
			u.turn("one")
			u.home.Write("go", "")
			u.Complete("!while test -e a; do sleep 0.05; done; echo $((6*7))", "42")
			u.Complete("/undo", "create  a", "all")
			if _, err := os.Stat(u.home.Workspace + "/a"); err != nil {
				t.Error(err)
			}
		})
	}
}

func TestWhatATaskDeletesAfterAnUndoCanBeHadBack(t *testing.T) {
	u := newUser(t)
	u.home.Write("a", "0")
	u.open()
	u.model.Queue(scripted.Use("run_shell", `{"command": "until rm go; do sleep 0.05; done; rm a", "background": true}`))
	u.turn("one")
	u.Complete("/undo", "still runs in the background", "y")
	u.home.Write("go", "")
	u.Complete("!while test -e a; do sleep 0.05; done; echo $((6*7))", "42")
	u.Complete("/rewind undo", "create  a", "all")
	u.has(".nullray= a=0")
}

func TestATurnWithNoCheckpointIsNotTakenForHarmless(t *testing.T) {
	u := newUser(t)
	env := u.home.Env
	u.home.Env = append(slices.Clone(env), "NULLRAY_CHECKPOINT_QUOTA=0")
	u.open("--session", "work")
	u.turn("first", "echo 1 > a")
	u.Line("/quit")
	u.Wait()
	u.home.Env = env
	u.open("--session", "work")
	u.Complete("/undo", "the files cannot be restored", "n")
	u.turn("second", "echo 2 > b")
	u.Complete("/verify ls -l", "verify is on")
	u.Complete("/verify now", "verify passed")
	u.Complete("/rewind 1", "have no checkpoint, so what they changed stays", "y")
	u.has("a=1")
}
