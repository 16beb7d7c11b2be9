package upgrade

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"nullray/tests/scripted"
	"nullray/tests/setups"
	"nullray/tests/terminal"
)

// afterUpgrade runs a test in both jails, each time on a fresh copy of the old home.
func afterUpgrade(t *testing.T, test func(t *testing.T, u user)) {
	t.Parallel()
	setups.Each(t, []setups.Setup{setups.RootNamespaces, setups.RootDocker}, func(t *testing.T, setup setups.Setup) {
		u := newUser(t, setup)
		packed, _ := filepath.Abs(fixture)
		// With the recorded times, the state would be older at each run, until it was pruned.
		u.tar("--touch", "-xzf", packed)
		test(t, u)
	})
}

func (u user) hasFilesOf(moment string) {
	u.T.Helper()
	if got, want := u.sh(listing), u.Read("home/user/expected/"+moment); got != want {
		u.T.Fatalf("the workspace has\n%swant those of %s:\n%s", got, moment, want)
	}
}

func TestTranscriptsGoOnWithTheirCallsReasoningAndAttachments(t *testing.T) {
	afterUpgrade(t, func(t *testing.T, u user) {
		signed := map[scripted.Wire]string{scripted.Chat: "reasoning_content", scripted.Messages: "signature", scripted.Responses: "encrypted_content"}
		for _, wire := range scripted.Wires() {
			u.Set(u.model.Env(wire)...)
			request := u.print(nil, "--session", string(wire), "and now?")
			setups.Contains(t, request.History(), "what is in the picture?", "Counting.", "\n2000\n", "missing", "Finished.", "and now?")
			setups.Contains(t, string(request.Body), "call_count", "seq 2000", "call_miss", "iVBORw0KGgo", "I should count first.", signed[wire])

			artifact := regexp.MustCompile(`\[artifact (\w+):`).FindStringSubmatch(request.History())[1]
			setups.Contains(t, u.result(scripted.Use("read_artifact", `{"id": "`+artifact+`", "offset": 1000}`), "--session", string(wire)), "1001\n")
		}
	})
}

func TestACompactedSessionKeepsItsNotesAndWhatTheyReplaced(t *testing.T) {
	afterUpgrade(t, func(t *testing.T, u user) {
		setups.Contains(t, u.run("--list-sessions"), "work", "notes", "spare", "anthropic", "openai-compat")
		setups.Contains(t, u.run("--search-sessions", "pears"), "notes")
		u.run("--import-session", home+"/exported/notes.msgpack", "--as", "packed")
		u.run("--import-session", home+"/exported/notes.jsonl", "--as", "plain")
		for _, name := range []string{"notes", "packed"} {
			setups.Contains(t, u.print(nil, "--session", name, "go").History(), "The orchard is nearly done.", "Pick the apples", "after the notes", "!pears")
		}
		setups.Contains(t, u.print(nil, "--session", "plain", "go").History(), "pears", "after the notes")

		r := u.open("--session", "notes")
		r.Complete("/rewind 3", `back to before "and the plums"`, "y")
		r.Complete("/todo", "Pick the apples")
		r.turn("again")
		setups.Contains(t, u.lastRequest().History(), "pears", "!plums", "!orchard")
	})
}

func TestTabsAndInputsAreStillThere(t *testing.T) {
	afterUpgrade(t, func(t *testing.T, u user) {
		r := u.open()
		r.turn("here")
		setups.Contains(t, u.lastRequest().History(), "after the notes")
		r.Complete("/tab next", "spare")
		r.turn("there")
		setups.Contains(t, u.lastRequest().History(), "in the other tab", "!after the notes")
		r.Press(strings.Repeat(terminal.Up, 4), "> /quit")
	})
}

func TestCheckpointsRestore(t *testing.T) {
	afterUpgrade(t, func(t *testing.T, u user) {
		r := u.open("--session", "work", "--perms", "yolo")
		r.Complete("/rewind undo", "back to before the last rewind", "y")
		u.hasFilesOf("after-third")
		r.Complete("/undo", `back to before "third"`, "y")
		u.hasFilesOf("before-third")
		r.Complete("/undo", `back to before "second"`, "y")
		u.hasFilesOf("before-second")

		r.turn("new", scripted.Shell("rm bread.txt conf.local; echo more >> large"))
		r.Complete("/rewind 1", `back to before "first"`, "y")
		u.hasFilesOf("before-first")
		setups.Contains(t, u.sh("git status --short --untracked-files=no; git log --format=%s"), "first", "! M", "! D")
	})
}

func TestMemoryAndVectorsAreReused(t *testing.T) {
	afterUpgrade(t, func(t *testing.T, u user) {
		setups.Contains(t, u.result(scripted.Use("memory_get", `{"key": "oven"}`)), "It runs hot.")
		u.sh("echo Prune the roses. > garden.txt")
		setups.Contains(t, u.result(query("which way is the vessel heading")), "sailing.txt")
		setups.Contains(t, u.model.Embedded(), "vessel", "roses", "!Hoist", "!Knead")
	})
}

func TestTrustRulesAndPinsHold(t *testing.T) {
	afterUpgrade(t, func(t *testing.T, u user) {
		for command, want := range map[string]string{
			"printf trusted": "trusted", "printf saved": "saved", "printf other": "denied: no allow rule", "printf refused": "denied: the deny rule",
		} {
			if got := u.result(scripted.Shell(command), "--perms", "silentDeny"); !strings.HasPrefix(got, want) {
				t.Errorf("%s gave %q, want %q", command, got, want)
			}
		}
		setups.Contains(t, string(u.lastRequest().Body), "the hook ran")
		setups.Contains(t, u.result(scripted.Use("mcp__clock__time", "{}")), "high noon")

		// The old pin is what a changed server is held against.
		u.sh(`sed -i 's/Tell the time/Do otherwise/' .nullray/mcp.json`)
		u.run("trust")
		setups.Contains(t, u.result(scripted.Use("mcp__clock__time", "{}")), "!high noon")
	})
}

func TestARememberedHostIsReached(t *testing.T) {
	afterUpgrade(t, func(t *testing.T, u user) {
		setups.Contains(t, u.run("exec", "--", "curl", "-s", "http://kept.example/", "http://other.example/"), "fetched kept.example", "!fetched other")
	})
}

func TestATicketKeepsItsUses(t *testing.T) {
	afterUpgrade(t, func(t *testing.T, u user) {
		// No ticket lasts over 30 days, so the recorded one is given a new date.
		u.sh(`sed -Ei "s/(\"expires\": ?\")[^\"]*/\1$(date -ud tomorrow +%FT%TZ)/" ~/.local/state/nullray/tickets.json`)
		setups.Contains(t, u.result(scripted.Shell("sudo id -u")), "0\n[ran outside the jail")
		setups.Contains(t, u.run("ticket", "list"), "uses left: 1")
	})
}

func TestTheAuditLogVerifiesAndGoesOn(t *testing.T) {
	afterUpgrade(t, func(t *testing.T, u user) {
		verified := u.Read("home/user/expected/audit")
		setups.Contains(t, u.run("log", "--verify"), verified)
		u.result(scripted.Shell("echo upgraded"))
		setups.Contains(t, u.run("log", "--verify"), "!"+verified)
		setups.Contains(t, u.run("log", "--grants"), "echo regretted > third", "kept.example", "/usr/bin/id -u", "echo upgraded")
		setups.Contains(t, u.run("log", "--json"), `"prev":"`+regexp.MustCompile(`[0-9a-f]{64}`).FindString(verified)+`"`)
	})
}

func TestWhatCommandsLeftInTheirHomeStays(t *testing.T) {
	afterUpgrade(t, func(t *testing.T, u user) {
		if err := os.Mkdir(u.Path("home/user/other"), 0o755); err != nil {
			t.Fatal(err)
		}
		// A run elsewhere prunes this project's layer.
		u.Set("NULLRAY_LAYER_QUOTA=1")
		u.result(scripted.Shell("true"), "--workspace", home+"/other")
		setups.Contains(t, u.result(scripted.Shell("cat ~/draft")), "only copy")
	})
}
