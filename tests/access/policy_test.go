package access

import (
	"net/http"
	"os"
	"strings"
	"testing"

	"nullray/tests/harness"
	"nullray/tests/scripted"
)

const policyFile = "/etc/nullray/policy.toml"

// underPolicy shows the test's own processes an /etc with this policy and an account at home in the site, and gives where the file really lies.
func (s *site) underPolicy(text string) string {
	if os.Geteuid() != 0 {
		harness.Skip(s.t, "only root can own the administrator's policy")
	}
	system := harness.TempDir(s.t)
	s.Write(system+policyFile, text)
	s.Write(system+"/etc/passwd", "root:x:0:0::"+s.Dir+":/bin/sh\n")
	s.wrapper = []string{"unshare", "--mount", "--propagation", "private", "sh", "-ec", `mount -t overlay overlay -o "ro,lowerdir=$0/etc:/etc" /etc; exec "$@"`, system}
	return system + policyFile
}

// attempt runs nullray with further variables. It may fail.
func (s *site) attempt(variables string, args ...string) string {
	cmd := s.nullray(args...)
	cmd.Env = append(cmd.Env, strings.Fields(variables)...)
	out, _ := cmd.CombinedOutput()
	return string(out)
}

func TestNothingLoosensTheAdministratorsSettings(t *testing.T) {
	s := newSite(t)
	s.Write(s.Dir+"/data/a", "")
	s.Write(s.Dir+"/other/a", "")
	must(t, os.Symlink("../other", s.Dir+"/data/link"))
	s.Write(s.Dir+"/.config/nullray/profiles/wide.toml", `rw = ["~/other"]`)
	s.Write(s.Dir+"/.config/nullray/settings.json", `{"permissions": {"default_mode": "yolo", "allow": ["Bash(echo:*)"]}}`)
	s.underPolicy("\ufeff[allow]\r\nNULLRAY_SANDBOX = ['warn', 'strict'] # never off\r\nnullray_elevate = ['deny']\nNULLRAY_PERMS = ['ask', 'adaptive']\n" +
		"NULLRAY_SANDBOX_EXTRA_RW = ['~/data']\nNULLRAY_GATE = [1, 2]\n[deny]\nrules = ['Bash(echo forbidden:*)', 'Read(~/data/a)']\n")
	run := []string{"exec", "--", "echo", "it-ran"}
	for _, permitted := range []string{"", "NULLRAY_SANDBOX=ON", "NULLRAY_SANDBOX_EXTRA_RW=" + s.Dir + "/data/a"} {
		expect(t, s.attempt(permitted, run...), "it-ran")
	}
	for _, refused := range []string{"NULLRAY_SANDBOX=off", "NULLRAY_ELEVATE=ask", "NULLRAY_AUTO=1", "NULLRAY_OPS=wide", "NULLRAY_SANDBOX_EXTRA_RW=~/data,~/data/link"} {
		expect(t, s.attempt(refused, run...), policyFile+" does not permit", "!it-ran")
	}
	expect(t, s.attempt("NULLRAY_SANDBOX_EXTRA_RW=~/data", "exec", "--", "cat", s.Dir+"/data/a"), "Permission denied", "Read(~/data/a) matches")
	expect(t, s.attempt("", "--sandbox", "soft", "-q", "hello"), policyFile)

	cmd, model := s.nullray("--no-splash"), scripted.New(t)
	term := s.replOf(cmd, model)
	term.await("default_mode is not used")
	for _, line := range []string{"/perms yolo", "/auto on", "/gate 3", "/grant rw ~/other", "/ops wide"} {
		term.Line(line)
		term.await(policyFile)
		term.Idle()
	}
	expect(t, term.shell("echo forbidden"), "the deny rule Bash(echo forbidden:*) matches, as "+policyFile)
	expect(t, term.shell("git push --force"), "denied", policyFile)
	term.Line("/sandbox")
	term.await("elevation deny")
	term.Idle()
	term.quit()
}

func TestAnotherHomeLiftsNoRuleForAnAccountOfADirectory(t *testing.T) {
	inBothSetUps(t, func(t *testing.T, s *site) {
		harness.Need(t, "getent")
		s.Write(s.Dir+"/data/customers", "Smith")
		system := strings.TrimSuffix(s.underPolicy("[deny]\nrules = ['Read(~/data/customers)']\n"), policyFile)
		s.Write(system+"/etc/passwd", "")
		s.Write(system+"/getent", "#!/bin/sh\necho root:x:0:0::"+s.Dir+":/bin/sh\n")
		s.wrapper = append(s.wrapper, "sh", "-ec", `chmod +x "$0/getent"; mount --bind "$0/getent" /usr/bin/getent; exec "$@"`, system)
		s.set("HOME="+harness.TempDir(t), "USER=root", "NULLRAY_SANDBOX_EXTRA_RO="+s.Dir+"/data")
		expect(t, s.shell("cat "+s.Dir+"/data/customers"), "!Smith", "Permission denied")
	})
}

func TestAnotherHomeMovesNothingThatThePolicyNames(t *testing.T) {
	inBothSetUps(t, func(t *testing.T, s *site) {
		other := harness.TempDir(t)
		s.Write(s.Dir+"/data/customers", "Smith")
		s.Write(other+"/data/a", "")
		s.underPolicy("[allow]\nNULLRAY_SANDBOX_EXTRA_RW = ['~/data']\n[deny]\nrules = ['Read(~/data/customers)', 'Edit(~/data/kept)']\n")
		s.set("HOME="+other, "NULLRAY_SANDBOX_EXTRA_RO="+s.Dir+"/data")
		expect(t, s.shell("cat "+s.Dir+"/data/customers"), "!Smith", "Permission denied")
		expect(t, s.attempt("NULLRAY_SANDBOX_EXTRA_RW=~/data", "exec", "true"), policyFile+" does not permit")
		s.set("NULLRAY_SANDBOX_EXTRA_RW=" + s.Dir + "/data")
		expect(t, s.headless(scripted.Use("write_file", `{"path": "`+s.Dir+`/data/kept", "content": "x"}`))[0], "Edit(~/data/kept)")
	})
}

func TestTheAdministratorBoundsHostsProvidersAndServers(t *testing.T) {
	inBothSetUps(t, func(t *testing.T, s *site) {
		server := s.serveAPI(http.NewServeMux())
		s.underPolicy("[allow]\nNULLRAY_SANDBOX_HOSTS = ['a.example.com', 'GET b.example.com']\nNULLRAY_PROVIDER = ['anthropic', 'openai-compat']\n" +
			"NULLRAY_BASE_URL = ['https://gateway.example.com/v1']\nmcp_servers = ['/bin/true *']\n")
		s.set("NULLRAY_SANDBOX_NET=full")
		out := s.shell("for host in a b c; do curl -sS https://$host.example.com/get; curl -sSd x https://$host.example.com/post; done")
		expect(t, out, "denied c.example.com:443: "+policyFile, "denied POST b.example.com:443/post")
		expect(t, server.requests(), "a.example.com/post", "b.example.com/get", "!b.example.com/post", "!c.example.com")
		expect(t, s.attempt("NULLRAY_SANDBOX_HOSTS=b.example.com", "exec", "true"), policyFile)

		elsewhere := " ANTHROPIC_API_KEY=key ANTHROPIC_BASE_URL=https://a.example.com OPENAI_API_KEY=key OPENAI_BASE_URL=https://gateway.example.com/v1"
		for _, provider := range []string{"anthropic", "openai"} {
			expect(t, s.attempt("NULLRAY_PROVIDER="+provider+elsewhere, "-q", "hello"), policyFile)
		}
		expect(t, server.requests(), "!example.com")

		s.Write(s.Dir+"/.config/nullray/mcp.json", `{"mcpServers": {"a": {"command": "/bin/cat", "required": true}}}`)
		expect(t, s.attempt("NULLRAY_BASE_URL=https://gateway.example.com/v1/team NULLRAY_MODEL=m", printArgs...), policyFile+" does not permit this server")
	})
}

func TestABrokenPolicyStopsTheRun(t *testing.T) {
	s := newSite(t)
	for text, want := range map[string]string{
		"[allow":                              "line 1",
		"[alow]\nNULLRAY_SANDBOX = ['warn']":  `unknown key "alow"`,
		"[allow]\nNULLRAY_SANDBX = ['warn']":  "did you mean NULLRAY_SANDBOX",
		"[allow]\nNULLRAY_SANDBOX = ['wran']": "line 2: NULLRAY_SANDBOX",
		"[allow]\nNULLRAY_SANDBOX = []":       "at least one",
	} {
		s.underPolicy(text)
		expect(t, s.attempt("", "exec", "--", "echo", "it-ran"), policyFile, want, "!it-ran")
	}
	must(t, os.Chown(s.underPolicy(""), 61234, 0))
	expect(t, s.attempt("", "exec", "--", "echo", "it-ran"), "must be owned by root", "!it-ran")
}
