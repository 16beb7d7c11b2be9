package providers

import (
	"encoding/pem"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"nullray/tests/scripted"
)

func TestAProviderIsReachedOverTLSInItsVersionOfHTTP(t *testing.T) {
	for major, offersHTTP2 := range map[int]bool{1: false, 2: true} {
		model := scripted.New(t, scripted.Shell("echo step"), scripted.Say("answered"))
		behind, err := url.Parse(strings.TrimSuffix(model.URL, "/v1"))
		equal(t, err, nil)
		var requests atomic.Int32
		front := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.ProtoMajor != major {
				t.Errorf("a request came in %s, want version %d", r.Proto, major)
			}
			if requests.Add(1) == 2 {
				w.Header().Set("Content-Type", "text/event-stream")
				_ = http.NewResponseController(w).Flush()
				panic(http.ErrAbortHandler) // a stream that is reset must be retried
			}
			httputil.NewSingleHostReverseProxy(behind).ServeHTTP(w, r)
		}))
		front.EnableHTTP2 = offersHTTP2
		front.StartTLS()
		defer front.Close()

		home := model.NewHome(t, "NULLRAY_BASE_URL="+front.URL+"/v1")
		home.Write(home.Dir+"/ca.crt", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: front.Certificate().Raw})))
		command := home.Command("--print", "--mode", "edit", "--perms", "allow", "go")
		command.Env = append(command.Env, "SSL_CERT_FILE="+home.Dir+"/ca.crt")
		out, err := command.CombinedOutput()
		equal(t, err, nil)
		contains(t, string(out), "answered")
	}
}
