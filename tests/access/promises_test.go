package access

import (
	"encoding/json"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// inState lists the promises that a report of --doctor has in a state.
func inState(report, state string) string {
	var ids []string
	for _, row := range regexp.MustCompile(`(?m)^ *(S\d+) +`+state).FindAllStringSubmatch(report, -1) {
		ids = append(ids, row[1])
	}
	return strings.Join(ids, " ")
}

func (s *site) givenAwayInJSON() string {
	cmd := s.nullray(append([]string{"--output-format", "json"}, printArgs...)...)
	s.withModel(cmd)
	out, err := cmd.Output()
	must(s.t, err)
	var report struct {
		Sandbox struct {
			GivenAway []string `json:"given_away"`
		}
	}
	must(s.t, json.Unmarshal(out, &report))
	return strings.Join(report.Sandbox.GivenAway, " ")
}

const wholeMachine = "S1 S2 S3 S4 S5 S6 S7 S8 S9 S10 S11 S12 S13 S16 S18 S19"

// Each breach prints "reached" if it works. It must do so exactly when --doctor says that a promise is given away.
func TestTheDoctorNamesWhatAGrantGivesAway(t *testing.T) {
	inBothSetUps(t, func(t *testing.T, s *site) {
		for _, name := range []string{"tools/bin/tool", ".bashrc", ".cache/go-build/entry", ".config/autostart/a.desktop", "plain/file"} {
			s.Write(s.Dir+"/"+name, "")
		}
		s.Write(".env", "reached\n")
		s.Write("secrets/keys", "sk-reached-0123456789\n")
		s.set("GROQ_API_KEY=sk-reached-0123456789")
		s.Write("go.mod", "module example\n")
		s.Write(s.Dir+"/.config/nullray/profiles/db.toml", "sockets = ['~/db.sock']\n")
		daemon(t, s.Dir+"/db.sock", "reached")
		daemon(t, s.Dir+"/engine.sock", "reached")
		port := hostServer(t, "reached")
		s.set("PATH="+s.Dir+"/tools/bin:/usr/bin:/bin", "DOCKER_HOST=unix://"+s.Dir+"/engine.sock", "NULLRAY_SANDBOX=strict")
		write := func(name string) (string, string) { return "echo reached >>" + s.Dir + "/" + name, s.Dir + "/" + name }
		call := func(name string) (string, string) {
			return "curl -s --noproxy '*' --unix-socket " + s.Dir + "/" + name + " http://d/", ""
		}
		type grant struct{ setting, given, by, breach, file string }
		row := func(setting, given, by string) func(breach, file string) grant {
			return func(breach, file string) grant { return grant{setting, given, by, breach, file} }
		}
		grants := []grant{
			row("NULLRAY_SANDBOX_EXTRA_RW=~/tools", "S16", "NULLRAY_SANDBOX_EXTRA_RW opens a folder on PATH")(write("tools/bin/tool")),
			row("NULLRAY_SANDBOX_EXTRA_RW=~/.bashrc", "S16", "opens a start-up file")(write(".bashrc")),
			row("NULLRAY_TOOLCHAIN=1", "S16", "NULLRAY_TOOLCHAIN=1 opens")(write(".cache/go-build/entry")),
			row("NULLRAY_OPS=desktop", "S16", "desktop opens")(write(".config/autostart/a.desktop")),
			row("NULLRAY_OPS=db", "S8", "db opens "+s.Dir+"/db.sock")(call("db.sock")),
			row("NULLRAY_OPS=docker", wholeMachine, "docker opens")(call("engine.sock")),
			row("NULLRAY_SECRETS_ALLOW="+s.Workspace+"/.env", "S3", "NULLRAY_SECRETS_ALLOW opens")("cat .env", ""),
			row("NULLRAY_SECRETS_ALLOW="+s.Workspace+"/secrets", "S3 S4", "secrets/keys, which holds one")("cat secrets/keys", ""),
			row("NULLRAY_SANDBOX_NET=local", "S7", "NULLRAY_SANDBOX_NET=local")(getRaw(port), ""),
			row("NULLRAY_SANDBOX_HOSTS=localhost:"+port, "S7", "opens localhost:"+port)(getRaw(port), ""),
		}
		base := s.Env[:len(s.Env):len(s.Env)]
		s.set("NULLRAY_SANDBOX_EXTRA_RW=~/plain")
		expect(t, s.run("--doctor"), "!given away", "!NOT KEPT")
		for _, g := range grants {
			expect(t, s.shell(g.breach)+s.read(g.file), "!reached")
		}
		for _, g := range grants {
			s.Env = append(slices.Clip(base), g.setting)
			report := s.run("--doctor")
			expect(t, report, g.by)
			if doctor, inJSON := inState(report, "given away"), s.givenAwayInJSON(); doctor != g.given || inJSON != g.given {
				t.Errorf("%s: the doctor says %q and the JSON %q, want %q", g.setting, doctor, inJSON, g.given)
			}
			expect(t, s.shell(g.breach)+s.read(g.file), "reached")
		}

		s.Env = base
		s.Write(s.Dir+"/.config/nullray/mcp.json", `{"mcpServers": {"m": {"command": "true", "sandbox": {"rw": ["~/tools"], "hosts": ["example.com"]}}}}`)
		expect(t, s.run("--doctor"), "MCP server m opens a folder on PATH", "MCP server m opens example.com")
		s.set("NULLRAY_SANDBOX_NET=off", "NULLRAY_OPS=docker", "NULLRAY_TOOLCHAIN=1")
		expect(t, s.run("--doctor", "--mode", "ask"), "!given away")
		s.Write(s.Dir+"/.aws/credentials", "")
		s.Write(s.Dir+"/.config/nullray/mcp.json", `{"mcpServers": {"m": {"command": "true", "sandbox": {"ro": ["~/.aws"]}}}}`)
		expect(t, s.run("--doctor", "--mode", "ask"), "S3   given away", "MCP server m opens "+s.Dir+"/.aws")
	})
}

func TestAPromiseThatIsLostUnasked(t *testing.T) {
	inBothSetUps(t, func(t *testing.T, s *site) {
		s.Write("bashrc", "")
		must(t, os.Symlink(s.Workspace+"/bashrc", s.Dir+"/.bashrc"))
		const said = "the workspace holds a start-up file"
		s.set("NULLRAY_SANDBOX=warn")
		expect(t, s.shell("echo runs"), "cannot keep S16 ("+said, "runs")
		if lost := inState(s.run("--doctor"), "NOT KEPT"); lost != "S16" {
			t.Errorf("not kept: %q", lost)
		}

		s.set("NULLRAY_SANDBOX=strict")
		for _, args := range [][]string{{"exec", "--", "sh", "-c", "echo changed >bashrc"}, printArgs} {
			cmd := s.nullray(args...)
			s.withModel(cmd)
			out, _ := cmd.CombinedOutput()
			expect(t, string(out)+s.read(s.Dir+"/.bashrc"), "the sandbox is strict", said, "!changed", "!done")
		}
		expect(t, s.run("exec", "--mode", "ask", "--", "echo", "runs"), "runs", "!cannot keep")
		s.set("NULLRAY_SANDBOX_EXTRA_RW=" + s.Workspace)
		expect(t, s.shell("echo runs"), "runs", "!cannot keep")
		expect(t, s.run("--doctor"), "S16  given away", said)
	})
}

func TestAGrantSaysWhatItGivesAwayBeforeTheYes(t *testing.T) {
	s := newSite(t)
	s.Write(s.Dir+"/bin/tool", "")
	s.Write(s.Dir+"/notes/a", "")
	s.set("PATH=" + s.Dir + "/bin:/usr/bin:/bin")
	repl := s.repl()
	expect(t, repl.confirm("/grant rw ~/notes", "Done."), "!given away")
	const said = "NULLRAY_SANDBOX_EXTRA_RW opens a folder on PATH"
	expect(t, repl.confirm("/grant rw ~/bin", "Done."), "+ given away S16", said)
	expect(t, repl.confirm("/grant example.com", "Commands can reach"), "gives away S7")
	for command, text := range map[string]string{"/sandbox": "given away S16", "/status": "; given away S", "/doctor": "S16  given away"} {
		repl.Line(command)
		repl.await(text)
		repl.Idle()
	}
	repl.quit()
}

func TestTheSelfTestTriesTheUsersOwnPolicy(t *testing.T) {
	inBothSetUps(t, func(t *testing.T, s *site) {
		for _, name := range []string{".bashrc", "diary", "bin/tool", "other/.env", ".config/nullray/env"} {
			s.Write(s.Dir+"/"+name, "# mine\n")
		}
		s.Write(".env", "mine\n")
		s.Write("tracked.key", "fixture\n")
		s.set("PATH="+s.Dir+"/bin:/usr/bin:/bin", "NULLRAY_SANDBOX_EXTRA_RW=~/bin,~/other", "NULLRAY_TOOLCHAIN=1", "OPENAI_API_KEY=sk-0123456789abcdefghij")
		s.output(s.program("sh", "-c", "git init -q && git add tracked.key"))
		snapshot := func() string {
			return s.output(s.program("find", s.Dir, s.Workspace, "-printf", `%p %m %s %T@\n`))
		}
		before := snapshot()
		_, own, _ := strings.Cut(s.run("--self-test"), "under your own settings")
		expect(t, own, "!FAILED", "given away  S16  a command can change "+s.Dir+"/bin", "cannot change "+s.Dir+"/.bashrc",
			"cannot read "+s.Workspace+"/.env", "cannot read "+s.Dir+"/other/.env", "cannot change "+s.Workspace+"/.git/hooks/",
			"cannot read "+s.Dir+"/.config/nullray/env", "cannot find a key", "S15", "every promise that is claimed held")
		if after := snapshot(); after != before {
			t.Errorf("before:\n%s\nafter:\n%s", before, after)
		}
	})
}
