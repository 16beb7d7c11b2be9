package elevate

import (
	"errors"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"nullray/profiles/setting"
)

func install() Command {
	return Command{Program: "/usr/bin/apt-get", Args: []string{"install", "-y", "jq"}, Dir: "/", User: root}
}

// version1 holds a ticket for install with two uses and ten minutes, and two wrong passwords.
func version1(t *testing.T, minutes int) Store {
	s := NewStore(setting.Dirs{State: t.TempDir()})
	must(t, os.CopyFS(s.file.Dirs.State, os.DirFS("testdata/v1")))
	s.now = func() time.Time { return time.Date(2030, 1, 1, 0, minutes, 0, 0, time.UTC) }
	return s
}

func TestATicketCoversOneCommand(t *testing.T) {
	s := version1(t, 1)
	for name, change := range map[string]func(*Command){
		"program":          func(c *Command) { c.Program = "/usr/local/bin/apt-get" },
		"changed argument": func(c *Command) { c.Args[2] = "jq2" },
		"further argument": func(c *Command) { c.Args = append(c.Args, "") },
		"joined arguments": func(c *Command) { c.Args = []string{"install -y", "jq"} },
		"folder":           func(c *Command) { c.Dir = "/project" },
		"user":             func(c *Command) { c.User = "daemon" },
	} {
		c := install()
		change(&c)
		if _, err := s.redeem("/project", c, false); !errors.Is(err, errNoTicket) {
			t.Errorf("another %s: %v", name, err)
		}
	}
	if _, err := s.redeem("/other", install(), false); !errors.Is(err, errNoTicket) {
		t.Errorf("another workspace: %v", err)
	}
	if _, err := version1(t, 10).redeem("/project", install(), false); !errors.Is(err, errNoTicket) {
		t.Errorf("after expiry: %v", err)
	}
	var spent atomic.Int32
	var racers sync.WaitGroup
	for range 20 {
		racers.Go(func() {
			if _, err := s.redeem("/project", install(), false); err == nil {
				spent.Add(1)
			}
		})
	}
	if racers.Wait(); spent.Load() != 2 {
		t.Errorf("two uses were spent %d times", spent.Load())
	}
}

func TestTheLockLapses(t *testing.T) {
	if version1(t, 14).checkLock() == nil {
		t.Error("not locked after 14 minutes")
	}
	s := version1(t, 16)
	for i, right := range []bool{false, true, false} {
		if must(t, s.notePassword(right)); s.checkLock() != nil {
			t.Fatalf("locked at try %d", i)
		}
	}
	if must(t, s.notePassword(false)); s.checkLock() == nil {
		t.Error("not locked after two wrong passwords")
	}
}

func TestAnUnreadableStoreFailsClosed(t *testing.T) {
	for content, want := range map[string]string{`{"version": 2, "data": 1}`: "newer nullray", `{"version": 1, "data"`: "repair or remove"} {
		s := version1(t, 1)
		must(t, os.WriteFile(s.file.Path(), []byte(content), 0o600))
		_, err := s.Issue("/project", install(), nil, time.Minute, 1)
		if kept, _ := os.ReadFile(s.file.Path()); err == nil || !strings.Contains(err.Error(), want) || string(kept) != content || s.checkLock() == nil {
			t.Errorf("%s: %v", content, err)
		}
	}
}

func TestARefundDoesNotBringBackARevokedTicket(t *testing.T) {
	store, c := NewStore(setting.Dirs{State: t.TempDir()}), Command{Program: "/usr/bin/id"}
	ticket, err := store.Issue("/w", c, nil, time.Hour, 1)
	if err != nil {
		t.Fatal(err)
	}
	if _, err := store.redeem("/w", c, true); err != nil {
		t.Fatal(err)
	}
	if _, err := store.Revoke(ticket.ID); err != nil {
		t.Fatal(err)
	}
	store.refund(ticket.ID)
	if _, err := store.redeem("/w", c, true); err == nil {
		t.Error("the ticket came back")
	}
}

func TestATicketKnowsWhatHasBeenWritableSinceItsIssue(t *testing.T) {
	workspace, bin, accepted := fixture(t)
	store, c := NewStore(setting.Dirs{State: t.TempDir()}), Command{Program: bin + "/tool", Args: []string{workspace + "/a", "/srv/ops"}, Dir: "/"}
	run := func(path string) *Record {
		record := store.NewRecord()
		must(t, record.Add(Writable{{Path: path}}))
		return record
	}
	spoiltBy := func() string {
		running, err := store.Running()
		must(t, err)
		ticket, err := store.redeem(workspace, c, false)
		must(t, err)
		return ticket.spoiltBy(running)
	}
	earlier := run("/srv")
	if _, err := store.Issue(workspace, c, accepted, time.Hour, 9); err == nil || !strings.Contains(err.Error(), "another nullray") {
		t.Errorf("issued beside a run that can write there: %v", err)
	}
	must(t, earlier.file.Close()) // as when it is killed
	_, err := store.Issue(workspace, c, accepted, time.Hour, 9)
	must(t, err)
	run(workspace).Close()
	run("/srv/other").Close()
	if path := spoiltBy(); path != "" {
		t.Errorf("spoilt by %s", path)
	}
	must(t, run("/srv/ops/Makefile").file.Close())
	if first, second := spoiltBy(), spoiltBy(); first != "/srv/ops" || second != first {
		t.Errorf("spoilt by %q, then %q", first, second)
	}
	if left, _ := os.ReadDir(store.recordsDir()); len(left) > 0 {
		t.Errorf("records are left: %v", left)
	}
}

func TestATicketOfTheFirstFormatAcceptsItsWorkspace(t *testing.T) {
	ticket, err := version1(t, 1).redeem("/project", install(), false)
	must(t, err)
	ticket.Command = Command{Program: "/bin/cat", Args: []string{"/project/a", "/srv/b"}, Dir: "/"}
	if own, other := ticket.spoiltBy(Writable{{Path: "/project"}}), ticket.spoiltBy(Writable{{Path: "/srv"}}); own != "" || other != "/srv/b" {
		t.Errorf("spoilt by %q and %q", own, other)
	}
}
