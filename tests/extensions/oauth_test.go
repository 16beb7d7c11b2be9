package extensions_test

import (
	"bufio"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os/exec"
	"strings"
	"sync"

	"github.com/rogpeppe/go-internal/testscript"

	"nullray/tests/harness"
)

// issuer is a sign-in service that holds a client to MCP's rules: PKCE, the resource in
// every request, and refresh tokens that work once.
type issuer struct {
	mu                            sync.Mutex
	issued                        int
	challenge, resource, redirect string
	access, refresh               string
}

// serveOAuth puts the MCP server behind a token at /private, whose service is at the other site.
func (s *site) serveOAuth(other *site) {
	var is issuer
	handle := func(at *site, path string, serve func(http.ResponseWriter, *http.Request)) {
		at.mux.HandleFunc(path, func(w http.ResponseWriter, r *http.Request) {
			is.mu.Lock()
			defer is.mu.Unlock()
			w.Header().Set("Content-Type", "application/json")
			serve(w, r)
		})
	}
	s.mux.HandleFunc("/private", func(w http.ResponseWriter, r *http.Request) {
		is.mu.Lock()
		isValid := is.access != "" && r.Header.Get("Authorization") == "Bearer "+is.access
		is.mu.Unlock()
		if !isValid {
			w.Header().Set("WWW-Authenticate", `Bearer resource_metadata="`+s.URL+`/about", scope="read"`)
			http.Error(w, "refused: "+r.Header.Get("Authorization"), http.StatusUnauthorized)
			return
		}
		s.mcp.Load().ServeHTTP(w, r)
	})
	handle(s, "/about", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `{"resource":"%s/private","authorization_servers":[%q]}`, s.URL, other.URL)
	})
	handle(other, "/.well-known/oauth-authorization-server", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `{"issuer":%q,"authorization_endpoint":"%[1]s/authorize","token_endpoint":"%[1]s/token","registration_endpoint":"%[1]s/register",
			"response_types_supported":["code"],"code_challenge_methods_supported":["S256"]}`, other.URL)
	})
	handle(other, "/register", func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(http.StatusCreated)
		fmt.Fprint(w, `{"client_id":"registered","token_endpoint_auth_method":"none"}`)
	})
	handle(other, "/authorize", func(w http.ResponseWriter, r *http.Request) {
		is.challenge, is.resource, is.redirect = r.FormValue("code_challenge"), r.FormValue("resource"), r.FormValue("redirect_uri")
		answer := "code=granted"
		if r.FormValue("scope") == "forbidden" {
			answer = "error=access_denied"
		}
		http.Redirect(w, r, is.redirect+"?"+answer+"&state="+url.QueryEscape(r.FormValue("state")), http.StatusFound)
	})
	handle(other, "/token", func(w http.ResponseWriter, r *http.Request) {
		proof := sha256.Sum256([]byte(r.FormValue("code_verifier")))
		hasCode := r.FormValue("code") == "granted" && base64.RawURLEncoding.EncodeToString(proof[:]) == is.challenge && r.FormValue("redirect_uri") == is.redirect
		if r.FormValue("resource") != s.URL+"/private" || !hasCode && (is.refresh == "" || r.FormValue("refresh_token") != is.refresh) {
			w.WriteHeader(http.StatusBadRequest)
			fmt.Fprintf(w, `{"error":"invalid_grant","error_description":%q}`, r.FormValue("refresh_token"))
			return
		}
		is.issued++
		is.access, is.refresh = fmt.Sprint("access-secret-0123456789-", is.issued), fmt.Sprint("refresh-secret-0123456789-", is.issued)
		fmt.Fprintf(w, `{"access_token":%q,"refresh_token":%q,"token_type":"bearer","expires_in":3600}`, is.access, is.refresh)
	})
	handle(other, "/expire", func(http.ResponseWriter, *http.Request) { is.access = "" })
	handle(other, "/revoke", func(http.ResponseWriter, *http.Request) { is.access, is.refresh = "", "" })
}

func visit(address string) error {
	response, err := http.Get(address)
	if err != nil {
		return err
	}
	return response.Body.Close()
}

// signIn runs /mcp login, and is the user's browser. A stray request comes first.
func signIn(ts *testscript.TestScript, neg bool, args []string) {
	cmd := exec.Command(ts.Getenv("NULLRAY"), "-P", "/mcp login "+args[0])
	cmd.Dir, cmd.Stdout = ts.MkAbs("."), ts.Stdout()
	cmd.Env = append(harness.Environment(ts.Getenv("HOME")), "INPUT_CLIENT_SECRET="+ts.Getenv("INPUT_CLIENT_SECRET"))
	stderr, err := cmd.StderrPipe()
	ts.Check(err)
	ts.Check(cmd.Start())
	for lines := bufio.NewScanner(io.TeeReader(stderr, ts.Stderr())); lines.Scan(); {
		if page, err := url.Parse(strings.TrimPrefix(lines.Text(), "nullray: ")); err == nil && page.Path == "/authorize" {
			ts.Check(visit(page.Query().Get("redirect_uri") + "?code=forged&state=guessed"))
			ts.Check(visit(page.String()))
		}
	}
	if err := cmd.Wait(); (err != nil) != neg {
		ts.Fatalf("unexpected outcome: %v", err)
	}
}
