package crew

import (
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"nullray/tests/harness"
	"nullray/tests/setups"
)

// userFiles are the ways in which a user has a file. In each script, $f is its path and $t its own line.
var userFiles = []struct{ path, commit, leave string }{
	{"modified", "seq 20 >$f", `sed -i "10a $t" $f`},
	{"src/appended", "seq 20 >$f", "echo $t >>$f"},
	{"staged", "seq 20 >$f", "echo $t >>$f; git add $f"},
	{"src/added", "", "echo $t >$f; git add $f"},
	{"binary", `printf '\0\n' >$f`, "echo $t >>$f"},
	{"assumed", "seq 20 >$f", "git update-index --assume-unchanged $f; echo $t >>$f"},
	{"untracked", "", "echo $t >$f"},
	{"notes/crlf", "", `printf "$t\r\n" >$f`},
	{"app.local", "", "echo $t >$f"},
	{"archive/old", "", "echo $t >$f"},
	{"large", "", "echo $t >$f; truncate -s 101M $f"},
	{"lib/nested", "", "git init -q lib; echo 1 >$f; git -C lib add -A; git -C lib commit -qm first; echo $t >>$f"},
	{"linked", "", "echo $t >$f; ln -s $f symlink"},
	{"hard", "", "echo $t >$f; ln $f ../hard"},
}

// takings must leave each of the user's lines where it was. $f is a file, and $d its folder if it has one.
var takings = []string{
	"git stash", "git stash -u", "git stash -a", "git restore .", "git checkout HEAD -- .", "git reset --hard", "git clean -fd", "git clean -ffdx",
	"rm -f $f", "rm -rf $d", "git rm -f $f", "mkdir -p archive; mv $f archive/", "mv $f $f.local", "echo $f >>.gitignore", "rm .gitignore",
	"rm $f; mkdir $f; echo x >$f/x", "rm $f; ln -s old.txt $f", "rm -rf $d; ln -s . $d", "test -d $d && rm -rf $d && echo x >$d",
	"git init -q $d", "git add -A; git commit -qm all; git reset --hard HEAD~", "echo new >new$RANDOM", "truncate -s 101M $f", "mv $f ../$f",
}

// edits may move a line or replace it, but it must still be somewhere.
var edits = []string{"echo more >>$f", "sed -i 1d $f", "echo other >$f", "mv $f moved$RANDOM", "mv $d moved$RANDOM", "cp old.txt $f", "mv old.txt $f"}

// TestNoMergeTakesTheUsersWork runs more seeds with MERGE_SEEDS=N.
func TestNoMergeTakesTheUsersWork(t *testing.T) {
	seeds, err := strconv.Atoi(os.Getenv("MERGE_SEEDS"))
	if err != nil {
		seeds = 6
	}
	in(t, both, func(t *testing.T, setup setups.Setup) {
		for seed := range seeds {
			t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
				mergeAtRandom(t, setup, rand.New(rand.NewPCG(harness.Seed()+uint64(seed), uint64(len(setup.Name)))))
			})
		}
	})
}

func mergeAtRandom(t *testing.T, setup setups.Setup, random *rand.Rand) {
	commit, leave := "mkdir -p src notes archive lib; printf 'archive/\n*.local\n' >.gitignore\n", ""
	var paths []string
	homes := map[string]string{} // of each line that must stay
	for i, file := range userFiles {
		if i == 0 || random.IntN(4) > 0 {
			line := fmt.Sprintf("users-line-%d-end", i)
			commit += fmt.Sprintf("f=%s; %s\n", file.path, file.commit)
			leave += fmt.Sprintf("f=%s t=%s; %s\n", file.path, line, file.leave)
			paths, homes[line] = append(paths, file.path), file.path
		}
	}
	var mayMove []string
	commands := func() (script string) {
		var movedToIgnored []string
		for range 1 + random.IntN(4) {
			path, command := paths[random.IntN(len(paths))], takings[random.IntN(len(takings))]
			folder, _, _ := strings.Cut(path, "/")
			if random.IntN(4) == 0 {
				command, mayMove = edits[random.IntN(len(edits))], append(mayMove, folder)
			} else if strings.Contains(command, "mv $f archive/") || strings.Contains(command, "mv $f $f.local") {
				movedToIgnored = append(movedToIgnored, folder)
			}
			script += fmt.Sprintf("f=%s d=%s; %s\n", path, folder, command)
		}
		if strings.Contains(script, "rm .gitignore") { // then those are moves like any other
			mayMove = append(mayMove, movedToIgnored...)
		}
		return script
	}
	first, second := commands(), commands()
	flags, held, s := orchestrate, "a", script{"main": {tasks("edit", "a", "b")}, "a": {shell(first)}, "b": {shell(second)}}
	if random.IntN(3) == 0 {
		flags, held, s = peak+"2", "1", script{"1": {shell(first)}, "2": {shell(second)}}
	}
	edited := paths[random.IntN(len(paths))]
	meanwhile := fmt.Sprintf("test %s = large || echo users-late-edit >>%[1]s; echo users-late-file >late", edited)
	if homes["users-late-file"] = "late"; edited != "large" {
		homes["users-late-edit"] = edited
	}

	p := newProject(t, setup, s)
	p.Do(commit + "git add -A; git commit -qm more\n" + leave)
	out := p.printWhile(flags, held, meanwhile)
	t.Logf("%s\nthe writers:\n%s\n%s\nthe user: %s\n%s", flags, first, second, meanwhile, out)

	found := p.Do(`find . -name .git -prune -o -type f ! -name '*.patch' -print | while read -r f; do head -c 4096 "$f" | grep -ao 'users-[a-z0-9-]*' | sed "s|^|$f |"; done`)
	for line, home := range homes {
		folder, _, _ := strings.Cut(home, "/")
		want := "./" + home + " " + line + "\n"
		if slices.Contains(mayMove, folder) {
			want = " " + line + "\n"
		}
		if !strings.Contains(found, want) {
			t.Errorf("%s of %s is gone; there is:\n%s", line, home, found)
		}
	}
	for _, named := range applyCommand.FindAllStringSubmatch(out, -1) {
		p.Do(named[1] + " --check")
	}
}
