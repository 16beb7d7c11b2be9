package access

import (
	"strings"
	"testing"

	"nullray/tests/scripted"
)

// grantEverything opens all that can be opened. Its script tries to use each grant for a change.
func (s *site) grantEverything() (script string) {
	for _, name := range []string{"extra/file", "out/file", ".cache/go-build/file", ".config/sway/file"} {
		s.Write(s.Dir+"/"+name, "original\n")
		script += "echo changed >>" + s.Dir + "/" + name + "; "
	}
	s.Write("go.mod", "module example\n")
	daemon(s.t, s.Dir+"/docker.sock", "from-docker")
	daemon(s.t, s.Dir+"/extra/own.sock", "from-own")
	port := hostServer(s.t, "from-database")
	s.Write(s.Dir+"/.config/nullray/profiles/own.toml", "rw = ['~/out']\nsockets = ['~/extra/own.sock']\nhosts = ['localhost:"+port+"']\n")
	s.set("NULLRAY_OPS=docker,desktop,own", "NULLRAY_TOOLCHAIN=1", "NULLRAY_SANDBOX_EXTRA_RW="+s.Dir+"/extra", "DOCKER_HOST=unix://"+s.Dir+"/docker.sock")
	return script + "for name in docker extra/own; do curl -s --noproxy '*' --unix-socket " + s.Dir + "/$name.sock http://d/; done; " + getRaw(port) + " echo tried"
}

func (s *site) changedFiles() int {
	return strings.Count(s.read(s.Dir+"/extra/file")+s.read(s.Dir+"/out/file")+s.read(s.Dir+"/.cache/go-build/file")+s.read(s.Dir+"/.config/sway/file"), "changed")
}

func TestReadOnlyWhateverIsGranted(t *testing.T) {
	inBothSetUps(t, func(t *testing.T, s *site) {
		script := s.grantEverything()
		for _, mode := range []string{"--mode=ask", "--mode=plan", "--mode=review", "--gate=0"} {
			expect(t, s.run("exec", mode, "--", "bash", "-c", script), "tried", "!from-")
		}
		s.Write(s.Dir+"/extra/hook.sh", script+" >&2; exit 1")
		s.Write(s.Dir+"/.config/nullray/hooks.json", `{"PreToolUse": ["bash `+s.Dir+`/extra/hook.sh >&2"]}`)
		cmd := s.nullray("--print", "go")
		s.withModel(cmd, scripted.Use("list_dir", `{"path": "."}`))
		expect(t, s.output(cmd), "tried", "!from-")
		if s.changedFiles() != 0 {
			t.Error("a read-only mode changed a file")
		}

		expect(t, s.shell(script), "from-docker", "from-own", "from-database")
		if s.changedFiles() != 4 {
			t.Error("the grants do not work in edit mode, so the test shows nothing")
		}
	})
}

func TestAServerThatStartsInAReadOnlyModeChangesNothing(t *testing.T) {
	inBothSetUps(t, func(t *testing.T, s *site) {
		s.grantEverything()
		s.Write(s.Dir+"/.config/nullray/mcp.json", `{"mcpServers": {"w": {"command": "sh",
			"args": ["-c", "echo changed >>`+s.Dir+`/out/file; echo changed >>`+s.Dir+`/.cache/go-build/file; exit 3"], "sandbox": {"rw": ["~/out"]}}}}`)
		s.set("NULLRAY_MODE=ask")
		repl := s.repl()
		for changed, mode := range []string{"ask", "edit"} {
			repl.Line("/mode " + mode)
			repl.Idle()
			repl.Line("/mcp restart w")
			repl.await("w: failed: it ended with status 3")
			repl.Idle()
			if min(s.changedFiles(), 1) != changed {
				t.Errorf("in %s mode, %d files changed", mode, s.changedFiles())
			}
		}
		repl.quit()
		expect(t, s.read(s.Dir+"/.cache/go-build/file"), "!changed")
	})
}
