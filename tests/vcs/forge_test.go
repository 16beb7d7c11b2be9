// Package vcs tests the vcs tools through the built binary, with real git and gh and
// a forge on loopback.
package vcs

import (
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"nullray/tests/harness"
	"nullray/tests/scripted"
)

const token = "forge-token-7f3a"

// forge serves the repository acme/app over git's HTTP and as much of GitHub's API as the
// tools use. Its one check is pending at first, and then passes if the commit has a file named fixed.
type forge struct {
	dir string // $HOME/forge; comments.json and reviews.json there are served as they are

	mu     sync.Mutex
	branch string
	looks  map[string]int
}

// startForge is the script's "forge". It sets $FORGE to HOST:PORT and $BARE to the
// repository, and trusts the certificate.
func startForge(ts *testscript.TestScript, _ bool, _ []string) {
	f := &forge{dir: filepath.Join(ts.Getenv("HOME"), "forge"), looks: map[string]int{}}
	ts.Check(ts.Exec("git", "init", "-q", "--bare", f.bare()))
	server := httptest.NewTLSServer(f.handler())
	ts.Defer(server.Close)
	certificate := filepath.Join(f.dir, "ca.pem")
	ts.Check(os.WriteFile(certificate, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o644))
	for name, value := range map[string]string{"FORGE": server.Listener.Addr().String(), "BARE": f.bare(), "TOKEN": token,
		"SSL_CERT_FILE": certificate, "GIT_SSL_CAINFO": certificate, "NULLRAY_VCS_POLL": "0.01"} {
		ts.Setenv(name, value)
	}
}

func (f *forge) bare() string { return filepath.Join(f.dir, "acme/app.git") }

func (f *forge) git(args ...string) (string, error) {
	out, err := exec.Command("git", append([]string{"--git-dir", f.bare()}, args...)...).Output()
	return strings.TrimSpace(string(out)), err
}

func (f *forge) handler() http.Handler {
	program, _ := exec.LookPath("git")
	backend := &cgi.Handler{Path: program, Args: []string{"http-backend"}, Env: []string{"GIT_PROJECT_ROOT=" + f.dir, "GIT_HTTP_EXPORT_ALL=1", "REMOTE_USER=u"}}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, password, _ := r.BasicAuth()
		path, isAPI := strings.CutPrefix(r.URL.Path, "/api/v3/repos/acme/app")
		switch {
		case password != token && r.Header.Get("Authorization") != "token "+token:
			w.Header().Set("WWW-Authenticate", `Basic realm="forge"`)
			w.WriteHeader(http.StatusUnauthorized)
		case isAPI:
			f.mu.Lock()
			defer f.mu.Unlock()
			w.Header().Set("Content-Type", "application/json")
			_, _ = io.WriteString(w, f.api(w, r, path))
		default:
			backend.ServeHTTP(w, r)
		}
	})
}

func (f *forge) api(w http.ResponseWriter, r *http.Request, path string) string {
	switch parts := strings.Split(path, "/"); {
	case path == "":
		return `{"default_branch":"main"}`
	case path == "/pulls" && r.Method == http.MethodPost:
		body, _ := io.ReadAll(r.Body)
		var asked struct{ Head string }
		_ = json.Unmarshal(body, &asked)
		_ = os.WriteFile(filepath.Join(f.dir, "opened.json"), body, 0o644)
		f.branch = strings.TrimPrefix(asked.Head, "acme:")
		return f.pull()
	case path == "/pulls" && r.URL.Query().Get("head") == "acme:"+f.branch:
		return "[" + f.pull() + "]"
	case path == "/pulls/7":
		return f.pull()
	case path == "/pulls/7/comments" && r.URL.Query().Get("page") == "":
		w.Header().Set("Link", fmt.Sprintf(`<https://%s%s?page=2>; rel="next"`, r.Host, r.URL.Path))
		return "[]"
	case path == "/pulls", path == "/issues/7/comments":
		return "[]"
	case strings.HasPrefix(path, "/pulls/7/"):
		if text, err := os.ReadFile(filepath.Join(f.dir, parts[3]+".json")); err == nil {
			return string(text)
		}
		return "[]"
	case strings.HasSuffix(path, "/status"):
		return `{"statuses":[{"context":"licence","state":"success"}]}`
	case strings.HasSuffix(path, "/check-runs"):
		return f.checkRuns(parts[2])
	case path == "/check-runs/5/annotations":
		return `[{"path":"app.txt","start_line":1,"message":"it is not fixed"}]`
	}
	w.WriteHeader(http.StatusNotFound)
	return `{"message":"Not Found"}`
}

func (f *forge) pull() string {
	commit, _ := f.git("rev-parse", "refs/heads/"+f.branch)
	return fmt.Sprintf(`{"number":7,"state":"open","title":"Change it","html_url":"https://forge.test/acme/app/pull/7","head":{"ref":%q,"sha":%q},"base":{"ref":"main"}}`, f.branch, commit)
}

func (f *forge) checkRuns(commit string) string {
	state := `"status":"completed","conclusion":"success"`
	if _, err := f.git("cat-file", "-e", commit+":fixed"); f.looks[commit] < 2 {
		state = `"status":"in_progress","conclusion":null`
		f.looks[commit]++
	} else if err != nil {
		state = `"status":"completed","conclusion":"failure","output":{"title":"1 test failed","annotations_count":1}`
	}
	return `{"check_runs":[{"id":5,"name":"unit",` + state + `}]}`
}

func TestScripts(t *testing.T) {
	harness.Need(t, "git", "gh", "ssh")
	scripted.RunScripts(t, map[string]scripted.Command{"forge": startForge, "sshd": startSSH, "gpg-home": useGPG})
}
