package crew

import (
	"regexp"
	"strings"
	"testing"

	"nullray/tests/harness"
	"nullray/tests/scripted"
	"nullray/tests/setups"
)

var applyCommand = regexp.MustCompile("`(git -C [^`]*)` applies it")

// applyKept runs the one command that the output names, from another folder.
func (p *project) applyKept(out string) {
	p.T.Helper()
	named := applyCommand.FindAllStringSubmatch(out, -1)
	if len(named) != 1 {
		p.T.Fatalf("want one command in:\n%s", out)
	}
	p.Do("mkdir -p sub; cd sub; " + named[0][1])
}

// printWhile runs a turn in which the user does something once the party has had its last reply held.
func (p *project) printWhile(flags, party, meanwhile string) string {
	p.T.Helper()
	hold, asked := make(chan struct{}), len(p.script[party])+1
	p.script[party] = append(p.script[party], scripted.Reply{Text: "done", Hold: hold})
	cmd, out := p.Command(strings.Fields("--print go "+flags)...), &strings.Builder{}
	cmd.Stdout, cmd.Stderr = out, out
	if err := cmd.Start(); err != nil {
		p.T.Fatal(err)
	}
	harness.Eventually(p.T, "the writer has worked", func() bool { return len(p.requests(party)) >= asked })
	p.Do(meanwhile)
	close(hold)
	_ = cmd.Wait() // a peak whose winner cannot be merged ends in an error
	return out.String()
}

const (
	draft = "a first line\na second line\na third line\n"
	dirty = `echo archive/ >.gitignore; printf '\0old' >image; echo x >gone; git add -A; git commit -qm more
		printf '` + draft + `' >draft.md; sed -i s/5/five/ numbers.txt; printf '\0mine' >image; rm gone
		echo staged >old.txt; git add old.txt; echo later >>old.txt; mkdir notes; echo idea >notes/idea`
	dirtyStatus = " D gone\n M image\n M numbers.txt\nMM old.txt\n?? draft.md\n?? new\n?? notes/\n"
)

var five = strings.Replace(numbers, "5", "five", 1)

func TestUncommittedWorkStays(t *testing.T) {
	for command, named := range map[string]string{
		"mkdir archive; mv draft.md archive/":                  "draft.md: it would delete",
		"echo '*.bak' >notes/.gitignore; mv notes/idea{,.bak}": "notes/idea: it would delete",
		"git stash -u":                           "gone: it would bring back",
		"git restore .":                          "old.txt: it would revert",
		"git reset --hard":                       "image: it would revert",
		"git clean -fdx":                         "notes/idea: it would delete",
		"git show HEAD:numbers.txt >numbers.txt": "numbers.txt: it would revert",
		"git checkout numbers.txt; sed -i s/5/V/ numbers.txt": "numbers.txt: it would revert",
		"rm draft.md; mkdir draft.md; echo x >draft.md/x":     "draft.md/x: an uncommitted file is in its way",
		"ln -sf old.txt draft.md":                             "draft.md: it would delete",
		"rm -r notes; ln -s . notes":                          "notes: an uncommitted file is in its way",
	} {
		t.Run(command, func(t *testing.T) {
			p := plain(t, script{"main": {tasks("edit", "a")}, "a": {shell(command + "; echo new >new")}})
			p.Do(dirty)
			out := p.print(orchestrate+" --print-strict", 1, named)
			p.told("main", "Not applied: "+named, "create  new")
			p.holds("draft.md", draft, "numbers.txt", five, "image", "\x00mine", "old.txt", "staged\nlater\n", "notes/idea", "idea\n")
			p.status(dirtyStatus)
			p.applyKept(out)
		})
	}
}

func TestOwnEditsLandBesideUncommittedWork(t *testing.T) {
	p := plain(t, script{"main": {tasks("edit", "a")}, "a": {shell("git stash -u; sed -i s/9/nine/ numbers.txt")}})
	p.Do(dirty)
	p.print(orchestrate, 0, "numbers.txt: the part that would revert", "git's stash")
	p.holds("numbers.txt", strings.Replace(five, "9", "nine", 1), "draft.md", draft)
}

func TestUncommittedFilesCanBeMovedAndEdited(t *testing.T) {
	p := plain(t, script{"main": {tasks("edit", "a")}, "a": {
		shell("git stash -qu; git stash pop -q; mv notes ideas; mv image logo; sed s/third/3rd/ draft.md >final.md; rm draft.md; echo more >>old.txt"),
		scripted.Use("edit_file", `{"path":"numbers.txt","old_string":"five","new_string":"5"}`),
	}})
	p.Do(dirty)
	p.print(orchestrate+" --print-strict", 0, "overwrote uncommitted content in draft.md, numbers.txt;")
	p.status(" D gone\n D image\nMM old.txt\n?? final.md\n?? ideas/\n?? logo\n")
	if got := p.Do("cd .nullray/worktrees/overwritten-*; cat *"); got != draft+five {
		t.Errorf("saved: %q", got)
	}
}

func TestAFileThatSharesOnlyCommittedLinesIsNoMove(t *testing.T) {
	p := plain(t, script{"main": {tasks("edit", "a")}, "a": {shell("grep -v five numbers.txt >alike; rm numbers.txt")}})
	p.Do(dirty)
	p.print(orchestrate, 0, "numbers.txt: it would delete", "!overwrote")
	p.holds("numbers.txt", five)
}

func TestLaterBatchMayTakeBackAnEarlierOne(t *testing.T) {
	p := plain(t, script{"main": {tasks("edit", "a"), tasks("edit", "b"), tasks("edit", "c")},
		"a": {shell("echo x >scratch; echo x >stays; echo bug >>old.txt")}, "b": {shell("rm scratch; sed -i /bug/d old.txt")}, "c": {shell("git stash -u")}})
	p.print(orchestrate, 0, "stays: it would delete", "!scratch:", "!overwrote")
	p.status("?? stays\n")
}

func TestPeakChecksWhatWillLand(t *testing.T) {
	p := plain(t, script{"1": {shell("git clean -fd; echo 1 >new")}, "2": {shell("git clean -fd; echo 1 >new")}})
	p.Do("echo mine >draft.md")
	p.Set("NULLRAY_VERIFY=test ! -e draft.md")
	p.print(peak+"2", 0, "verify failed", "!verify passed", "draft.md: it would delete")
	p.holds("draft.md", "mine\n", "new", "1\n")
}

func TestWhatNeverLandsIsNamedAndKept(t *testing.T) {
	in(t, both, func(t *testing.T, setup setups.Setup) {
		p := newProject(t, setup, script{"main": {tasks("edit", "a")},
			"a": {shell("mkdir data build; echo rows >data/out.csv; touch build/x; git init -q lib; echo code >lib/f; truncate -s 101M huge")}})
		p.Do(`printf 'data/\nbuild/\n' >.gitignore; mkdir data; echo mine >data/in.csv`)
		named := []string{"build products: build", ": data, lib/.git; they are kept in", "huge: it is too large to be stored"}
		p.print(orchestrate, 0, named...)
		p.told("main", named...)
		p.holds("data/in.csv", "mine\n", "lib/f", "code\n")
		p.Do("cd .nullray/worktrees; grep rows ignored-*/data/out.csv; test -d ignored-*/lib/.git; test -s unmerged-*/huge")
		p.cleared()
	})
}

func TestAnotherWritersIgnoreRuleDropsNoFile(t *testing.T) {
	p := plain(t, script{"main": {tasks("edit", "a")}, "a": {shell("mv draft.md draft.log; sed -i s/1/one/ numbers.txt")}})
	p.Do("echo mine >draft.md")
	p.printWhile(orchestrate, "a", "echo '*.log' >.gitignore; sed -i s/9/nine/ numbers.txt")
	p.holds("draft.log", "mine\n")
}

func TestKeptPatchApplies(t *testing.T) {
	const work = `sed -i s/1/one/ numbers.txt; printf 'a\r\nB \r\n' >dos.txt; printf '\0new' >image; mv old.txt 'sub/ne w.txt'; chmod +x run
		rm -r dir; printf 'no end' >dir; rm file; mkdir file; ln -s ../run file/link; : >empty; echo é >$'caf\xe9'`
	for _, setting := range []string{"apply.whitespace error", "core.autocrlf true", "core.autocrlf input"} {
		t.Run(setting, func(t *testing.T) {
			p := plain(t, script{"main": {tasks("edit", "good", "bad")}, "good": {shell("sed -i s/9/nine/ numbers.txt")}, "bad": {shell(work), scripted.Fail(400, "no")}})
			p.Do(`printf 'a\r\nb\r\n' >dos.txt; printf '\0old' >image; mkdir sub dir; echo x | tee sub/x dir/x file >run; git config ` + setting + `; git add -A; git commit -qm more`)
			p.applyKept(p.print(orchestrate, 0))
			p.holds("dos.txt", "a\r\nB \r\n", "image", "\x00new", "dir", "no end")
			p.Do(`test -x run -a -L file/link -a -f empty -a ! -e old.txt -a -s $'caf\xe9'; grep old 'sub/ne w.txt'; grep one numbers.txt; grep nine numbers.txt`)
		})
	}
}
