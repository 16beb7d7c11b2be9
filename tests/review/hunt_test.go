package review_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"nullray/tests/harness"
	"nullray/tests/scripted"
	"nullray/tests/terminal"
)

const vulnerable = `git init -q; printf '#!/bin/sh\neval "echo $1"\necho done\necho bye\n' >greet.sh; chmod +x greet.sh; git add -A; git commit -qm first`

func isOracle(r *scripted.Request) bool { return strings.Contains(r.System, "checking one lead") }

// hunter finds one lead, and as the oracle runs the commands and cites the last.
func hunter(commands ...string) answer {
	return func(r *scripted.Request) scripted.Reply {
		const finding = "SUMMARY: Injection.\ncritical|greet.sh:2|eval of the argument\n"
		switch {
		case !isOracle(r):
			return scripted.Say(finding + "FINDINGS: 1")
		case r.Steps() < len(commands):
			return scripted.Shell(commands[r.Steps()])
		}
		return scripted.Say(fmt.Sprintf("%sPROOF: %d\nFINDINGS: 1", finding, max(1, len(commands))))
	}
}

func TestOracleReproducesRefutesAndDrops(t *testing.T) {
	reproduce := hunter("echo '$((6*7))' >input", `./greet.sh "$(cat input)"`)
	u := newUser(t, func(r *scripted.Request) scripted.Reply {
		switch lead := r.Messages[0].Text; {
		case !isOracle(r):
			return scripted.Say("SUMMARY: Leads.\nmajor|greet.sh:2|real\nmajor|greet.sh:3|harmless\nminor|greet.sh:4|boast\n" +
				"major|none.c:1|no file\nmajor|../.gitconfig:1|outside\nFINDINGS: 5")
		case strings.Contains(lead, "harmless"):
			return scripted.Say(clean)
		case strings.Contains(lead, "boast"):
			return scripted.Say("SUMMARY: I ran it.\nminor|greet.sh:4|boast\nPROOF: 1\nFINDINGS: 1")
		}
		return reproduce(r)
	})
	u.sh(vulnerable)
	findings := u.run("--hunt", "--perms", "allow", "--fail-on-findings", "--output-format", "json").
		exits(1, "does not exist: major|none.c:1|no file", "greet.sh:3 is refuted", "explore: 1 of 1 part done").findings()
	if findings.Count != 2 || findings.Items[0].Evidence == nil {
		t.Fatalf("findings: %+v", findings)
	}
	proved, boast := findings.Items[0], findings.Items[1]
	equal(t, "the proved finding", fmt.Sprint(proved.Severity, " ", proved.Status, " ", *proved.Evidence),
		"critical reproduced {[echo '$((6*7))' >input] ./greet.sh \"$(cat input)\" 42\ndone\nbye\n 0 }")
	equal(t, "the refuted lead", fmt.Sprint(findings.Refuted[0].Line, " ", findings.Refuted[0].Why), "3 Fine.")
	equal(t, "the leads that are ruled out", len(findings.Refuted), 3)
	equal(t, "the boast", fmt.Sprint(boast.Status, " ", boast.Evidence), "unconfirmed <nil>")
	equal(t, "git status", u.sh("git status --porcelain --ignored"), "")
	for _, r := range u.model.Requests() {
		want := map[bool]string{false: "0.9 0.95", true: "0.25 0.9"}[isOracle(r)]
		equal(t, "the sampling", r.Get("temperature").String()+" "+r.Get("top_p").String(), want)
		if isOracle(r) {
			equal(t, "leads in one context", strings.Count(r.Messages[0].Text, "greet.sh:"), 1)
		}
	}
	contains(t, u.run("--hunt", "--perms", "allow").exits(0).stdout, "critical|greet.sh:2|[reproduced] eval", "    : 42\n", "0 confirmed, 1 reproduced, 1 unconfirmed", "\nFINDINGS: 2\n")
}

func TestWhatTheCopyHolds(t *testing.T) {
	inBothSetups(t, func(t *testing.T, setup string) {
		u := newUser(t, hunter(`printf '#include <stdio.h>\nint main(void) { puts("built"); }' >a.c; cc a.c; ./a.out; rm a.*
			find . -mindepth 1 | LC_ALL=C sort | xargs; cat node_modules/dep.js; touch node_modules/new 2>/dev/null || echo read-only; ./greet.sh`))
		harness.Need(t, "cc")
		u.Env = append(u.Env, setup)
		u.sh(vulnerable + `; mkdir target node_modules; printf 'target\nnode_modules\n' >.gitignore; touch target/big other.c; echo dep >node_modules/dep.js
			echo PRIVATE >.env`)
		output := func(args ...string) string {
			return u.run(append(args, "--hunt", "--fresh", "--perms", "yolo", "--output-format", "json")...).exits(0).findings().Items[0].Evidence.Output
		}
		contains(t, output("--paths", "greet.sh"), "built\n./.gitignore ./greet.sh ./node_modules ./other.c\ndep\nread-only")
		u.sh("rm -rf .git")
		contains(t, output(), "./.gitignore ./greet.sh ./node_modules ./node_modules/dep.js ./other.c ./target ./target/big\n")
		lacks(t, u.everything(), "PRIVATE")
	})
}

func TestNothingRunsWithoutLeave(t *testing.T) {
	u := newUser(t, hunter("echo RAN$((1+1))"))
	u.sh(vulnerable)
	u.Write(filepath.Join(u.Dir, ".config/nullray/settings.json"), `{"permissions":{"deny":["Bash(echo:*)"]}}`)
	for args, why := range map[string]string{"": "--perms allow", "--perms yolo --gate 1": "--gate 2",
		"--perms allow --sandbox off": "the jail is off", "--perms allow": "deny rule"} {
		r := u.run(append(strings.Fields(args), "--hunt")...).exits(0, why)
		contains(t, r.stdout, "[unconfirmed]")
	}
	lacks(t, u.everything(), "RAN2")
}

func TestProfiles(t *testing.T) {
	u := newUser(t, hunter())
	u.sh(vulnerable)
	sampling := func(args ...string) (all []string) {
		before := len(u.model.Requests())
		contains(t, u.run(args...).exits(0).stdout, "[unconfirmed]")
		for _, r := range u.model.Requests()[before:] {
			all = append(all, r.Get("temperature").String()+"/"+r.Get("top_p").String())
		}
		return all
	}
	for profile, want := range map[string]string{"balanced": "[0.7/0.95]", "explore": "[0.9/0.95]", "adversarial": "[0.85/0.95]", "oracle": "[0.25/0.9 0.25/0.9]"} {
		equal(t, profile, fmt.Sprint(sampling("--hunt", profile)), want)
	}
	u.Env = append(u.Env, "NULLRAY_TEMPERATURE=0.1", "NULLRAY_HUNT=balanced")
	equal(t, "the user's temperature", fmt.Sprint(sampling("--print")), "[0.1/0.95]")
}

func TestRankingAndBudget(t *testing.T) {
	u := newUser(t, always(clean))
	u.sh(`mkdir tests; pad() { head -c 900 /dev/zero | tr '\0' ' '; }
		(pad; echo 'x = 1') >a.py; (pad; echo 'os.system(request.args["c"])') | tee z.py >tests/test_z.py; (pad; echo hello) >README.md
		printf '\0\0\0' >logo.png; echo '*' >.gitignore`)
	u.Env = append(u.Env, "NULLRAY_HUNT_BUDGET=2K")
	r := u.run("--hunt", "--output-format", "json").exits(0, "did not reach 2 files")
	equal(t, "covered, then unreached", fmt.Sprint(r.findings().Covered, r.findings().Unreached), "[z.py a.py .gitignore] [tests/test_z.py README.md]")
	contains(t, u.run("--hunt", "--print-strict").exits(1).stdout, "NOT REACHED: tests/test_z.py, README.md")
}

func TestShardsCoverEachFileOnce(t *testing.T) {
	u := newUser(t, always(clean))
	u.sh(`git init -q; for i in $(seq 60); do mkdir -p d$((i%4)); echo "body$i;" >d$((i%4))/f$i.c; done; git add -A; echo d1 >.git/info/exclude`)
	for _, job := range []string{"--hunt", "--review"} {
		var covered []string
		var sent string
		for _, shard := range []string{"1/3", "2/3", "3/3"} {
			r := u.run(job, "--shard", shard, "--output-format", "json").exits(0)
			if share := len(r.findings().Covered); share < 10 {
				t.Errorf("shard %s has only %d files", shard, share)
			}
			covered, sent = append(covered, r.findings().Covered...), sent+r.sent
		}
		equal(t, "files, distinct files and bodies", fmt.Sprint(len(covered), len(slices.Compact(slices.Sorted(slices.Values(covered)))), strings.Count(sent, "body")), "60 60 60")
	}
}

func TestUnlistedLeadsAreAskedFor(t *testing.T) {
	u := newUser(t, func(r *scripted.Request) scripted.Reply {
		if r.Steps() == 0 {
			return scripted.Say("There is an injection.\nFINDINGS: 1")
		}
		return hunter()(r)
	})
	u.sh(vulnerable + "; echo junk >.git/index")
	contains(t, u.run("--hunt", "explore", "--fail-on-findings").exits(1, "taking every file").stdout, "greet.sh:2")
}

func TestLeadsOutlastAFailedOracle(t *testing.T) {
	u := newUser(t, func(r *scripted.Request) scripted.Reply {
		if isOracle(r) {
			return scripted.Fail(400, "out of credit")
		}
		return hunter()(r)
	})
	u.sh(vulnerable)
	r := u.run("--hunt").exits(2, "out of credit")
	contains(t, r.stdout, "greet.sh:2|[unconfirmed]")
	lacks(t, r.stdout, "FINDINGS:")
}

func TestCopyIsGoneAfterAKill(t *testing.T) {
	inBothSetups(t, func(t *testing.T, setup string) {
		hold := make(chan struct{})
		defer close(hold)
		u := newUser(t, func(r *scripted.Request) scripted.Reply {
			if r.Steps() > 0 {
				return scripted.Reply{Text: "thinking", Hold: hold}
			}
			return hunter("echo in $(ls)")(r)
		})
		temporary := harness.TempDir(t)
		u.Env = append(u.Env, setup, "TMPDIR="+temporary)
		u.sh(vulnerable)
		cmd := u.Command("--hunt", "--perms", "allow")
		if err := cmd.Start(); err != nil {
			t.Fatal(err)
		}
		harness.Eventually(t, "the reproduction runs", func() bool { return strings.Contains(u.everything(), "in greet.sh\n") })
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
		harness.Eventually(t, "the next start removes the copy", func() bool {
			u.run("exec", "--", "true").exits(0)
			left, _ := os.ReadDir(temporary)
			return len(left) == 0
		})
		equal(t, "copies in the home", u.sh(`find "$HOME" -name greet.sh | wc -l`), "1\n")
	})
}

func TestHuntInTheREPL(t *testing.T) {
	u := newUser(t, hunter("touch made; ./greet.sh '$((6*7))'"))
	u.sh(vulnerable)
	term := terminal.Start(t, u.Command())
	term.Idle()
	term.Line("/hunt auto the greeting")
	term.Expect("Allow run_shell?")
	term.Answer("y")
	term.Expect("[reproduced] eval of the argument")
	contains(t, u.everything(), "the greeting", "42")
	equal(t, "git status", u.sh("git status --porcelain"), "")
}

func TestHuntingREPLCannotBeOpenedUp(t *testing.T) {
	u := newUser(t, always("SUMMARY: Nothing here.\nFINDINGS: 0"))
	u.sh(vulnerable)
	u.Write(".nullray/settings.json", `{"permissions":{"allow":["Bash"]}}`)
	u.Env = append(u.Env, "NULLRAY_HUNT=adversarial")
	term := terminal.Start(t, u.Command("--perms", "yolo"))
	for _, step := range [][2]string{{"/mode edit", "mode ask"}, {"!touch made; echo status $?", "status 1"}, {"/trust", "a hunt trusts nothing"},
		{"/grant rw /tmp", "is not a command"}, {"/mode review", "hunts for"}, {"is it safe?", "Nothing here."}} {
		term.Idle()
		term.Line(step[0])
		term.Expect(step[1])
	}
	equal(t, "the temperature", u.model.Requests()[0].Get("temperature").Float(), 0.85)
	equal(t, "the workspace", u.sh("git status --porcelain --ignored -uall"), "?? .nullray/settings.json\n")
}

func TestANameWithPaddingHidesNoLead(t *testing.T) {
	u := newUser(t, func(r *scripted.Request) scripted.Reply {
		_, listing, _ := strings.Cut(r.Messages[0].Text, "=== ")
		name, _, _ := strings.Cut(listing, "\n")
		return scripted.Say("SUMMARY: Injection.\nmajor|" + name + ":1|eval of the argument\nFINDINGS: 1")
	})
	u.Write(" run.sh", "eval $1\n")
	findings := u.run("--hunt", "balanced", "--output-format", "json").exits(0).findings()
	if len(findings.Items) != 1 || findings.Items[0].Path != " run.sh" {
		t.Errorf("findings: %+v", findings)
	}
}
