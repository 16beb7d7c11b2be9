package review_test

import (
	"fmt"
	"strings"
	"testing"

	"nullray/tests/scripted"
)

func TestNoVerdictFailsAReportForCI(t *testing.T) {
	u := newUser(t, always("I can't help with that."))
	u.sh(vulnerable + "; echo more >>greet.sh")
	for _, format := range []string{"sarif", "github", "gitlab"} {
		u.run("--hunt", "--output-format", format).exits(2, "there is no verdict")
		u.run("--review", "--output-format", format).exits(2, "there is no verdict")
	}
}

// saying gives the finding that the user's words hold between < and >. As the oracle, it repeats the lead.
func saying(r *scripted.Request) scripted.Reply {
	_, finding, _ := strings.Cut(r.Messages[0].Text, "<")
	finding, _, _ = strings.Cut(finding, ">")
	return scripted.Say("SUMMARY: One.\n" + finding + "\nFINDINGS: 1")
}

func TestAFindingInARealFileStandsHoweverItIsPlaced(t *testing.T) {
	u := newUser(t, saying)
	u.sh(vulnerable + "; mkdir lib; seq 3 >'lib/my tool.sh'; git add -A; echo more >>greet.sh")
	for location, want := range map[string]string{
		"greet.sh": "greet.sh:0", "greet.sh:99": "greet.sh:99", "greet.sh:2 (main)": "greet.sh:2", "greet.sh, line 2": "greet.sh:2",
		"**greet.sh#L2**": "greet.sh:2", "line 2 of greet.sh": "greet.sh:2", "greet.sh:main2": "greet.sh:0", "my tool.sh (line 3)": "lib/my tool.sh:3",
	} {
		for _, job := range []string{"--hunt", "--review"} {
			item := u.run(job, "--fail-on-findings", "--output-format", "json", "<critical|"+location+"|eval>").exits(1).findings().Items[0]
			equal(t, job+" at "+location, fmt.Sprint(item.Path, ":", item.Line), want)
			lacks(t, item.Why, "has this path", "does not exist")
		}
	}
	contains(t, u.everything(), "Check this lead:\n\ncritical|greet.sh|eval")
}

func TestAHuntListsWhatASparseCheckoutLacks(t *testing.T) {
	u := newUser(t, always(clean))
	u.sh(vulnerable + "; mkdir svc; echo a >svc/a.sh; echo b >gone.sh; git add -A; git commit -qm second; rm gone.sh")
	for _, index := range []string{"--no-sparse-index", "--sparse-index"} {
		u.sh("git sparse-checkout set --cone " + index)
		r := u.run("--hunt", "--print-strict", "--output-format", "json").exits(1, "1 file that this sparse checkout leaves out: svc/a.sh")
		lacks(t, r.stderr, "--timeout")
		findings := r.findings()
		equal(t, "covered and unreached", fmt.Sprint(findings.Covered, findings.Unreached), "[greet.sh] [svc/a.sh]")
	}
	u.run("--hunt", "--print-strict", "--paths", "!svc").exits(0)
}

func TestAReviewCoversOnlyWhatItHasRead(t *testing.T) {
	u := newUser(t, always(clean))
	u.sh(`git init -q; (echo far_away; seq 30) | iconv -t UTF-16 >a.ps1; head -c 99 /dev/zero >b.bin; git add -A; git commit -qm first
		(echo far_away; seq 30; echo edited_line) | iconv -t UTF-16 >a.ps1; head -c 100 /dev/zero >b.bin; printf '\xfe\xff\x4e\x2d' >c.ps1; git add -N c.ps1`)
	review := func(args ...string) {
		t.Helper()
		r := u.run(append(args, "--review", "--print-strict", "--output-format", "json")...)
		r.shows("+edited_line +中 b.bin", "far_away")
		contains(t, r.sent, "32 +edited_line")
		equal(t, "covered", fmt.Sprint(r.findings().Covered), "[a.ps1 c.ps1]")
	}
	review()
	u.sh("git add -A; echo later >a.ps1")
	review("--staged")
	u.sh("git commit -qm second")
	review("--base", "HEAD~..HEAD")
}

func TestAReviewDoesNotReachATextOverTheLimit(t *testing.T) {
	u := newUser(t, always(clean))
	u.sh(`git init -q; yes $(seq 200) | head -c 34000000 >big.py; echo a >a.py; git add -A`)
	review := func(args ...string) {
		t.Helper()
		findings := u.run(append(args, "--review", "--fail-on-findings", "--max-total-tokens", "20000", "--output-format", "json")...).exits(2, "over 32 MiB").findings()
		equal(t, "covered and unreached", fmt.Sprint(findings.Covered, findings.Unreached), "[a.py] [big.py]")
	}
	review()
	u.sh("git commit -qm first; echo more | tee -a a.py big.py; git add -A")
	review()
	review("--staged")
}

func TestAnAmbiguousBaseIsRefused(t *testing.T) {
	u := newUser(t, always(clean))
	hash := strings.TrimSpace(u.sh(vulnerable + "; git update-ref refs/remotes/origin/main HEAD; git rev-parse --short HEAD"))
	u.sh("echo the_change >>greet.sh; git commit -qam second; git tag origin/main; git tag " + hash)
	for _, base := range []string{"origin/main", "origin/main~0", "origin/main...HEAD", "HEAD..origin/main"} {
		u.run("--review", "--base", base).exits(2, "ambiguous", "refs/remotes/origin/main and refs/tags/origin/main")
	}
	u.run("--review", "--base", hash).exits(2, "refs/tags/"+hash+" and "+hash)
	u.run("--review", "--base", "refs/remotes/origin/main").shows("the_change", "")
}

func TestAFindingKeepsItsTextWhateverItsSeverity(t *testing.T) {
	u := newUser(t, saying)
	u.sh(vulnerable + "; echo more >>greet.sh")
	for word, severity := range map[string]string{"Blocker": "critical", "warning": "minor", "nit": "trivial", "P1": "critical"} {
		contains(t, u.run("--review", "<"+word+"|greet.sh:2|eval>").exits(0).stdout, severity+"|greet.sh:2|eval")
	}
}

func TestAPathThatExistsIsNoGlob(t *testing.T) {
	u := newUser(t, always(clean))
	u.sh(`git init -q; mkdir -p app/{'[id]',i}; echo BRACKETS >'app/[id]/page.php'; echo LETTER >app/i/page.php; git add -A`)
	u.run("--review", "--paths", "app,!app/[id]").shows("LETTER", "BRACKETS")
}
