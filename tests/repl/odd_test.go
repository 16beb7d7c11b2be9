package repl

import (
	"os"
	"strings"
	"testing"

	"nullray/tests/scripted"
)

func TestAToolNameWithSpacesAroundIt(t *testing.T) {
	u := newUser(t, scripted.Use(" read_file\n", "{}"), scripted.Say("ok"))
	has(t, u.send(u.start(), "go"), "there is no tool")
}

func TestAnEditWithNoDiffIsShownAsItWasAskedFor(t *testing.T) {
	u := newUser(t, scripted.Use("apply_edits", `{"edits":[{"path":"a","old_string":"1","new_string":"2"},{"path":"b","old_string":"1","new_string":"unseen\u0000"}]}`))
	u.Write("a", "1\n")
	u.Write("b", "1\n")
	term := u.start("--perms", "standard")
	term.Line("go")
	term.Expect("type one, then Enter")
	has(t, strings.NewReplacer("\n", "", "│ ", "").Replace(term.Text()), "unseen")
}

func TestARewriteIsNeverACommand(t *testing.T) {
	u := newUser(t, scripted.Say("/\n/gate 3"), scripted.Say("ok"))
	term := u.start()
	term.Line("/improve this")
	term.Expect("rewritten: edit it")
	equal(t, u.send(term, ""), "gate 3")
}

func TestTheAuditLogsWarningHasARowOfItsOwn(t *testing.T) {
	u := newUser(t, scripted.Shell("sleep 0.2"), scripted.Shell("sleep 0.2"), scripted.Say("ok"))
	u.Write(u.Dir+"/state/nullray/audit", "a file in the folder's place")
	term := u.start("XDG_STATE_HOME="+u.Dir+"/state", "--perms", "allow")
	u.send(term, "go")
	term.Expect("\ncannot write the audit log")
	equal(t, strings.Count(term.Raw(), "cannot write the audit log"), 1)
}

func TestTheJailsNoticesHaveRowsOfTheirOwn(t *testing.T) {
	u := newUser(t, scripted.Shell("true"), scripted.Say("ok"))
	term := u.start("--debug", "--perms", "allow")
	u.send(term, "go")
	term.Expect("(edit) is ready")
	for line := range strings.Lines(term.Text()) {
		if strings.Contains(line, "(edit) is ready") {
			lacks(t, line, "nullray:", "working", "perms")
		}
	}
}

func TestTabsNeedAConfigFolder(t *testing.T) {
	u := newUser(t)
	term := u.start("HOME=")
	say(term, "/tab new", "set HOME or XDG_CONFIG_HOME")
	if _, err := os.Lstat(u.Workspace + "/open_tabs"); err == nil {
		t.Error("the tabs were saved in the workspace")
	}
}
