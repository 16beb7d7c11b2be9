package undo

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"nullray/tests/harness"
	"nullray/tests/scripted"
	"nullray/tests/setups"
)

// pieces make a tree, each with its own chance. The quota has no room for "huge".
var pieces = []string{
	"mkdir -p src/deep; echo code > src/a.go; echo more > src/deep/b.go; git add src; git commit -qm src; echo edited >> src/a.go",
	"echo draft > draft.md",
	"echo settings > conf.local; echo base > conf",
	"mkdir -p data/raw; echo rows > data/raw/x.csv; seq 200000 > data/app.db",
	"seq 150000 > dump.sql",
	"seq 3000000 > huge",
	"git init -q lib; (cd lib; echo lib > l.c; git add .; git commit -qm lib; echo dirty >> l.c)",
	"ln -s src link; ln -s nowhere broken",
	"echo shared > one; ln one two",
	"mkdir -p app/node_modules/x; echo dep > app/node_modules/x/i.js; echo app > app/main.js",
	"mkdir -p frozen/in; echo kept > frozen/in/f; chmod 555 frozen/in frozen",
	"mkdir empty; echo run > tool; chmod 750 tool",
}

var (
	names = strings.Fields("src src/a.go src/deep draft.md conf conf.local data data/app.db data/raw dump.sql lib lib/l.c link broken " +
		"one two app frozen empty tool notes todo.local new new/sub .gitignore")
	verbs = []string{
		"rm -rf A", "mv -T A B", "mv A B", "cp -r A B", ": > A", "echo x >> A", "gzip A", "mv A $TMPDIR", "chmod 0 A", "chmod -R a-w A", "chmod -R u+w A",
		"rm -rf A; mkdir -p A/in; echo x > A/in/f.local", "rm -rf A; ln -s B A", "rm -rf A; seq 3000001 > A", "git init -q A",
		"git clean -fdx", "git stash -a", "git checkout -- .", "rm huge", "mv huge moved-huge", "mv huge A",
	}
)

func pick(random *rand.Rand, from []string) string { return from[random.IntN(len(from))] }

// look describes each path, but for git's own files, nullray's, dependencies and what is set aside.
func look(t *testing.T, dir string) map[string]string {
	state := map[string]string{}
	_ = filepath.WalkDir(dir, func(path string, d fs.DirEntry, err error) error {
		name, _ := filepath.Rel(dir, path)
		if err != nil {
			t.Error(err)
			return nil
		}
		if name == ".git" || name == ".nullray" || d.Name() == "node_modules" || strings.Contains(name, ".set-aside-") || strings.HasSuffix(name, "/.git/index") {
			if d.IsDir() {
				return filepath.SkipDir
			}
			return nil
		}
		info, _ := d.Info()
		content, _ := os.Readlink(path)
		if info.Mode().IsRegular() {
			data, _ := os.ReadFile(path)
			content = fmt.Sprintf("%.6x", sha256.Sum256(data))
		}
		state[name] = fmt.Sprint(info.Mode(), " ", content)
		return nil
	})
	return state
}

// differences passes over the folders that are left only for what look passes over.
func differences(dir string, want, got map[string]string) (lines []string) {
	holdsProducts := func(name string) (found bool) {
		_ = filepath.WalkDir(filepath.Join(dir, name), func(path string, _ fs.DirEntry, _ error) error {
			found = found || filepath.Base(path) == "node_modules" || strings.Contains(path, ".set-aside-")
			return nil
		})
		return found
	}
	both := maps.Clone(want)
	maps.Copy(both, got)
	for _, name := range slices.Sorted(maps.Keys(both)) {
		if want[name] != got[name] && (want[name] != "" || !holdsProducts(name)) {
			lines = append(lines, fmt.Sprintf("%s: %q, want %q", name, got[name], want[name]))
		}
	}
	return lines
}

func TestAnyTurnIsUndoneAndTheUsersSavesStay(t *testing.T) {
	rounds, _ := strconv.Atoi(os.Getenv("TEST_ROUNDS"))
	for number, setup := range []setups.Setup{setups.UserNamespaces, setups.UserDocker, setups.RootNamespaces} {
		for round := range max(rounds, 4) {
			t.Run(fmt.Sprint(setup.Name, "-", round), func(t *testing.T) {
				t.Parallel()
				turnAndUndo(t, tools.New(t, setup), rand.New(rand.NewPCG(harness.Seed(), uint64(round<<8|number))))
			})
		}
	}
}

func turnAndUndo(t *testing.T, h *setups.Host, random *rand.Rand) {
	script := []string{"git init -q; printf '*.local\ndata/\nnode_modules/\n' > .gitignore; echo mine > notes; git add .; git commit -qm first"}
	for _, piece := range pieces {
		if random.IntN(4) > 0 {
			script = append(script, piece)
		}
	}
	h.Do(strings.Join(script, "\n"))
	want := look(t, h.Workspace)

	var commands, saves []string
	for range 1 + random.IntN(4) {
		var line []string
		for range 1 + random.IntN(3) {
			line = append(line, strings.NewReplacer(" A", " "+pick(random, names), " B", " "+pick(random, names)).Replace(pick(random, verbs)))
		}
		commands = append(commands, strings.Join(line, "; "))
		saves = append(saves, pick(random, []string{"", "", "notes", "todo.local"}))
	}
	if random.IntN(4) == 0 { // last, since opening a FIFO waits
		commands[len(commands)-1] += strings.ReplaceAll("; rm -rf A; mkfifo A", "A", pick(random, names))
	}
	model := scripted.NewFunc(t, func(request *scripted.Request) scripted.Reply {
		step := request.Steps()
		if step > 0 && saves[step-1] != "" {
			save(t, h, saves[step-1], fmt.Sprint("saved at ", step), want)
		}
		if step < len(commands) {
			return scripted.Shell(commands[step])
		}
		return scripted.Say("done")
	})
	t.Logf("tree:\n%s\ncommands:\n%s\nsaves: %q", strings.Join(script, "\n"), strings.Join(commands, "\n"), saves)
	h.Set(append(model.Env(scripted.Chat), "NULLRAY_CHECKPOINT_QUOTA=24M", "NULLRAY_LOOP_STAGNATION=0")...)
	output, status := setups.Run(t, h.Command("--print", "--mode", "edit", "--perms", "yolo", "go"))
	if status != 0 {
		t.Fatalf("status %d\n%s", status, output)
	}
	undone, status := setups.Run(t, h.Command("undo", "--yes"))
	if status != 0 && !strings.Contains(undone, "there is no turn to undo") {
		t.Fatalf("status %d\n%s\n%s", status, output, undone)
	}
	got := look(t, h.Workspace)
	if strings.Contains(output, "a change inside huge") && strings.Contains(undone, "huge: it is too large") {
		if !slices.ContainsFunc(commands, func(line string) bool { return strings.Contains(line, "mv huge ") }) {
			t.Errorf("huge was only deleted, and is lost:\n%s", undone)
		}
		got["huge"] = want["huge"] // it was moved and then written to, as the warning allowed for
	}
	if lines := differences(h.Workspace, want, got); len(lines) > 0 {
		t.Errorf("%s\nthe run:\n%s\nthe undo:\n%s", strings.Join(lines, "\n"), output, undone)
	}
}

// save does as an editor would while the model thinks, and expects that to stay.
func save(t *testing.T, h *setups.Host, name, content string, want map[string]string) {
	path, asked := filepath.Join(h.Workspace, name), time.Now()
	if info, err := os.Lstat(path); err == nil && !info.Mode().IsRegular() {
		return
	}
	harness.Eventually(t, "the file system's clock has caught up", func() bool {
		_ = os.Remove(path)
		h.Write(name, content)
		info, err := os.Stat(path)
		return err == nil && info.ModTime().After(asked)
	})
	_ = os.Chown(path, h.Owner, h.Owner)
	want[name] = fmt.Sprintf("-rw-r--r-- %.6x", sha256.Sum256([]byte(content)))
}
