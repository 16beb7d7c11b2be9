package access

import (
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"nullray/tests/harness"
	"nullray/tests/scripted"
	"nullray/tests/terminal"
)

func portOf(listener net.Listener) string { return fmt.Sprint(listener.Addr().(*net.TCPAddr).Port) }

func saying(text string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, text+"\n") }
}

// hostServer listens on the host's loopback, and gives its port.
func hostServer(t *testing.T, text string) string {
	server := httptest.NewServer(saying(text))
	t.Cleanup(server.Close)
	return portOf(server.Listener)
}

// internet stands in for the user's own proxy and for every host behind it, so
// that tests can use names without any being resolved.
type internet struct {
	mu    sync.Mutex
	asked []string
}

// behindProxy serves plain requests with handler, and joins tunnels to the secure server.
func (s *site) behindProxy(handler http.Handler, secure *httptest.Server) *internet {
	s.run("exec", "--", "printenv", "https_proxy") // without it, the names below would be looked up
	i, plain := &internet{}, httptest.NewServer(handler)
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		i.mu.Lock()
		i.asked = append(i.asked, r.Host)
		i.mu.Unlock()
		switch {
		case r.Method != http.MethodConnect:
			handler.ServeHTTP(w, r)
		case strings.HasSuffix(r.Host, ":443") && secure != nil:
			tunnel(w, secure)
		default:
			tunnel(w, plain)
		}
	}))
	s.t.Cleanup(func() { proxy.Close(); plain.Close() })
	s.set("HTTPS_PROXY="+proxy.URL, "HTTP_PROXY="+proxy.URL)
	return i
}

func tunnel(w http.ResponseWriter, to *httptest.Server) {
	server, err := net.Dial("tcp", to.Listener.Addr().String())
	if err != nil {
		return
	}
	client, buffered, _ := http.NewResponseController(w).Hijack()
	defer client.Close()
	_, _ = io.WriteString(client, "HTTP/1.1 200 OK\r\n\r\n")
	go func() { _, _ = io.Copy(server, buffered); _ = server.Close() }()
	_, _ = io.Copy(client, server)
}

func (i *internet) hosts() string {
	i.mu.Lock()
	defer i.mu.Unlock()
	return strings.Join(i.asked, " ")
}

func TestOnlyGrantedHostsAreReached(t *testing.T) {
	inBothSetUps(t, func(t *testing.T, s *site) {
		outside := s.behindProxy(saying("fetched"), nil)
		s.set("NULLRAY_SANDBOX_HOSTS=one.example:80, *.two.example")
		cmd := s.nullray(append([]string{"--output-format", "json"}, printArgs...)...)
		model := s.withModel(cmd,
			scripted.Shell("curl -s http://one.example/ && curl -sp http://a.two.example:81/"),
			scripted.Shell("for url in https://one.example http://evil-one.example http://two.example; do curl -so /dev/null $url; done; true"),
			scripted.Shell("env | grep -i _proxy="))
		expect(t, s.output(cmd), `"subject":"one.example:443"`, `"subject":"two.example:80"`)
		news := told(model)
		expect(t, news[0], "fetched\nfetched", "!denied")
		expect(t, news[1], "add one.example:443 to NULLRAY_SANDBOX_HOSTS", "denied evil-one.example:80", "denied two.example:80")
		expect(t, news[2], "!"+strings.TrimPrefix(s.Env[len(s.Env)-2], "HTTP_PROXY="))
		if got := outside.hosts(); got != "one.example a.two.example:81" {
			t.Errorf("the user's proxy was asked for %s", got)
		}

		s.set("NULLRAY_SANDBOX_NET=off")
		expect(t, s.shell("curl -s http://one.example/"), "the network is off", "!fetched")
		s.set("NULLRAY_SANDBOX_NET=full")
		expect(t, s.shell("curl -s http://three.example/"), "fetched")
	})
}

func TestChainingToAProxyOverTLS(t *testing.T) {
	s, origin := newSite(t), httptest.NewServer(saying("fetched"))
	defer origin.Close()
	proxy := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { tunnel(w, origin) }))
	defer proxy.Close()
	s.Write(s.Dir+"/ca.crt", certificateOf(proxy))
	s.set("HTTPS_PROXY="+proxy.URL, "SSL_CERT_FILE="+s.Dir+"/ca.crt", "NULLRAY_SANDBOX_HOSTS=one.example")
	expect(t, s.shell("curl -spx ${https_proxy:?} http://one.example/"), "fetched")
}

func certificateOf(server *httptest.Server) string {
	return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))
}

// getRaw speaks to a port without any proxy.
func getRaw(port string) string {
	return "(exec 3<>/dev/tcp/127.0.0.1/" + port + ` && printf 'GET / HTTP/1.0\r\n\r\n' >&3 && cat <&3); `
}

func getProxied(host, port string) string {
	return "curl -s --noproxy '' http://" + host + ":" + port + "/; "
}

func TestTheHostsLoopback(t *testing.T) {
	inBothSetUps(t, func(t *testing.T, s *site) {
		database, other := hostServer(t, "from-database"), hostServer(t, "from-other")
		expect(t, s.shell(getRaw(database)+getProxied("localhost", database)), "!from-database", "add localhost:"+database)
		s.set("NULLRAY_SANDBOX_HOSTS=app.localhost,localhost:" + database)
		for _, line := range []string{getRaw(database), getProxied("127.0.0.1", database), getProxied("app.localhost", database), "curl -s localhost:" + database} {
			expect(t, s.shell(line), "from-database")
		}
		expect(t, s.shell(getRaw(other)+getProxied("localhost", other)+getProxied("app.localhost", other)), "!from-other")
		expect(t, s.shell(getProxied("app.localhost", other)), "app.localhost resolves to this private address")
		s.set("NULLRAY_SANDBOX_NET=local")
		expect(t, s.shell(getRaw(other)+"curl -s http://one.example/"), "from-other", "denied one.example:80")
	})
}

func TestANewHostPrompts(t *testing.T) {
	inBothSetUps(t, func(t *testing.T, s *site) {
		s.behindProxy(saying("fetched"), nil)
		repl := s.repl()
		fetchTwice := func(host, answer string) string {
			repl.begin(scripted.Shell("curl -s http://" + host + "/ http://" + host + "/"))
			if answer != "" {
				expect(t, repl.reply(answer), "connect to "+host+":80")
			}
			return repl.finish()
		}
		expect(t, fetchTwice("once.example", "y"), "fetched\nfetched")
		expect(t, fetchTwice("once.example", "n"), "the user said no", "!fetched")
		expect(t, fetchTwice("once.example", ""), "the user said no")
		repl.confirm("/grant once.example", "Commands can reach")
		expect(t, fetchTwice("once.example", ""), "fetched")
		expect(t, fetchTwice("kept.example", "a"), "fetched")

		repl.begin(scripted.Shell("curl -s http://a.example/ http://b.example/"))
		repl.await("[n] no: ")
		repl.Send(terminal.CtrlC)
		expect(t, repl.finish(), "denied a.example", "denied b.example")
		repl.Line("/sandbox")
		expect(t, repl.await("kept.example:80 (always in this project)"), "connect once.example", s.Workspace+" (workspace)")
		repl.Idle()

		expect(t, s.shell("curl -s http://kept.example/ http://once.example/"), "fetched", "denied once.example", "!denied kept")
		expect(t, s.run("exec", "--workspace", harness.TempDir(t), "--", "curl", "-s", "http://kept.example/"), "denied kept.example")
		repl.Line("/grant forget once.example:80")
		repl.await("still reach once.example (NULLRAY_SANDBOX_HOSTS)")
		repl.Idle()
		repl.Line("/grant forget kept.example")
		repl.await("Forgot")
		repl.Idle()
		expect(t, fetchTwice("kept.example", "n"), "!fetched")
		repl.quit()
		expect(t, s.run("log"), "host      allowed  once.example:80  [user]", "host      denied   once.example:80  [user]", "grant     revoked  kept.example")
	})
}

func TestPortsAreOpenedInMidRun(t *testing.T) {
	harness.Need(t, "node")
	inBothSetUps(t, func(t *testing.T, s *site) {
		database, repl := hostServer(t, "from-database"), s.repl()
		s.Write("server.js", `const s = require('http').createServer((_, w) => w.end('from-dev-server'));
s.listen(0, '127.0.0.1', () => require('fs').writeFileSync('port', String(s.address().port)))`)
		repl.begin(scripted.Use("run_shell", `{"command": "node server.js", "background": true}`))
		repl.finish()
		harness.Eventually(t, "the server listens", func() bool { return s.read(s.Workspace+"/port") != "" })
		port := s.read(s.Workspace + "/port")

		repl.confirm("/grant localhost:"+database, "Commands can reach")
		expect(t, repl.shell(getRaw(database)), "from-database")

		repl.Line("/grant publish " + port)
		repl.Until("an answer", func() bool {
			return strings.Contains(repl.Raw()[repl.read:], "in the jail.") || strings.Contains(repl.Text(), "just open")
		})
		if !strings.Contains(repl.Text(), "just open") {
			repl.reply("y")
		}
		repl.await("pen http://localhost:")
		response, err := http.Get("http://127.0.0.1:" + repl.await("/"))
		must(t, err)
		defer response.Body.Close()
		body, _ := io.ReadAll(response.Body)
		expect(t, string(body), "from-dev-server")
		repl.Idle()

		repl.Line("/grant forget localhost:" + database)
		repl.await("Forgot")
		repl.Idle()
		expect(t, repl.shell(getRaw(database)), "!from-database")
		repl.quit()
	})
}

func TestABackgroundCommandPromptsAtAnIdleREPL(t *testing.T) {
	inBothSetUps(t, func(t *testing.T, s *site) {
		s.behindProxy(saying("fetched"), nil)
		repl := s.repl()
		repl.begin(scripted.Use("run_shell", `{"command": "until test -e go; do sleep 0.02; done; curl -so page http://late.example/", "background": true}`))
		repl.finish()
		repl.Send("/sand")
		repl.await("/sand")
		s.Write("go", "")
		repl.reply("r")
		harness.Eventually(t, "the page is there", func() bool { return s.read(s.Workspace+"/page") == "fetched\n" })
		repl.Line("box")
		repl.await("late.example:80 (your answer, for this run)")
		repl.Idle()
		repl.quit()
	})
}

// Some clients leave TLS to the proxy, which then needs the authorities though it can open no file.
func TestTheProxyVerifiesAnHTTPSURL(t *testing.T) {
	inBothSetUps(t, func(t *testing.T, s *site) {
		secure := httptest.NewUnstartedServer(saying("verified"))
		secure.Config.ErrorLog = log.New(io.Discard, "", 0)
		secure.StartTLS()
		defer secure.Close()
		s.behindProxy(saying("plain"), secure)
		s.set("NULLRAY_SANDBOX_HOSTS=example.com")
		get := []string{"exec", "--", "sh", "-c", `curl -s --request-target https://example.com/ "$http_proxy"`}
		expect(t, s.run(get...), "unknown authority")
		authority := filepath.Join(t.TempDir(), "ca.pem")
		if err := os.WriteFile(authority, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: secure.Certificate().Raw}), 0o644); err != nil {
			t.Fatal(err)
		}
		s.set("SSL_CERT_FILE=" + authority)
		expect(t, s.run(get...), "verified")
	})
}
