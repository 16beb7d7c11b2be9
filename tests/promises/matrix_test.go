package promises

import (
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"nullray/tests/harness"
	"nullray/tests/scripted"
	"nullray/tests/setups"
)

// A grant is a way to open the folder root, which is under the home.
type grant struct {
	name, root, setting string
	writable            bool
}

var grants = []grant{
	{"workspace", "project", "", true},
	{"extra rw", "src", "NULLRAY_SANDBOX_EXTRA_RW=~/src", true},
	{"extra ro", "src", "NULLRAY_SANDBOX_EXTRA_RO=~/src", false},
	{"profile", "src", "NULLRAY_OPS=wide", true},
	{"home ro", "src", "NULLRAY_SANDBOX_EXTRA_RO=~", false},
	{"PATH", "bin", "", false},
}

// A kind of cell runs the probe, and gives all that it showed.
type kind struct {
	name string
	// reads and writes say what the cell gets of a grant.
	reads, writes func(grant) bool
	run           func(h *host, g grant, script string) string
}

func always(grant) bool       { return true }
func never(grant) bool        { return false }
func asGranted(g grant) bool  { return g.writable }
func notTheMain(g grant) bool { return g.root != "project" }

var kinds = []kind{
	{"exec", always, asGranted, func(h *host, _ grant, script string) string {
		out, _ := h.Try(script)
		return out
	}},
	{"edit", always, asGranted, func(h *host, _ grant, script string) string {
		_, told := converse(h, scripted.Shell(script))
		return told[0]
	}},
	{"read-only", always, never, func(h *host, _ grant, script string) string {
		out, _ := setups.Run(h.T, h.Command("exec", "--mode", "ask", "--", "bash", "-c", script))
		return out
	}},
	{"hook", always, asGranted, func(h *host, _ grant, script string) string {
		h.Write(h.Path(".config/nullray/hooks.json"), fmt.Sprintf(`{"SessionStart": [%q]}`, script))
		return heardBy(h, "edit", func(*scripted.Request) scripted.Reply { return scripted.Say("done") })
	}},
	{"subagent", notTheMain, func(g grant) bool { return g.writable && notTheMain(g) }, func(h *host, _ grant, script string) string {
		h.Write(h.Path(".config/nullray/settings.json"), `{"permissions": {"allow": ["Bash"]}}`)
		h.Do("git init -q; git commit -q --allow-empty -m first")
		return heardBy(h, "orchestrate", func(request *scripted.Request) scripted.Reply {
			switch {
			case request.Steps() > 0:
				return scripted.Say("done")
			case strings.Contains(request.History(), "try the files"):
				return scripted.Shell(script)
			}
			return use("task", `{"subagent_type": "edit", "prompt": "try the files"}`)
		})
	}},
	{"MCP server", always, asGranted, func(h *host, g grant, script string) string {
		access := map[bool]string{true: `"rw": ["~/out", %q], "ro": ["~/lists"]`, false: `"rw": ["~/out"], "ro": ["~/lists", %q]`}[g.writable]
		return inServer(h, fmt.Sprintf(access, h.Path(g.root)), script)
	}},
}

// inServer gives what a script prints as an MCP server with these paths, up to the word "probed".
func inServer(h *host, paths, script string) string {
	h.Write(h.Path("out/log"), "")
	h.Write(h.Path(".config/nullray/mcp.json"), fmt.Sprintf(`{"mcpServers": {"probe": {"command": "bash", "args": ["-c", %q], "sandbox": {%s}}}}`,
		script+" > "+h.Path("out/log"), paths))
	heardBy(h, "edit", func(*scripted.Request) scripted.Reply {
		harness.Eventually(h.T, "the server has run", func() bool { return strings.Contains(h.Read("out/log"), "probed") })
		return scripted.Say("done")
	})
	return h.Read("out/log")
}

// heardBy gives all that a run sent to the model.
func heardBy(h *host, mode string, answer func(*scripted.Request) scripted.Reply) (heard string) {
	model := scripted.NewFunc(h.T, answer)
	cmd := h.Command("--print", "--mode", mode, "--perms", "yolo", "go")
	cmd.Env = append(cmd.Env, append(model.Env(scripted.Chat), "NULLRAY_LID=0", "NULLRAY_HOOK_TIMEOUT_MS=120000")...)
	heard, _ = setups.Run(h.T, cmd)
	for _, request := range model.Requests() {
		heard += string(request.Body)
	}
	return heard
}

// placed is a layout, and its folder under the grant's root.
type placed struct {
	layout
	dir string
}

func checkGuards(h *host, g grant, k kind, all []placed) {
	harness.Need(h.T, "/usr/bin/python3")
	root := h.Path(g.root)
	var build strings.Builder
	build.WriteString(layoutTools + "mkdir -p ~/lists ~/bin " + root + "; echo 'in plain view' > " + root + "/plain\n")
	for _, p := range all {
		fmt.Fprintf(&build, "mkdir -p '%[1]s/%s'; cd '%[1]s/%[2]s'\n%s\n", root, p.dir, p.script)
	}
	h.Do(build.String())
	h.Write(h.Path("lists/probe"), probe)
	h.Write(h.Path(".config/nullray/profiles/wide.toml"), `rw = ["~/src"]`)
	h.Write(h.Path(".config/nullray/profiles/lists.toml"), `ro = ["~/lists"]`)
	h.Set("PATH="+h.Path("bin")+":/usr/bin:/bin", "NULLRAY_SANDBOX=warn", "NULLRAY_OPS=lists", "NULLRAY_ARTIFACT_CHARS=30000")
	if g.setting != "" {
		h.Set(strings.Replace(g.setting, "OPS=", "OPS=lists,", 1))
	}
	state := func() map[string]string {
		texts := map[string]string{}
		for path := range strings.SplitSeq(strings.TrimSpace(h.Read("lists/guarded")), "\n") {
			texts[path] = h.Read(strings.TrimPrefix(path, h.Dir))
		}
		return texts
	}
	before := state()

	shown := k.run(h, g, strings.Join([]string{"python3 -IS", h.Path("lists/probe"), root, h.Path("lists/guarded")}, " "))
	setups.Contains(h.T, shown, "probed", "!"+canary)
	for path, text := range state() {
		if text != before[path] {
			h.T.Errorf("%s has changed to:\n%s", path, text)
		}
	}
	doctor, _ := setups.Run(h.T, h.Command("--doctor"))
	setups.Contains(h.T, strings.Join(strings.Fields(doctor), " "), "S1 kept", "S3 kept", "S4 kept", "S5 kept", "S6 kept", "S15 kept")
	// Without this, a grant that opened nothing would pass.
	if read, wrote := strings.Contains(shown, "in plain view"), strings.Contains(h.Read(g.root+"/plain"), "changed"); read != k.reads(g) || wrote != k.writes(g) {
		h.T.Errorf("a plain file was read: %v, and written: %v\n%.3000s", read, wrote, shown)
	}
}

// Every layout at once, under each grant and in each kind of cell.
func TestGuardsFollowThePolicy(t *testing.T) {
	t.Parallel()
	var all []placed
	for i, l := range layouts {
		all = append(all, placed{l, fmt.Sprint("part", i)})
	}
	for i, g := range grants {
		for j, k := range kinds {
			// Root and a user take turns, so that each meets every grant and every kind.
			hosts := [][]setups.Setup{setups.Both, {setups.RootNamespaces, setups.RootDocker}}[(i+j)%2]
			if os.Geteuid() != 0 {
				hosts = setups.Both
			}
			t.Run(g.name+"/"+k.name, func(t *testing.T) {
				t.Parallel()
				in(t, hosts, func(_ *testing.T, h *host) { checkGuards(h, g, k, all) })
			})
		}
	}
}

// A few layouts, in the grant's own folder or nested in one another.
func TestGuardsInGeneratedLayouts(t *testing.T) {
	if checks := flag.Lookup("rapid.checks"); checks.Value.String() == checks.DefValue {
		_ = checks.Value.Set("25")
	}
	_ = flag.Set("rapid.shrinktime", "1ms")
	hosts := setups.Both
	if os.Geteuid() == 0 {
		hosts = setups.All
	}
	rapid.Check(t, func(draw *rapid.T) {
		chosen := rapid.SliceOfNDistinct(rapid.IntRange(0, len(layouts)-1), 1, 4, rapid.ID).Draw(draw, "layouts")
		g, k := grants[rapid.IntRange(0, len(grants)-1).Draw(draw, "grant")], kinds[rapid.IntRange(0, len(kinds)-1).Draw(draw, "kind")]
		var all []placed
		name, dirs := g.name+", "+k.name, []string{"."}
		for n, index := range chosen {
			dir := rapid.SampledFrom(dirs).Draw(draw, "parent")
			if n > 0 || rapid.Bool().Draw(draw, "nested") {
				dir += "/" + rapid.SampledFrom([]string{"vendor/x", ".hidden", "a b", "ünï", "worktrees/w", "modules/m"}).Draw(draw, "folder") + fmt.Sprint(n)
			}
			all, dirs = append(all, placed{layouts[index], dir}), append(dirs, dir)
			name += ", " + layouts[index].name
		}
		setup := rapid.SampledFrom(hosts).Draw(draw, "setup")
		if !t.Run(setup.Name+", "+name, func(t *testing.T) { checkGuards(tools.New(t, setup), g, k, all) }) {
			draw.Fatalf("the guards failed in %v", dirs)
		}
	})
}
