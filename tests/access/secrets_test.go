package access

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"

	"nullray/sandbox"
	"nullray/sandbox/procs"
	"nullray/tests/harness"
	"nullray/tests/scripted"
)

const secretValue = "value-7f3a9c/41e0+d2"

var placeholder = sandbox.Placeholder("API_TOKEN")

// api is a server behind TLS that notes each request, and repeats its credentials.
type api struct {
	*httptest.Server
	mu   sync.Mutex
	seen []string
}

// serveAPI answers for example.com and the names below it. Other handlers take paths of their own.
func (s *site) serveAPI(mux *http.ServeMux) *api {
	a := &api{}
	mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Seen", r.Header.Get("Authorization"))
		var out io.Writer = w
		if r.Header.Get("Accept-Encoding") == "gzip" {
			w.Header().Set("Content-Encoding", "gzip")
			packer := gzip.NewWriter(w)
			defer packer.Close()
			out = packer
		}
		_, _ = fmt.Fprintf(out, "answered %s [%s]\n", r.Method, r.Header.Get("Authorization"))
	})
	mux.Handle("/away", http.RedirectHandler("https://other.example.com/", http.StatusFound))
	a.Server = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		credential := r.Header.Get("Authorization") + r.Header.Get("X-Api-Key")
		if user, password, isBasic := r.BasicAuth(); isBasic {
			credential = user + ":" + password
		}
		a.mu.Lock()
		a.seen = append(a.seen, strings.Join([]string{r.Method, r.Host + r.RequestURI, credential}, " "))
		a.mu.Unlock()
		mux.ServeHTTP(w, r)
	}))
	a.Config.ErrorLog = log.New(io.Discard, "", 0)
	a.StartTLS()
	s.t.Cleanup(a.Close)
	s.behindProxy(a.Config.Handler, a.Server)
	s.Write(s.Dir+"/ca.crt", certificateOf(a.Server))
	s.set("SSL_CERT_FILE=" + s.Dir + "/ca.crt")
	return a
}

// requests gives those since the last call.
func (a *api) requests() string {
	a.mu.Lock()
	defer a.mu.Unlock()
	seen := strings.Join(a.seen, "\n")
	a.seen = nil
	return seen
}

func TestASecretIsUsedAndNeverSeen(t *testing.T) {
	inBothSetUps(t, func(t *testing.T, s *site) {
		server := s.serveAPI(http.NewServeMux())
		s.set("API_TOKEN="+secretValue, "COPY=a-"+secretValue, "NULLRAY_SANDBOX_ENV=API_TOKEN,COPY", "NULLRAY_SECRETS_USE=API_TOKEN@api.example.com")
		const bearer = `curl -sS -H "Authorization: Bearer $API_TOKEN" `
		out := s.shell(`env; ` + bearer + `-i https://api.example.com/a; ` + bearer + `--compressed -r 0-20 https://api.example.com/b?q=$API_TOKEN
			curl -sSu "me:$API_TOKEN" https://api.example.com/c; curl -sSH "X-Api-Key: $API_TOKEN" -d x https://api.example.com/d`)
		expect(t, out, "API_TOKEN="+placeholder, "COPY=a-"+placeholder, "Seen: Bearer "+placeholder, "answered GET [Bearer "+placeholder+"]\nanswered GET [Bearer "+placeholder,
			"answered POST", "!"+secretValue, "!bWU6dmFsdWUtN2YzYTlj")
		expect(t, server.requests(), "/a Bearer "+secretValue, "/b?q="+placeholder+" Bearer "+secretValue, "/c me:"+secretValue, "/d "+secretValue)

		s.set("NULLRAY_SANDBOX_HOSTS=api.example.com,GET ruled.example.com,whole.example.com")
		out = s.shell(bearer + `http://api.example.com/plain; ` + bearer + `https://ruled.example.com/; ` + bearer + `https://whole.example.com/
			` + bearer + `-H 'Host: whole.example.com' https://api.example.com/fronted; ` + bearer + `--location-trusted https://api.example.com/away
			` + bearer + `-k --connect-to whole.example.com:443:api.example.com:443 https://whole.example.com/named`)
		expect(t, out, "only over https", "add API_TOKEN@ruled.example.com:443 to NULLRAY_SECRETS_USE", `the request names the host "whole.example.com"`,
			"denied other.example.com:443", `denied TLS api.example.com:443: it names the host "whole.example.com"`)
		if got, want := server.requests(), "GET whole.example.com/ Bearer "+placeholder+"\nGET api.example.com/away Bearer "+secretValue; got != want {
			t.Errorf("the server got\n%s", got)
		}
		expect(t, s.run("log"), "API_TOKEN", "GET api.example.com:443/away", "!"+secretValue, "!:443/b?")

		s.set("SSL_CERT_FILE=") // now the server is not who it says
		expect(t, s.shell(bearer+"-o /dev/null https://api.example.com/"), "nothing was sent", "SSL_CERT_FILE")
		expect(t, s.run("log"), "nothing was sent")
		expect(t, server.requests(), "!api.example.com")
	})
}

func TestGrantsByMethodAndPath(t *testing.T) {
	inBothSetUps(t, func(t *testing.T, s *site) {
		server := s.serveAPI(http.NewServeMux())
		local, plain := portOf(server.Listener), hostServer(t, "from-the-host")
		s.set("NULLRAY_SANDBOX_HOSTS=GET a.example.com, post b.example.com/v1/search, GET localhost:" + local + ", GET localhost:" + plain + "/open")
		out := s.shell(`curl() { command curl -sS --path-as-is "$@"; }
			curl https://a.example.com/get; curl -I https://a.example.com/head; curl http://a.example.com/plain; curl -d q https://b.example.com/v1/search
			curl https://127.0.0.1:` + local + `/local; curl localhost:` + plain + `/open
			curl -T /etc/passwd https://a.example.com/no; curl -d x http://a.example.com/no; curl -pd x http://a.example.com:81/no
			curl -XGET -d x https://a.example.com/no; curl https://b.example.com/v1/search/no; curl -d q https://b.example.com/v1/search/../no
			curl -d x https://127.0.0.1:` + local + `/no; curl localhost:` + plain + `/shut`)
		expect(t, out, "from-the-host", `add "PUT a.example.com:443/no" to NULLRAY_SANDBOX_HOSTS`, "denied GET localhost:"+plain+"/shut", "could take this request for something else")
		expect(t, server.requests(), "/get", "HEAD a.example.com/head", "/plain", "POST b.example.com/v1/search", "/local", "!/no")
		if strings.Count(out, "from-the-host") != 1 {
			t.Errorf("a path beside the granted one was served:\n%s", out)
		}
	})
}

func TestGitFetchesWithATokenAndCannotPush(t *testing.T) {
	harness.Need(t, "git")
	git, _ := exec.LookPath("git")
	inBothSetUps(t, func(t *testing.T, s *site) {
		remote, mux := harness.TempDir(t), http.NewServeMux()
		const commit = "git -c user.name=a -c user.email=a@example.com commit -q --allow-empty -m "
		s.output(s.program("bash", "-ec", "git init -q $0/r; cd $0/r; "+commit+"the-first; git config http.receivepack true", remote))
		backend := &cgi.Handler{Path: git, Args: []string{"http-backend"}, Env: []string{"GIT_PROJECT_ROOT=" + remote, "GIT_HTTP_EXPORT_ALL=1"}}
		mux.Handle("/r/", needingLogin(backend))
		server := s.serveAPI(mux)
		s.set("API_TOKEN="+secretValue, "NULLRAY_SECRETS_USE=API_TOKEN@git.example.com", "NULLRAY_SANDBOX_HOSTS=GET git.example.com")
		out := s.shell(`cd $TMPDIR; for v in 0 2; do git -c protocol.version=$v clone -q https://me:$API_TOKEN@git.example.com/r v$v; git -C v$v log --format="v$v %s"; done
			cd v2; ` + commit + `more; git push -q origin HEAD:refs/heads/new`)
		expect(t, out, "v0 the-first", "v2 the-first", "denied POST git.example.com:443/r/git-receive-pack")
		expect(t, server.requests(), "!POST git.example.com/r/git-receive-pack")
	})
}

// needingLogin answers, over TLS, only to the secret as a password.
func needingLogin(handler http.Handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if _, password, _ := r.BasicAuth(); r.TLS != nil && password != secretValue {
			w.Header().Set("WWW-Authenticate", `Basic realm="test"`)
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		handler.ServeHTTP(w, r)
	}
}

func TestTheAuthorityIsLimitedAndGoesWithTheCell(t *testing.T) {
	inBothSetUps(t, func(t *testing.T, s *site) {
		expect(t, s.shell("env"), "!authorities.pem")
		s.set("NULLRAY_SANDBOX_HOSTS=GET a.example.com")
		out := s.shell(`echo $SSL_CERT_FILE; tac $SSL_CERT_FILE | sed /BEGIN/q | tac | openssl x509 -noout -ext nameConstraints; grep -c PRIVATE $SSL_CERT_FILE`)
		expect(t, out, "critical", "DNS:a.example.com", "IP:0.0.0.0/255.255.255.255", "\n0\n")
		bundle, _, _ := strings.Cut(out, "\n")
		if _, err := os.Stat(bundle); err == nil {
			t.Errorf("%s is still there", bundle)
		}
	})
}

func TestBadBindingsStopTheRun(t *testing.T) {
	s := newSite(t)
	for settings, want := range map[string]string{
		"NULLRAY_SECRETS_USE=UNSET@a.example":                                    "UNSET has no value",
		"NULLRAY_SECRETS_USE=.npmrc@a.example":                                   "has no login for a.example",
		"NULLRAY_SECRETS_USE=TOKEN@a.example TOKEN=abc":                          "6 characters or more",
		"NULLRAY_SECRETS_USE=TOKEN@a.example TOKEN=abcdefgh NULLRAY_SANDBOX=off": "with the sandbox off",
		"NULLRAY_SECRETS_USE=TOKEN":                                              "use NAME@HOST",
	} {
		expect(t, s.attempt(settings, "exec", "--", "echo", "it-ran"), want, "!it-ran")
	}
}

func TestDownloadsOnlyAtThePrompt(t *testing.T) {
	inBothSetUps(t, func(t *testing.T, s *site) {
		server := s.serveAPI(http.NewServeMux())
		s.Write(s.Dir+"/.npmrc", "//registry.example.com/:_authToken="+secretValue+"\n")
		s.set("API_TOKEN=" + secretValue)
		term := s.repl()
		term.begin(scripted.Shell("curl -sS https://a.example.com/get; curl -sSd x https://a.example.com/no; curl -sS https://registry.example.com/package"))
		expect(t, term.reply("d"), "Allow it?  [d] downloads only")
		expect(t, term.reply("t"), "Your .npmrc has a login")
		expect(t, term.finish(), "the grant is only for GET a.example.com:443", "!"+secretValue)
		expect(t, server.requests(), "/get", "/package Bearer "+secretValue, "!/no")

		expect(t, term.confirm("/secrets use API_TOKEN@a.example.com", "Done"), "+ use     API_TOKEN at a.example.com", "!+ connect")
		term.shell(`curl -sS -H "X-Api-Key: $API_TOKEN" https://a.example.com/later`)
		expect(t, server.requests(), "/later "+secretValue)

		// Without its rule, a secret would grant its whole host.
		term.Line("/grant forget registry.example.com")
		term.await("Forgot registry.example.com.")
		term.Idle()
		term.begin(scripted.Shell("curl -sS https://registry.example.com/again"))
		term.reply("n")
		term.finish()
		expect(t, server.requests(), "!again")
		term.quit()
	})
}

func TestASecretThatIsOpenedInTheRunCanBeHadBack(t *testing.T) {
	inBothSetUps(t, func(t *testing.T, s *site) {
		s.Write(s.Workspace+"/.env", "DB=only-copy\n")
		term := s.repl()
		term.shell("true")
		term.confirm("/secrets .env", "Done")
		expect(t, term.shell("echo DB=new > .env; cat .env"), "DB=new")
		term.Complete("/undo", "back to before", "y")
		expect(t, term.shell("cat .env"), "DB=only-copy")
		term.quit()
	})
}

func TestPlainNames(t *testing.T) {
	inBothSetUps(t, func(t *testing.T, s *site) {
		s.Write(".env", "PORT=3000\nVITE_TITLE='my app'\nMODE=fast\nAPI_TOKEN="+secretValue+"\n")
		s.set("NULLRAY_SECRETS_PLAIN=MODE")
		term := s.repl()
		expect(t, term.shell("cat .env"), "PORT="+sandbox.Placeholder("PORT"), "MODE=fast", "!3000")
		expect(t, strings.Join(strings.Fields(term.Text()), " "), "/secrets plain PORT VITE_*")
		expect(t, term.confirm("/secrets plain PORT VITE_*", "Done"), "+ plain   the value of PORT")
		expect(t, term.shell("cat .env"), "PORT=3000\nVITE_TITLE='my app'\nMODE=fast\nAPI_TOKEN="+placeholder)
		term.quit()
	})
}

func TestAProjectsNpmrcKeepsItsRegistryAndHidesItsToken(t *testing.T) {
	inBothSetUps(t, func(t *testing.T, s *site) {
		const kept = "registry=https://a.example.com/\n//a.example.com/:_authToken=${API_TOKEN}\n"
		s.Write(s.Workspace+"/.npmrc", kept+"//b.example.com/:_authToken=written-out\n")
		s.set("API_TOKEN="+secretValue, "NULLRAY_SECRETS_USE=API_TOKEN@a.example.com")
		expect(t, s.shell("cat .npmrc"), sandbox.StandIn+kept, "!written-out")
	})
}

func TestAStdioServerUsesADotenvFilesSecret(t *testing.T) {
	inBothSetUps(t, func(t *testing.T, s *site) {
		server := s.serveAPI(http.NewServeMux())
		s.Write(s.Workspace+"/.env", "API_TOKEN="+secretValue+"\n")
		s.Write(s.Dir+"/.config/nullray/mcp.json", `{"mcpServers": {"m": {"command": "sh", "required": true, "env": {"K": "${API_TOKEN}"},
			"args": ["-c", "curl -sS -u me:$K https://api.example.com/$K >&2"]}}}`)
		s.set("NULLRAY_SECRETS_USE=API_TOKEN@api.example.com")
		cmd := s.nullray(printArgs...)
		s.withModel(cmd)
		out, _ := cmd.CombinedOutput()
		expect(t, string(out), "the MCP server m is required", "!is not set", "!"+secretValue)
		expect(t, server.requests(), "/"+placeholder+" me:"+secretValue)
	})
}

// holders names the processes below pid whose memory has the text.
func holders(t *testing.T, pid int, text string) (names []string) {
	for _, child := range procs.Children(pid) {
		dir := filepath.Join("/proc", strconv.Itoa(child))
		maps, _ := os.ReadFile(dir + "/maps")
		memory, err := os.Open(dir + "/mem")
		if err != nil {
			t.Errorf("the search cannot read %v", err)
			continue
		}
		for line := range strings.Lines(string(maps)) {
			var start, end int64
			var mode string
			if _, _ = fmt.Sscanf(line, "%x-%x %s", &start, &end, &mode); !strings.HasPrefix(mode, "rw") {
				continue
			}
			region, _ := io.ReadAll(io.NewSectionReader(memory, start, end-start))
			if bytes.Contains(region, []byte(text)) {
				name, _ := os.ReadFile(dir + "/cmdline")
				names = append(names, strings.Trim(string(name), "\x00"))
				break
			}
		}
		_ = memory.Close()
		names = append(names, holders(t, child, text)...)
	}
	return names
}

func TestOnlyTheProxyHoldsADotenvFilesSecret(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("only root can search the memory of the jailed processes")
	}
	inBothSetUps(t, func(t *testing.T, s *site) {
		var found []string
		cmd, mux := s.nullray(), http.NewServeMux()
		searched := make(chan struct{})
		mux.HandleFunc("/search", func(http.ResponseWriter, *http.Request) {
			found = holders(t, cmd.Process.Pid, secretValue)
			close(searched)
		})
		server := s.serveAPI(mux)
		s.Write(s.Workspace+"/.env", "# mine\nAPI_TOKEN=\""+secretValue+"\"\n")
		s.set("NULLRAY_SECRETS_USE=API_TOKEN@api.example.com")
		cmd = s.nullray(printArgs...)
		model := s.withModel(cmd, scripted.Shell(`cat .env; set -a; . ./.env; for path in echo search; do curl -sS -H "Authorization: $API_TOKEN" https://api.example.com/$path; done`))
		s.output(cmd)
		expect(t, told(model)[0], "API_TOKEN="+placeholder, "answered GET ["+placeholder, "!mine", "!"+secretValue)
		expect(t, server.requests(), "/search "+secretValue)
		if t.Failed() {
			return
		}
		<-searched
		if len(found) != 1 || found[0] != "nullray-proxy" {
			t.Errorf("the value is in %q", found)
		}
	})
}
