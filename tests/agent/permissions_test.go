package agent_test

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"nullray/tests/scripted"
)

const projectSettings = ".nullray/settings.json"

func (u user) settings(permissions string) {
	u.Write(filepath.Join(u.Dir, ".config/nullray/settings.json"), `{"permissions": {`+permissions+`}}`)
}

func TestPrintModeOnlyReadsUnlessTold(t *testing.T) {
	u := newUser(t, write("a"), shell("touch b"), say("ok"))
	u.run("-P", "--perms", "yolo", "hi").exits(0, "denied write_file a: ask mode is read-only", "denied run_shell")
	u.has("", "a b")
	if tools := u.last().Tools; slices.Contains(tools, "run_shell") || !slices.Contains(tools, "read_file") {
		t.Errorf("ask mode offers %v", tools)
	}
	for _, perms := range []string{"ask", "standard", "survey"} {
		u.edit(perms).exits(2, "add --perms allow")
	}
}

func TestGates(t *testing.T) {
	for _, c := range []struct{ perms, gate, present, absent string }{
		{"yolo", "read", "data/x", "written ran"},
		{"yolo", "1", "written data/x", "ran"},
		{"allow", "", "written ran data/x", ""},
		{"allow", "full", "written ran", "data/x"},
		{"fullAccess", "", "written ran", "data/x"},
	} {
		t.Run(c.perms+" "+c.gate, func(t *testing.T) {
			u := newUser(t, write("written"), shell("touch ran"), shell("rm -r data"), say("ok"))
			u.Write(".gitignore", "data/\n")
			u.Write("data/x", "ignored data")
			u.Env = append(u.Env, "NULLRAY_GATE="+c.gate)
			u.edit(c.perms).exits(0)
			u.has(c.present, c.absent)
		})
	}
}

func TestAllowRulesAndTheAuditLog(t *testing.T) {
	u := newUser(t, shell("touch one"), shell("touch two; mkdir three"), shell("touch $(mkdir four)"), shell("touch five > six"),
		write("src/seven"), write("eight"), say("ok"))
	u.settings(`"allow": ["Bash(touch:*)", "Edit(src/**)"]`)
	u.edit("silentDeny").exits(0, "4 denied")
	u.has("one src/seven", "two three four five six eight")
	contains(t, u.run("log").exits(0).stdout, "touch one", "rule Bash(touch:*)", "mkdir three", "denied", "write_file eight")
}

func TestAProjectsDenyRulesNeedNoTrustAndBeatYolo(t *testing.T) {
	u := newUser(t, shell("true && env mkdir made"), use("read_file", `{"path":"link"}`), use("grep_files", `{"pattern":"account"}`),
		shell("cat customers/*"), say("ok"))
	u.Write(projectSettings, "\ufeff{\r\n// ours\r\n"+`"permissions": {"deny": ["Bash(mkdir:*)", "Read(customers/)",]}}`)
	u.Write("customers/list", "account 12345\n")
	u.Write("notes", "account of events\n")
	u.must(os.Symlink("customers/list", filepath.Join(u.Workspace, "link")))
	u.edit("yolo").exits(0, "3 denied", "the deny rule Bash(mkdir:*) matches")
	u.has("", "made")
	contains(t, u.last().History(), "account of events")
	lacks(t, u.last().History(), "12345")
}

func TestMalformedPolicyIsFatal(t *testing.T) {
	u := newUser(t)
	u.Write(projectSettings, "{\n\"permissions\": {\"deny\": [\"Bash(rm:*)\" \"Read\"]}}")
	u.edit("yolo").exits(2, projectSettings+": line 2")
	u.settings(`"deny": ["Bash(rm:*"]`)
	u.edit("yolo").exits(2, ".config/nullray/settings.json: line 1")
}

func TestAProjectLoosensNothingUntilItIsTrusted(t *testing.T) {
	u := newUser(t)
	const policy = `{"permissions": {"default_mode": "yolo", "allow": ["Bash(touch:*)"]}}`
	touch := func(name string) ran {
		u.model.Queue(shell("touch "+name), say("ok"))
		return u.edit("silentDeny")
	}
	u.Write(projectSettings, policy)
	touch("untrusted").exits(0, "is not trusted", "nullray trust")
	u.run("-P", "--mode", "edit", "hi").exits(2, "perms ask")
	u.run("-P", "/trust").exits(2, "never gives trust")

	contains(t, u.run("trust").exits(0).stdout, projectSettings+" (trusted)", policy)
	touch("trusted").exits(0)
	contains(t, u.run("-P", "/perms").stdout, "perms yolo", "Bash(touch:*)")
	u.Write(projectSettings, policy+" ")
	touch("changed").exits(0, "changed since you trusted it")

	u.run("trust").exits(0)
	u.run("trust", "--revoke").exits(0)
	touch("revoked").exits(0)
	u.has("trusted", "untrusted changed revoked")
	contains(t, u.run("log").stdout, "trust in the project's files", projectSettings+" sha256:")

	u.settings(`"default_mode": "allow"`)
	contains(t, u.run("-P", "/perms").stdout, "perms allow")
	u.Write(projectSettings, `{"permissions": {"default_mode": "standard"}}`)
	contains(t, u.run("-P", "/perms").stdout, "perms standard")
}

func TestAdaptive(t *testing.T) {
	u := newUser(t, shell("touch routine"), shell("ln -s a approved"), say("ROUTINE"), say("RISKY"), say("RISKY"), say("RISKY"),
		shell("ln -s a doubted"), say("Probably routine"),
		shell("ln -s a failed"), scripted.Fail(400, "no"), shell("touch risky; git push"), say("ok"))
	u.Env = append(u.Env, "NULLRAY_ADAPTIVE_MODEL="+scripted.SideModel)
	u.edit("adaptive").exits(0, "3 denied").prints("ok\n")
	u.has("routine approved", "doubted failed risky")
	side := u.model.Requests()[2]
	if side.Model != scripted.SideModel || len(side.Tools) > 0 || side.History() != `Command: "ln -s a approved"` {
		t.Errorf("the side model got %s", side.Body)
	}
}
