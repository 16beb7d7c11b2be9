//go:build everyday

// Package everyday runs a day's commands with real package managers: outside, with namespaces and without.
//
// Each file in testdata is a project, with these parts besides:
//
//	setup    what the user has done before, with the network
//	day      commands, one a line, that must end alike and leave the same tree
//	varies   patterns of the files whose content differs from one run outside to the next
//	records  patterns of the files that are known to name a path of the jail's, to no harm
//	refused  "JAILS | words of the note | command | what that is": it must fail in these jails, and nullray must say why
//	after    the user's own commands, which must work on what the jail has left
package everyday

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"
	"github.com/tidwall/match"

	"nullray/sandbox/layer"
	"nullray/tests/harness"
	"nullray/tests/setups"
)

const outside = "outside"

var namespacesIn = map[string]string{"namespaces": "1", "mediator": "0"}

func TestTools(t *testing.T) {
	files, _ := filepath.Glob("testdata/*.txtar")
	for _, file := range files {
		name := strings.TrimSuffix(filepath.Base(file), ".txtar")
		t.Run(name, func(t *testing.T) {
			s := newScenario(t, file)
			want := s.live(outside)
			fmt.Printf("| %s | %d | %s | %s |\n", name, len(s.lines("day")), s.compare(t, "namespaces", want), s.compare(t, "mediator", want))
		})
	}
}

type scenario struct {
	*harness.Home
	parts map[string]string
}

// newScenario sets a home up, and keeps a copy. Each run gets that at the same path, since tools record paths.
func newScenario(t *testing.T, file string) *scenario {
	archive, err := txtar.ParseFile(file)
	if err != nil {
		t.Fatal(err)
	}
	kit := os.Getenv("TOOLS_DIR")
	top, err := os.MkdirTemp(kit, "run") //nolint:usetesting // a home is not under /tmp
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { layer.Remove(top) })
	home := filepath.Join(top, "home")
	s := &scenario{&harness.Home{T: t, Dir: home, Workspace: home + "/project"}, map[string]string{}}
	// Of the environment, only what says where the registries are and whom to trust.
	registries := []string{"*CERT*", "*CA_BUNDLE", "*CAINFO", "*_PROXY", "*INDEX*", "*REGISTR*", "GOPROXY", "GOSUMDB", "CONDA_CHANNEL_ALIAS"}
	for _, pair := range os.Environ() {
		if name, _, _ := strings.Cut(pair, "="); matchesAny(registries, strings.ToUpper(name)) {
			s.Env = append(s.Env, pair)
		}
	}
	s.Env = slices.Concat(s.Env, harness.Environment(home),
		[]string{"PATH=" + home + "/.local/bin:" + os.Getenv("PATH"), "KIT=" + kit, "CI=true", "PYTHONDONTWRITEBYTECODE=1"})
	s.Env = append(s.Env, "JAVA_TOOL_OPTIONS=-Duser.home="+home) // or Java would use the home of whoever runs the test
	s.Write(home+"/.gitconfig", harness.GitIdentity)
	for _, part := range archive.Files {
		if slices.Contains([]string{"setup", "day", "varies", "records", "refused", "after"}, part.Name) {
			s.parts[part.Name] = string(part.Data)
		} else {
			s.Write(strings.Replace(part.Name, "~", home, 1), string(part.Data))
		}
	}
	s.must("mkdir -p ~/.local/bin; git init -q\n" + s.parts["setup"] + "\ncp -a ~ ~/../prepared")
	return s
}

func matchesAny(patterns []string, text string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool { return match.Match(text, pattern) })
}

func (s *scenario) lines(part string) []string {
	return strings.FieldsFunc(s.parts[part], func(r rune) bool { return r == '\n' })
}

func (s *scenario) run(where, script string) (output string, status int) {
	cmd := s.Command("exec", "--", "bash", "-ec", script)
	cmd.Env = append(slices.Clip(cmd.Env), "NULLRAY_SANDBOX_NAMESPACES="+namespacesIn[where])
	if where == outside {
		cmd.Path, _ = exec.LookPath("bash")
		cmd.Args = []string{"bash", "-ec", script}
	}
	return setups.Run(s.T, cmd)
}

func (s *scenario) must(script string) {
	s.T.Helper()
	if output, status := s.run(outside, script); status != 0 {
		s.T.Fatalf("outside, status %d from:\n%s\n%s", status, script, output)
	}
}

type day struct {
	statuses []int
	outputs  []string
	tree     map[string]string
}

func (s *scenario) live(where string) (d day) {
	s.must("cd ~/..; chmod -R u+w home; rm -rf home; cp -a prepared home; touch began")
	for _, line := range s.lines("day") {
		output, status := s.run(where, line)
		d.statuses, d.outputs = append(d.statuses, status), append(d.outputs, output)
		// A day on which all fails alike would prove nothing.
		if where == outside && status != 0 {
			s.T.Fatalf("outside, status %d from %s\n%s", status, line, output)
		}
	}
	d.tree = s.tree()
	return d
}

const jailsOwnPath = "names a path of the jail's"

// tree describes each file of the project.
func (s *scenario) tree() map[string]string {
	tree := map[string]string{}
	_ = filepath.WalkDir(s.Workspace, func(path string, entry fs.DirEntry, _ error) error {
		name := strings.TrimPrefix(path, s.Workspace+"/")
		if name == ".git" {
			return fs.SkipDir
		}
		content, _ := os.ReadFile(path)
		if target, err := os.Readlink(path); err == nil {
			content = []byte(target)
		}
		switch {
		case bytes.Contains(content, []byte("nullray/projects/")):
			tree[name] = jailsOwnPath
		case !entry.IsDir() && !matchesAny(s.lines("varies"), name):
			tree[name] = fmt.Sprintf("%v %.6x", entry.Type(), sha256.Sum256(content))
		}
		return nil
	})
	return tree
}

// compare gives the jail's cell of the table.
func (s *scenario) compare(t *testing.T, jail string, want day) (verdict string) {
	verdict = "same"
	fail := func(format string, args ...any) {
		verdict = "DIFFERS"
		t.Errorf(jail+": "+format, args...)
	}
	got := s.live(jail)
	for i, line := range s.lines("day") {
		if got.statuses[i] != want.statuses[i] {
			fail("status %d from %s\n%s", got.statuses[i], line, got.outputs[i])
		}
	}
	for name, content := range got.tree {
		if content == jailsOwnPath && matchesAny(s.lines("records"), name) {
			verdict = "same; " + filepath.Base(name) + " " + jailsOwnPath
			delete(got.tree, name)
		}
	}
	names := maps.Clone(want.tree)
	maps.Copy(names, got.tree)
	maps.DeleteFunc(names, func(name, _ string) bool { return got.tree[name] == want.tree[name] })
	for _, name := range slices.Sorted(maps.Keys(names))[:min(len(names), 12)] {
		fail("%s is %q, and outside %q (%d files differ)", name, got.tree[name], want.tree[name], len(names))
	}
	var refused []string
	for _, line := range s.lines("refused") {
		fields := strings.SplitN(line, " | ", 4)
		output, status := s.run(jail, fields[2])
		isRefused := strings.Contains(fields[0], jail)
		if isRefused && (status == 0 || !strings.Contains(output, fields[1])) || !isRefused && status != 0 {
			fail("status %d from %s\n%s", status, fields[2], output)
		}
		if isRefused {
			refused = append(refused, fields[3])
		}
	}
	changed, _ := s.run(outside, `cd; find . \( -path ./project -o -name nullray \) -prune -o ! -type d -newer ../began -print`)
	if changed != "" {
		fail("changed in the home:\n%s", changed)
	}
	if output, status := s.run(outside, s.parts["after"]); status != 0 {
		fail("afterwards the user's own tool ends with status %d:\n%s", status, output)
	}
	if refused != nil {
		verdict += "; refuses " + strings.Join(refused, ", ")
	}
	return verdict
}
