//go:build published

package extensions_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"nullray/tests/harness"
	"nullray/tests/scripted"
)

// These tests run servers that others publish: make test-mcp. npm and pip fetch them
// once, and npx and uvx then install them in a cell, from a mirror on loopback.

func download(t *testing.T, dir string, argv ...string) {
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Dir = dir
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v: %v\n%s", argv, err, out)
	}
}

func serve(t *testing.T, handler http.Handler) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

// npmMirror is a registry of the packages that are installed in dir.
func npmMirror(dir string) http.HandlerFunc {
	lock, _ := os.ReadFile(filepath.Join(dir, "package-lock.json"))
	return func(w http.ResponseWriter, r *http.Request) {
		if folder, isTarball := strings.CutPrefix(r.URL.Path, "/tarball/"); isTarball {
			tar := exec.Command("tar", "cz", "--exclude=./node_modules", "--transform=s,^\\.,package,", "-C", filepath.Join(dir, filepath.Dir(folder)), ".")
			tar.Stdout = w
			_ = tar.Run()
			return
		}
		name, latest, versions := r.URL.Path[1:], "", map[string]map[string]json.RawMessage{}
		for folder, entry := range gjson.GetBytes(lock, "packages").Map() {
			if strings.HasSuffix(folder, "node_modules/"+name) {
				var manifest map[string]json.RawMessage
				data, _ := os.ReadFile(filepath.Join(dir, folder, "package.json"))
				_ = json.Unmarshal(data, &manifest)
				manifest["dist"] = fmt.Appendf(nil, `{"tarball": "http://%s/tarball/%s/package.tgz"}`, r.Host, folder)
				latest = entry.Get("version").Str
				versions[latest] = manifest
			}
		}
		if latest == "" {
			http.NotFound(w, r)
			return
		}
		all, _ := json.Marshal(versions)
		fmt.Fprintf(w, `{"name": %q, "dist-tags": {"latest": %q}, "versions": %s}`, name, latest, all)
	}
}

func inBothSetUps(t *testing.T, servers string, test func(user)) {
	harness.InBothSetUps(t, func(t *testing.T, setUp string) {
		u := newUser(t)
		u.Env = append(u.Env, setUp, "NULLRAY_MCP_WAIT=300", "NULLRAY_MCP_TIMEOUT=300", "NULLRAY_LID=0")
		u.listServers(servers)
		test(u)
	})
}

func (u user) print(prompt string) {
	out, err := u.Command("--print", "--mode", "edit", "--perms", "allow", prompt).CombinedOutput()
	if err != nil || strings.Contains(string(out), "MCP server") {
		u.T.Fatalf("%v\n%s", err, out)
	}
	u.T.Logf("%s:\n%.700s", prompt, out)
}

// use has the model call a tool, and checks the result.
func (u user) use(tool, args, want string) {
	u.T.Helper()
	u.model.Queue(scripted.Use(tool, args), scripted.Say("done"))
	u.print("go")
	requests := u.model.Requests()
	u.T.Logf("%s %s: %.300s", tool, args, requests[len(requests)-1].News())
	u.wasTold(len(requests), want)
}

func TestPublishedNpxServers(t *testing.T) {
	harness.Need(t, "npm", "npx", "tar")
	dir := harness.TempDir(t)
	download(t, dir, "npm", "install", "--prefix", dir, "--ignore-scripts", "@modelcontextprotocol/server-everything", "@modelcontextprotocol/server-filesystem")
	inBothSetUps(t, fmt.Sprintf(`{"mcpServers": {
		"everything": {"command": "npx", "args": ["-y", "@modelcontextprotocol/server-everything"],
			"env": {"npm_config_registry": %[1]q}, "sandbox": {"hosts": [%[1]q]}},
		"files": {"command": "npx", "args": ["-y", "@modelcontextprotocol/server-filesystem", "/"],
			"env": {"npm_config_registry": %[1]q}, "sandbox": {"hosts": [%[1]q], "rw": ["."]}}
	}}`, serve(t, npmMirror(dir))), func(u user) {
		u.Write("a.txt", "workspace text")
		u.Write(".env", "PASSWORD=hunter2")
		u.Write(filepath.Join(u.Dir, "private.txt"), "private text")
		u.print("/mcp")
		u.use("mcp__everything__echo", `{"message":"hello"}`, "Echo: hello")
		u.use("mcp__everything__get-env", `{}`, "npm_config_registry")
		u.use("mcp__everything__resources", `{}`, "://")
		u.model.Queue(scripted.Say("done"))
		u.print("/mcp prompt everything args-prompt Paris")
		u.wasTold(len(u.model.Requests()), "Paris")

		file := func(dir, name string) string {
			return fmt.Sprintf(`{"path":%q,"content":"new"}`, filepath.Join(dir, name))
		}
		u.use("mcp__files__list_allowed_directories", `{}`, "/")
		u.use("mcp__files__read_text_file", file(u.Workspace, "a.txt"), "workspace text")
		u.use("mcp__files__write_file", file(u.Workspace, "a.txt"), "Successfully")
		u.use("mcp__files__read_text_file", file(u.Workspace, ".env"), "hidden by nullray")
		u.use("mcp__files__read_text_file", file(u.Dir, "private.txt"), "private.txt")
		u.use("mcp__files__write_file", file(u.Dir, "escaped.txt"), "")
		u.use("mcp__files__write_file", file(u.Dir, "private.txt"), "private.txt")
		if text, _ := os.ReadFile(filepath.Join(u.Dir, "private.txt")); string(text) != "private text" {
			u.T.Error("the server changed a file outside its grant")
		}
		if _, err := os.Stat(filepath.Join(u.Dir, "escaped.txt")); err == nil {
			u.T.Error("the server wrote outside its grant")
		}
		for _, request := range u.model.Requests() {
			if told := request.News(); strings.Contains(told, "private text") || strings.Contains(told, scripted.Key) {
				u.T.Errorf("a server saw too much: %s", told)
			}
		}
	})
}

func TestPublishedUvxServer(t *testing.T) {
	harness.Need(t, "uvx", "python3")
	dir := harness.TempDir(t)
	download(t, dir, "python3", "-m", "pip", "download", "--only-binary=:all:", "mcp-server-time")
	inBothSetUps(t, fmt.Sprintf(`{"mcpServers": {"time": {"command": "uvx", "args": ["mcp-server-time"],
		"env": {"UV_FIND_LINKS": %[1]q, "UV_DEFAULT_INDEX": "%[1]s/none"}, "sandbox": {"hosts": [%[1]q]}}}}`, serve(t, http.FileServer(http.Dir(dir)))), func(u user) {
		u.print("/mcp")
		u.use("mcp__time__convert_time", `{"source_timezone":"UTC","time":"12:00","target_timezone":"Asia/Tokyo"}`, "T21:00")
	})
}
