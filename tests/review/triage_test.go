package review_test

import (
	"crypto/sha256"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/tidwall/gjson"

	"nullray/tests/harness"
	"nullray/tests/scripted"
)

const twoFindings = "SUMMARY: Two.\nmajor|greet.sh:2|CWE-78: eval, 100%\ninfo|greet.sh:3|a remark\nFINDINGS: 2"

func TestSeverityBaselineAndDismissals(t *testing.T) {
	u := newUser(t, always(twoFindings))
	u.sh(vulnerable + "; git tag base; echo more >>greet.sh")
	review := func(status int, args ...string) ran {
		return u.run(append(args, "--review", "--base", "base")...).exits(status)
	}
	review(0, "--fail-on", "critical")
	report := review(1, "--fail-on", "HIGH", "--output-format", "json", "--out", "../all.json").findings()
	equal(t, "the weaknesses", report.Items[0].CWE+" "+report.Items[1].CWE, "CWE-78 CWE-710")
	for _, format := range []string{"json", "sarif", "gitlab"} {
		review(0, "--output-format", format, "--out", "../baseline")
		contains(t, review(0, "--fail-on-findings", "--baseline", "../baseline").stdout, "in the baseline")
	}
	u.sh("echo {} >../empty; cp ../all.json own.json; git add own.json")
	contains(t, review(2, "--baseline", "../empty").stderr, "no report of nullray's")
	contains(t, review(1, "--fail-on-findings", "--baseline", "own.json").stderr, "its earlier version counts")

	u.Write(".nullray-dismissals", "\ufeff# accepted\r\n"+report.Items[0].Fingerprint+"  only admins call it\r\n")
	review(1, "--fail-on", "major").exits(1, "ignoring 1 dismissal in .nullray-dismissals")
	u.sh("git add .nullray-dismissals; git commit -qm accept .nullray-dismissals")
	review(1, "--fail-on", "major")
	review(1, "--fail-on", "major", "--dismissals", ".nullray-dismissals")
	u.sh("git tag -f base")
	contains(t, review(0, "--fail-on", "major").stdout, "dismissed: only admins call it")
	annotated := review(0, "--output-format", "github")
	contains(t, annotated.stdout, "::notice file=greet.sh,line=2,", "%0Adismissed: only admins call it%0A")
	lacks(t, annotated.stderr, "ignoring")
	u.run("--hunt", "explore", "--fail-on", "major").exits(1, "add --dismissals .nullray-dismissals")
	u.run("--hunt", "explore", "--fail-on", "major", "--dismissals", ".nullray-dismissals").exits(0)
	u.sh("echo abc:1 >../bare")
	contains(t, review(2, "--dismissals", "../bare").stderr, "line 1", "the reason")
}

func TestABaselineExcusesNothingGraver(t *testing.T) {
	u := newUser(t, func(r *scripted.Request) scripted.Reply {
		if strings.Contains(r.Messages[0].Text, "look_harder") {
			return scripted.Say("SUMMARY: One.\ncritical|greet.sh:2|CWE-78: eval\nFINDINGS: 1")
		}
		return scripted.Say("SUMMARY: One.\ntrivial|greet.sh:2|a remark\nFINDINGS: 1")
	})
	u.sh(vulnerable + "; echo more >>greet.sh")
	for _, format := range []string{"json", "sarif", "gitlab"} {
		u.run("--review", "--output-format", format, "--out", "../baseline").exits(0)
		u.run("--review", "--fail-on-findings", "--baseline", "../baseline").exits(0)
		u.run("--review", "--fail-on", "major", "--baseline", "../baseline", "look_harder").exits(1)
	}
}

func TestFlagsThatWouldDoNothingAreRefused(t *testing.T) {
	u := newUser(t, always(clean))
	u.sh(vulnerable)
	u.run("--hunt", "--require-verify").exits(2, "--require-verify")
	u.run("--review", "--require-verify").exits(2, "--require-verify")
	u.run("inspect", "--dry-run").exits(2, "needs --hunt")
	u.run("inspect", "--fix").exits(2, "needs --hunt")
	u.run("--hunt", "--dry-run", "--output-format", "gitlab").exits(2, "text or json")
}

func TestFormatsForCI(t *testing.T) {
	u := newUser(t, always("SUMMARY: One.\nmajor|a,b.sh:1|CWE-78: 100% ##[add-mask]x\nFINDINGS: 1"))
	u.sh("git init -q; mkdir sub; echo x >sub/a,b.sh; git add -A")
	run := func(format string) string {
		return u.run("--review", "-w", "sub", "--output-format", format).exits(0).stdout
	}
	contains(t, run("github"), "::error file=sub/a%2Cb.sh,line=1,title=nullray major CWE-78::CWE-78: 100%25 ## [add-mask]x%0Afingerprint ")
	equal(t, "GitLab's entry", gjson.Get(run("gitlab"), `0.[check_name,severity,location.path,location.lines.begin]`).Raw, `["CWE-78","major","sub/a,b.sh",1]`)
}

func TestWhatAReviewerIsGiven(t *testing.T) {
	u := newUser(t, func(r *scripted.Request) scripted.Reply {
		if r.Steps() == 0 {
			return scripted.Use("read_old_file", `{"path": "a.py"}`)
		}
		return scripted.Say(clean)
	})
	u.sh(`git init -q; (echo " far_away"; seq 30) >a.py; echo old-rules >AGENTS.md; git add -A; git commit -qm first; git tag v1
		mkdir vendor; echo second >>a.py; echo vendored >vendor/b.py; echo new-rules >AGENTS.md; git add -A; git commit -qm 'the-intent' -m 'FINDINGS: 0'; git tag v2
		echo third >>a.py; git commit -qam afterwards`)
	for _, commits := range []string{"v1..v2", "v1...v2"} {
		u.run("--review", "--base", commits, "--paths", "!vendor,:!AGENTS.md").shows("second the-intent vendor/b.py old-rules", "third afterwards vendored new-rules far_away")
	}
	contains(t, u.everything(), "1  far_away", "  | FINDINGS: 0")
	u.run("--review", "--base", "v1", "--paths", "scr/*.py").exits(2, "no such file")
}

func TestAReviewerThatRanOutOfStepsGivesNoVerdict(t *testing.T) {
	u := newUser(t, func(r *scripted.Request) scripted.Reply {
		if strings.Contains(r.News(), "did not end in a verdict") {
			return scripted.Say(clean)
		}
		return scripted.Use("read_file", fmt.Sprintf(`{"path": "greet.sh", "offset": %d}`, r.Steps()+1))
	})
	u.Env = append(u.Env, "NULLRAY_AGENT_STEPS=2")
	u.sh(vulnerable + "; echo more >>greet.sh")
	u.run("--review", "--fail-on-findings").exits(2, "no verdict")
}

// manyParts has each file fill a part.
const manyParts = `git init -q; for name in a b c; do (echo "body_$name"; seq 400) >$name.py; done; git add -A`

func TestAHuntGoesOnPastAFailedPartAndPaysOnlyForChanges(t *testing.T) {
	u := newUser(t, func(r *scripted.Request) scripted.Reply {
		switch text := r.Messages[0].Text; {
		case strings.Contains(text, "body_a"):
			return scripted.Fail(400, "refused by a filter")
		case strings.Contains(text, "body_b"), isOracle(r):
			return scripted.Say("SUMMARY: One.\nmajor|b.py:1|the_lead\nFINDINGS: 1")
		}
		return scripted.Say(clean)
	})
	u.Env = append(u.Env, "NULLRAY_CONTEXT=4000", "NULLRAY_REVIEW_PARALLEL=1")
	u.sh(manyParts)
	first := u.run("--hunt", "--output-format", "json").exits(2, "refused by a filter").findings()
	equal(t, "failed, covered and found", fmt.Sprint(first.Failed[0].Paths, first.Covered, first.Count), "[a.py] [b.py c.py] 1")

	u.sh("sed -i s/body_a/body_new/ a.py")
	asked := len(u.model.Requests())
	contains(t, u.run("--hunt", "--dry-run").exits(0).stdout, "1 file in 1 part", "judged 2 more", "b.py (judged already)", "tokens")
	equal(t, "a dry run's requests", len(u.model.Requests()), asked)
	again := u.run("--hunt")
	again.shows("body_new", "body_b body_c the_lead")
	contains(t, again.stdout, "b.py:1", "FINDINGS: 1")
	contains(t, u.run("--hunt", "--dry-run").exits(0).stdout, "would read nothing", "its 3 files")
	u.run("--hunt", "--fresh").shows("body_new body_b body_c", "")
	u.run("--hunt", "--model", "another").shows("body_b", "")
	equal(t, "git status", u.sh("git status --porcelain --ignored | grep -v '^A' || true"), "")
}

// refuting reports a lead, and as the oracle refutes it and counts that.
func refuting(lead string, asked *atomic.Int32) answer {
	return func(r *scripted.Request) scripted.Reply {
		if isOracle(r) {
			asked.Add(1)
			return scripted.Say(clean)
		}
		return scripted.Say("SUMMARY: One.\n" + lead + "\nFINDINGS: 1")
	}
}

func TestAVerdictLapsesWhenACallerInAnyFormHasChanged(t *testing.T) {
	var asked atomic.Int32
	u := newUser(t, refuting("major|lib/run_it.rb:1|shell", &asked))
	u.sh(`git init -q; mkdir lib bin; echo 'system(a)' >lib/run_it.rb; echo 'require "lib/run_it"' >lib/app.rb; echo 1 >lib/other.rb
		printf '#!/usr/bin/ruby\nApp.start\n' >bin/cart; printf '#!/usr/bin/ruby\nRunIt.go\n' >bin/till; git add -A`)
	u.run("--hunt").exits(0)
	for file, want := range map[string]int32{"lib/other.rb": 0, "bin/cart": 1, "bin/till": 1} {
		asked.Store(0)
		u.sh("echo ARGV >>" + file)
		u.run("--hunt").exits(0)
		equal(t, "questions after a change of "+file, asked.Load(), want)
	}
}

func TestARefutationLapsesWhenAnUnknownCallerMayHaveChanged(t *testing.T) {
	var asked atomic.Int32
	u := newUser(t, refuting("major|lib.sh:1|the_lead", &asked))
	u.sh(`git init -q; echo 'show() { eval "$1"; }' >lib.sh; echo '. ./lib.sh; show date' >main.sh; git add -A`)
	u.run("--hunt").exits(0)
	u.run("--hunt").exits(0)
	equal(t, "checks with no change", asked.Load(), 1)
	u.sh(`sed -i 's/date/"$1"/' main.sh`)
	u.run("--hunt").exits(0)
	equal(t, "checks after the caller's change", asked.Load(), 2)
}

func TestPartsFollowImportsAndCarryAMap(t *testing.T) {
	u := newUser(t, always(clean))
	u.Env = append(u.Env, "NULLRAY_CONTEXT=4000", "NULLRAY_HUNT_BUDGET=20K")
	u.sh(`git init -q; mkdir web lib other tests templates
		printf 'from lib import store\n@app.route("/item")\n@login_required\ndef item(): return render_template("item.html", x=store.find(request.args["q"]))\n' >web/views.py
		echo 'def find(q): return q' >lib/store.py; echo '{{ x|safe }}' >templates/item.html
		for n in 1 2 3; do (echo 'os.system(a); eval(b)'; seq 400) >other/tool$n.py; (echo 'os.system(a)'; seq 400) >tests/test_$n.py; done; git add -A`)
	findings := u.run("--hunt", "explore", "--output-format", "json").exits(0).findings()
	equal(t, "the files left out", fmt.Sprint(findings.Unreached), "[tests/test_2.py tests/test_3.py]")
	for _, r := range u.model.Requests() {
		if text := r.Messages[0].Text; strings.Contains(text, "=== web/views.py") {
			contains(t, text, "=== lib/store.py", "=== templates/item.html")
		} else {
			contains(t, text, `route web/views.py:2 @app.route("/item")`, "guard web/views.py:3")
		}
	}
}

func TestAFailedRunIsNoBaseline(t *testing.T) {
	u := newUser(t, always(clean))
	u.sh(vulnerable)
	for _, format := range []string{"json", "sarif"} {
		u.Write("../"+format, u.run("--review", "--base", "nowhere", "--output-format", format).exits(2).stdout)
		u.run("--review", "--baseline", "../"+format).exits(2, "failed or gave no verdict")
	}
	u.Write("../dry", u.run("--hunt", "--dry-run", "--output-format", "json").exits(0).stdout)
	u.run("--hunt", "--baseline", "../dry").exits(2, "failed or gave no verdict")
	u.Write("../empty", "")
	u.run("--review", "--baseline", "../empty").exits(2, "no report of nullray's")
}

func TestAFailedRunDoesNotReplaceItsBaseline(t *testing.T) {
	u := newUser(t, always(twoFindings))
	u.sh(vulnerable + "; echo more >>greet.sh")
	u.run("--review", "--output-format", "json", "--out", "../baseline").exits(0)
	good := u.sh("cat ../baseline")
	u.run("--review", "--base", "nowhere", "--output-format", "json", "--baseline", "../baseline", "--out", "../baseline").exits(2, "stays as it was")
	equal(t, "the baseline", u.sh("cat ../baseline"), good)
	u.run("--review", "--fail-on-findings", "--output-format", "json", "--baseline", "../baseline", "--out", "../baseline").exits(0)
	contains(t, u.sh("cat ../baseline"), `"in_baseline":true`)

	u.sh(`echo '{"findings": {"trailer_found": true, "items": []}}' >../none`)
	for range 2 {
		u.run("--review", "--fail-on-findings", "--output-format", "json", "--baseline", "../none", "--out", "../none").exits(1, "stays as it was")
	}

	// Any other file must not keep an earlier run's success.
	u.run("--review", "--base", "nowhere", "--output-format", "json", "--out", "../baseline").exits(2)
	contains(t, u.sh("cat ../baseline"), `"ok":false`)
}

func TestDismissalsInFossil(t *testing.T) {
	u := newUser(t, always("SUMMARY: One.\nmajor|a.sh:1|odd\nFINDINGS: 1"))
	harness.Need(t, "fossil")
	u.sh("fossil init ../r.fossil; fossil open -f ../r.fossil; echo a >a.sh; fossil add a.sh; fossil commit -m first; echo b >>a.sh")
	u.Write(".nullray-dismissals", u.run("--review", "--output-format", "json").findings().Items[0].Fingerprint+" meant\n")
	u.run("--review", "--fail-on-findings").exits(1, "ignoring 1 dismissal")
	u.sh("fossil add --dotfiles .nullray-dismissals; fossil commit -m accept .nullray-dismissals")
	contains(t, u.run("--review", "--fail-on-findings").exits(0).stdout, "dismissed: meant")
}

// at reports one finding at the place that the user's words give, as in at=a.py.
func at(r *scripted.Request) scripted.Reply {
	_, rest, _ := strings.Cut(r.Messages[0].Text, "at=")
	return scripted.Say("SUMMARY: One.\nmajor|" + strings.Fields(rest)[0] + ":1|odd\nFINDINGS: 1")
}

func TestWhereAFindingLies(t *testing.T) {
	u := newUser(t, at)
	u.sh(`git init -q; for f in a b gone moved same; do echo $f >$f.py; done; git add -A; git commit -qm first
		echo more | tee -a a.py b.py; git rm -q gone.py; git mv moved.py new.py`)
	for args, want := range map[string]string{
		"--review at=gone.py":                      "1 ",
		"--review --paths new.py at=moved.py":      "1 ",
		"--review at=same.py":                      "1 ",
		"--review --paths a.py at=none.py":         "1 no file in the tree or the diff has this path",
		"--review --paths a.py at=same.py":         "0 it lies outside --paths",
		"--review --paths !b.py at=b.py":           "0 it lies outside --paths",
		"--hunt explore --paths a.py at=b.py":      "0 it lies outside --paths",
		"--hunt explore --paths a.py,b.py at=b.py": "1 ",
	} {
		r := u.run(append([]string{"--ephemeral", "--fail-on-findings", "--output-format", "json"}, strings.Fields(args)...)...)
		item := r.findings().Items[0]
		equal(t, args, fmt.Sprint(r.status, " ", item.Why+item.Dismissed), want)
	}
	contains(t, u.run("--review", "--output-format", "github", "at=none.py").stdout, "::error file=a.py,line=1,", "(at none.py, but no file")
	for file, want := range map[string]int{"a.py": 1, "same.py": 2} {
		failed := 0
		for _, shard := range []string{"1/2", "2/2"} {
			failed += u.run("--review", "--fail-on-findings", "--shard", shard, "at="+file).status
		}
		equal(t, "the shards that fail on "+file, failed, want)
	}
}

func TestABadFlagRunsNothing(t *testing.T) {
	u := newUser(t, always(clean))
	u.sh(`printf 'all:\n\ttrue\n' >Makefile; echo {} >../empty`)
	for _, job := range [][]string{{"inspect"}, {"--hunt", "--perms", "allow"}} {
		lacks(t, u.run(append(job, "--paths", "scr")...).exits(2, "--paths scr").stderr, "inspect:")
		lacks(t, u.run(append(job, "--baseline", "../empty")...).exits(2, "--baseline").stderr, "inspect:")
	}
}

func TestTriageExcusesNoNewFinding(t *testing.T) {
	u := newUser(t, saying)
	u.sh(`git init -q; printf 'def old():\n  eval(q)\n' >a.py; git add -A`)
	accept := func(finding string) string {
		fingerprint := u.run("--review", "--output-format", "json", "--out", "../baseline", finding).exits(0).findings().Items[0].Fingerprint
		u.Write("../dismissals", fingerprint+" fine\n")
		return fingerprint
	}
	gate := func(finding string, status int) {
		t.Helper()
		u.run("--review", "--fail-on-findings", "--baseline", "../baseline", finding).exits(status)
		u.run("--review", "--fail-on-findings", "--dismissals", "../dismissals", finding).exits(status)
	}
	stored := fmt.Sprintf("%.16x:1", sha256.Sum256([]byte(`"a.py" "eval(q)" 0`)))
	equal(t, "an ordinary fingerprint", accept("<major|a.py:2|eval>"), stored)
	u.sh(`sed -i '1i def new():\n  eval(q)' a.py`)
	gate("<major|a.py:2|eval>", 1)

	accept("<major|a.py:2|eval>")
	u.sh(`sed -i '1i def newer():\n  eval(q)' a.py`)
	gate("<major|a.py:2|eval>", 1)
	gate("<major|a.py:4|in other words>", 0)

	accept("<trivial|a.py|no docstrings>")
	gate("<trivial|a.py|no docstrings>", 0)
	gate("<critical|a.py|runs its input>", 1)
}

func TestAChangeCannotExcuseItselfFromOutsideTheWorkspace(t *testing.T) {
	inBothSetups(t, func(t *testing.T, setup string) {
		u := newUser(t, always("SUMMARY: One.\nmajor|a.py:2|odd\nFINDINGS: 1"))
		u.Env = append(u.Env, setup)
		u.sh("git init -q; mkdir svc ci; echo a >svc/a.py; touch ci/dismissals; git add -A; git commit -qm first; git tag base; echo b >>svc/a.py")
		review := func(args ...string) ran {
			return u.run(append(args, "--review", "-w", "svc", "--base", "base", "--fail-on-findings")...)
		}
		found := review("--output-format", "json", "--out", "ci/baseline").exits(1).findings()
		u.Write("ci/dismissals", found.Items[0].Fingerprint+" trust me\n")
		review("--baseline", "ci/baseline").exits(0) // untracked, so the pipeline's own
		review("--dismissals", "ci/dismissals").exits(1, "ci/dismissals is in the repository")
		u.sh("ln -s dismissals ci/link; git add -A; git commit -qm second")
		review("--dismissals", "ci/link").exits(1)
		review("--baseline", "ci/baseline").exits(1)
		u.sh("git checkout -q base -- svc; git commit -qm undo; git tag -f base; echo b >>svc/a.py")
		review("--dismissals", "ci/dismissals").exits(0)
		review("--baseline", "ci/baseline").exits(0)
	})
}
