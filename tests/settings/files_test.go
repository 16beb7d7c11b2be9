package settings

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"path"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"nullray/tests/scripted"
)

// userFile is a file in the config root, with a run that shows that it was understood.
type userFile struct {
	name, text string
	args       string
	replies    []scripted.Reply
	want       string
	// same are replacements that change nothing, and faults those that give a message.
	same   [][2]string
	faults [][3]string
}

const (
	edit  = "--mode edit --perms allow go"
	plain = "# Greet\n## Steps\n1. Write it\n## Verify\n`true`\n## Success\nIt exists.\n## Budget\n9 steps\n"
)

var userFiles = []userFile{
	{name: "hooks.json", text: "{\n\"PreToolUse\": [\"echo $((6*7))nd >&2; exit 2\"]\n}", args: edit,
		replies: []scripted.Reply{scripted.Shell("true")}, want: "42nd",
		same:   [][2]string{{"PreToolUse", " pretooluse "}},
		faults: [][3]string{{"]\n", "],\n\"PreToolUse\": []", `line 3: "PreToolUse" is given twice`}, {"Use", "", `line 2: "PreTool" is not an event`}}},
	{name: "lint.json", text: "{\n\"rules\": [{\"glob\": \"*.txt\", \"cmd\": \"echo saw {path}\"}]\n}", args: edit,
		replies: []scripted.Reply{scripted.Use("write_file", `{"path":"a.txt","content":"x"}`)}, want: "saw a.txt",
		same:   [][2]string{{`"glob": "*.txt"`, `"Glob": " *.txt "`}},
		faults: [][3]string{{"cmd", "command", `line 2: unknown field "command"`}, {"]\n", "],\n\"rules\": []", `line 3: "rules" is given twice`}}},
	{name: "models.json", text: "{\n\"roles\": {\"explore\": \"small\"}\n}", args: "go",
		replies: []scripted.Reply{scripted.Use("task", `{"prompt":"look","subagent_type":"explore"}`)}, want: `"model":"small"`,
		same: [][2]string{{`"roles": {"explore": "small"`, `"Roles": {" Explore": " small "`}},
		faults: [][3]string{{"explore", "explorer", `line 2: "explorer" is no role`},
			{"{\n", "{\"approved\": [\"big\"],\n", "line 2: small is not among the approved"}}},
	{name: "mcp.json", text: "{\n\"mcpServers\": {\"notes\": {\"url\": \"@SITE@/mcp\"}}\n}", args: "/mcp", want: "notes ",
		same: [][2]string{{`"mcpServers": {"notes": {"url": "`, `"mcpservers": {" notes": {"URL": " `}},
		faults: [][3]string{{"mcpServers", "mcp_servers", `line 2: "mcp_servers" is not read`},
			{"}}", "},\n\"notes\": {\"command\": \"true\"}}", `line 3: "notes" is given twice`}}},
	{name: "search_providers.json", args: "go", replies: []scripted.Reply{scripted.Use("web_search", `{"query":"q"}`)}, want: "https://example.com/found",
		text:   "{\n\"mine\": {\"kind\": \"search\", \"url\": \"@SITE@/?q={query}\", \"results_path\": \"items\", \"map\": {\"title\": \"name\", \"url\": \"link\"}}\n}",
		same:   [][2]string{{`"kind": "search", "url": "`, `"Kind": " Search", "URL": " `}, {`"items"`, `" items "`}},
		faults: [][3]string{{"results_path", "results", `line 2: unknown field "results"`}}},
	{name: "skills/tidy/SKILL.md", text: "---\nname: neat\ndescription: Sweeps up\n---\nUse a broom.\n", args: "--list-skills", want: "neat  Sweeps up",
		same:   [][2]string{{"---", "\n--- "}, {"name: ", "# mine\nName :"}, {"name: neat\n", "  name: neat\n  "}},
		faults: [][3]string{{"Sweeps", "Note: sweeps", "line 3: "}, {"up\n---", "up", "line 1: the front matter has no closing"}}},
	{name: "skills/tidy/Skill.md", text: "Sweeps up", args: "--list-skills", want: "tidy  Sweeps up"},
	{name: "commands/Greet.MD", text: "---\ndescription: Greets\n---\nWave at $1\n", args: "/greet Ann", want: `"Wave at Ann"`,
		same: [][2]string{{"---", "\n---"}}},
	{name: "plan.md", text: plain, args: "--perms allow --plan-in ../.config/nullray/plan.md", want: "budget: 9 steps; verify: true",
		same: [][2]string{{"## Verify", "##  VERIFY:  "}, {"`true`", "<!--\n`false`\n## Budget\n2 steps\n-->\n`true` <!-- was `false` -->"},
			{"## Steps", "## Steps <!-- in order -->"}},
		faults: [][3]string{{"It exists.", "<!-- fill in -->", "the plan is incomplete: it needs ## Success"}}},
}

// run gives all that the user and the model saw.
func (f userFile) run(t *testing.T, text string, save func(string) string) string {
	model := scripted.NewFunc(t, func(r *scripted.Request) scripted.Reply {
		if r.Number <= len(f.replies) {
			return f.replies[r.Number-1]
		}
		return scripted.Say("done")
	})
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, `{"items": [{"name": "Found", "link": "https://example.com/found"}]}`)
	}))
	defer site.Close()
	home := model.NewHome(t)
	home.Write(home.Dir+"/.config/nullray/"+f.name, save(strings.ReplaceAll(text, "@SITE@", site.URL)))
	args := []string{"--print", f.args}
	if f.args[0] != '/' {
		args = strings.Fields("--print " + f.args)
	}
	out, _ := home.Command(args...).CombinedOutput()
	for _, request := range model.Requests() {
		out = fmt.Appendf(out, "\n%s\n%s", request.Get(`{model,"said":messages.1.content}`).Raw, request.News())
	}
	return string(out)
}

func asWindows(text string) string { return "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n") }

func asUTF16(text string) string {
	data, _ := unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM).NewEncoder().String(asWindows(text))
	return data
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	for _, f := range userFiles {
		t.Run(f.name, func(t *testing.T) {
			t.Parallel()
			check := func(text string, save func(string) string, want string) {
				if out := f.run(t, text, save); !strings.Contains(out, want) {
					t.Errorf("no %q after:\n%s\nin:\n%s", want, text, out)
				}
			}
			varied := f.text
			if path.Ext(f.name) == ".json" {
				varied = strings.Replace(f.text, "\n}", ", // mine\n} /* end */", 1)
			}
			check(varied, asUTF16, f.want)
			for _, change := range f.same {
				check(strings.Replace(f.text, change[0], change[1], 1), asWindows, f.want)
			}
			for _, fault := range f.faults {
				check(strings.Replace(f.text, fault[0], fault[1], 1), asWindows, f.name+": "+fault[2])
			}
		})
	}
}
