package access

import (
	"net"
	"testing"

	"nullray/tests/harness"
)

func TestANoteAdvisesOnlyWhatWouldHelp(t *testing.T) {
	inBothSetUps(t, func(t *testing.T, s *site) {
		s.Write(s.Dir+"/data/a", "")
		touch := []string{"exec", "--mode", "ask", "--", "touch", s.Dir + "/data/b"}
		expect(t, s.attempt("NULLRAY_SANDBOX_EXTRA_RW="+s.Dir+"/data", touch...), "read-only in this mode", "--mode edit", "!EXTRA_RW")
		expect(t, s.attempt("NULLRAY_SANDBOX_EXTRA_RO="+s.Dir+"/data", touch...), "--mode edit", "EXTRA_RW")

		port := hostServer(t, "from-host")
		connect := []string{"exec", "--", "bash", "-c", "exec 3<>/dev/tcp/127.0.0.1/" + port}
		advice := "NULLRAY_SANDBOX_HOSTS=localhost:" + port
		expect(t, s.attempt("", connect...), advice)
		expect(t, s.attempt("NULLRAY_SANDBOX_NET=off", connect...), "is shut to the jail; no grant opens it while NULLRAY_SANDBOX_NET is off", "!"+advice)
		s.underPolicy("[allow]\nNULLRAY_SANDBOX_HOSTS = ['a.example.com']\nNULLRAY_SANDBOX_EXTRA_RO = []\n")
		expect(t, s.attempt("", connect...), "policy limits NULLRAY_SANDBOX_HOSTS to: a.example.com", "!"+advice)
		expect(t, s.attempt("", "exec", "--", "cat", s.Dir+"/data/a"), "policy limits NULLRAY_SANDBOX_EXTRA_RO to: nothing")
	})
}

func TestARefusedSocketGetsANote(t *testing.T) {
	inBothSetUps(t, func(t *testing.T, s *site) {
		for _, dir := range []string{s.Dir, s.Workspace, harness.TempDir(t)} {
			listener, err := net.Listen("unix", dir+"/d.sock")
			must(t, err)
			expect(t, s.attempt("", "exec", "--", "curl", "-sSm5", "--unix-socket", dir+"/d.sock", "http://localhost/"), dir+"/d.sock is the socket of a program outside")
			must(t, listener.Close())
		}
		own := `python3 -c 'import socket; socket.socket(socket.AF_UNIX).bind("own.sock")'; curl -sS --unix-socket own.sock http://localhost/`
		expect(t, s.attempt("", "exec", "--", "sh", "-c", own), "curl: (7)", "!is the socket")
	})
}

func TestSecretsOffSaysOnlyWhatItChanges(t *testing.T) {
	s := newSite(t)
	s.set("API_KEY="+secretValue, "NULLRAY_SECRETS_USE=API_KEY@a.example.com")
	term := s.repl()
	term.Line("/secrets off")
	expect(t, term.reply("y")+term.await("Done"), "!changes nothing")
	term.Idle()
	term.Line("/secrets off")
	expect(t, term.await("No secret is opened or bound"), "!changes nothing")
	term.Idle()
	term.quit()
}
