package access

import (
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"regexp"
	"testing"

	"nullray/tests/harness"
	"nullray/tests/scripted"
)

// Each tool fetches something real over TLS. It is told where from and whom to
// trust, and nothing about a proxy. example.com is the test certificate's name.
// Then it fetches from a download-only host that needs a login, and is told neither that nor whom to trust.
func TestEverydayToolsUseTheProxy(t *testing.T) {
	t.Parallel()
	harness.Need(t, "curl", "git", "go", "npm", "node", "python3", "cargo", "javac", "keytool")
	files := harness.TempDir(t)
	handler := http.FileServer(http.Dir(files))
	secure := httptest.NewTLSServer(handler)
	t.Cleanup(secure.Close)
	private := httptest.NewTLSServer(needingLogin(handler))
	t.Cleanup(private.Close)
	whomToTrust := regexp.MustCompile(`(--cacert|--cafile|--cert) ca.crt|-c http.sslCAInfo=\S+|[A-Z_]+=(\$PWD/)?ca.crt|-Djavax\S+`)
	publisher := &site{Home: harness.NewHome(t), t: t}
	publisher.Workspace = files
	publisher.Write("ca.crt", certificateOf(secure))
	script, err := os.ReadFile("testdata/publish.sh")
	must(t, err)
	publisher.output(publisher.program("bash", "-ec", string(script)))

	for tool, line := range map[string]string{
		"curl": "curl -sS --cacert ca.crt https://example.com/text",
		"git":  "git -c http.sslCAInfo=$PWD/ca.crt clone -q https://example.com/repo.git && cat repo/text",
		"go": "echo module m >go.mod; export SSL_CERT_FILE=ca.crt GOPROXY=https://example.com/go GONOSUMDB=* GOFLAGS=-modcacherw GOMODCACHE=$PWD/cache; " +
			"go mod download example.com/lib@v1.0.0 && cat cache/example.com/lib@v1.0.0/text",
		"npm": "echo {} >package.json; npm install --no-audit --no-fund --no-update-notifier --cafile ca.crt --registry https://example.com/npm/ lib && cat node_modules/lib/text",
		"pip": "$(python3 -c 'import sys; print(sys.executable)') -m pip install -q --isolated --disable-pip-version-check --cert ca.crt --index-url https://example.com/simple --target out lib && cat out/text",
		"cargo": `mkdir src; touch src/lib.rs; printf '[package]\nname="m"\nversion="0.1.0"\n[dependencies]\nlib={version="1",registry="r"}\n' >Cargo.toml; ` +
			"CARGO_HOME=$PWD/cache CARGO_HTTP_CAINFO=$PWD/ca.crt CARGO_REGISTRIES_R_INDEX=sparse+https://example.com/cargo/ cargo fetch && tar -xOf cache/registry/cache/*/lib-1.0.0.crate",
		"fetch": `NODE_EXTRA_CA_CERTS=ca.crt node -e 'Promise.all(["http", "https"].map(s => fetch(s + "://example.com/text").then(r => r.text()))).then(t => t[0] == t[1] && console.log(t[0]))'`,
		"java":  "curl -sO --cacert ca.crt https://example.com/trust.jks -O https://example.com/Get.class && java -XX:TieredStopAtLevel=1 -Djavax.net.ssl.trustStore=trust.jks Get",
	} {
		t.Run(tool, func(t *testing.T) {
			inBothSetUps(t, func(t *testing.T, s *site) {
				s.behindProxy(handler, secure)
				s.set("NULLRAY_SANDBOX_HOSTS=example.com")
				s.Write("ca.crt", certificateOf(secure))
				expect(t, s.shell(line), "published-content", "!denied")
			})
			t.Run("opened", func(t *testing.T) {
				s := newSite(t)
				s.behindProxy(handler, private)
				s.Write(s.Dir+"/ca.crt", certificateOf(private))
				s.Write(s.Dir+"/.netrc", "machine example.com login me password "+secretValue+"\n")
				s.set("SSL_CERT_FILE="+s.Dir+"/ca.crt", "NULLRAY_SANDBOX_HOSTS=GET example.com", "NULLRAY_SECRETS_USE=.netrc@example.com")
				expect(t, s.shell(whomToTrust.ReplaceAllString(line, "")), "published-content", "!denied")
			})
		})
	}
}

func TestARegistrysRefusalNamesTheLoginToBind(t *testing.T) {
	harness.Need(t, "npm", "python3")
	handler := http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusUnauthorized) })
	registry := httptest.NewTLSServer(handler)
	t.Cleanup(registry.Close)
	inBothSetUps(t, func(t *testing.T, s *site) {
		s.behindProxy(handler, registry)
		s.Write(s.Dir+"/ca.crt", certificateOf(registry))
		s.Write(s.Dir+"/.npmrc", "registry=https://example.com/npm/\n//example.com/npm/:_authToken="+secretValue+"\n")
		s.set("SSL_CERT_FILE="+s.Dir+"/ca.crt", "NULLRAY_SANDBOX_HOSTS=GET example.com")
		const note = "NULLRAY_SECRETS_USE=.npmrc@example.com"
		expect(t, s.attempt("", "exec", "--", "npm", "view", "lib"), "E401", note)
		expect(t, s.headless(scripted.Shell("npm view lib"))[0], note)
		expect(t, s.attempt(note, "exec", "--", "npm", "view", "lib"), "E401", "!NULLRAY_SECRETS_USE")
		expect(t, s.attempt("", "exec", "--", "sh", "-c", "echo got 401 Unauthorized; exit 1"), "!NULLRAY_SECRETS_USE")

		s.Write(s.Dir+"/.config/pip/pip.conf", "[global]\nindex-url = https://me:"+url.QueryEscape(secretValue)+"@example.com/simple\n")
		expect(t, s.attempt("", "exec", "--", "python3", "-m", "pip", "download", "lib"), "pip.conf@example.com", "!"+secretValue)
	})
}
