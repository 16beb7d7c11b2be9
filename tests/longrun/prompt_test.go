package longrun

import (
	"fmt"
	"strings"
	"testing"

	"nullray/tests/harness"
	"nullray/tests/scripted"
	"nullray/tests/terminal"
)

// toolServer is an MCP server with about as many tools as a full prompt declares.
const toolServer = `
import json, sys
tools = [{"name": "tool%d" % i, "description": "Does a thing. " * 20, "inputSchema": {"type": "object"}} for i in range(5)]
for call in map(json.loads, sys.stdin):
    known = {"initialize": {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": {"name": "s", "version": "1"}},
             "tools/list": {"tools": tools}}.get(call.get("method"))
    if "id" in call:
        answer = {"result": known} if known else {"error": {"code": -32601, "message": "no such method"}}
        print(json.dumps({"jsonrpc": "2.0", "id": call["id"], **answer}), flush=True)
`

// everything turns on each feature that adds to a request.
func everything(u *user) {
	harness.Need(u.T, "python3")
	u.Write(u.Dir+"/.config/nullray/mcp.json", fmt.Sprintf(`{"mcpServers": {"tracker": {"command": "python3", "args": ["-c", %q]}}}`, toolServer))
	u.Env = append(u.Env, "NULLRAY_VCS_NETWORK=1", "NULLRAY_SEARCH_URL=http://127.0.0.1:9", "NULLRAY_VERIFY=true", "NULLRAY_AI_PROVENANCE=1")
	for i := range 40 {
		u.Write(fmt.Sprint("file", i), "")
	}
	u.Write(".git/HEAD", "ref: refs/heads/main\n")
	u.Write(".nullray/memory/entries.jsonl", `{"key":"build","value":"use make"}`+"\n")
	u.Write(".agents/skills/release/SKILL.md", "---\nname: release\ndescription: Cut a release.\n---\nTag it.\n")
}

func TestTheFirstRequestIsSmall(t *testing.T) {
	for size, limit := range map[string]int{"full": 12_000, "lean": 4_000} {
		for _, wire := range scripted.Wires() {
			for _, mode := range []string{"--mode=edit", "--mode=ask", "--mode=plan", "--mode=orchestrate", "--auto"} {
				if wire != scripted.Chat && mode != "--auto" {
					continue
				}
				t.Run(fmt.Sprint(size, " ", wire, " ", mode), func(t *testing.T) {
					u := newUser(t, inTurn(), "NULLRAY_PROMPT="+size, "NULLRAY_AGENT_STEPS=1")
					u.Env = append(u.Env, u.model.Env(wire)...)
					everything(u)
					// At a terminal, the tools over the gate are offered too.
					term := terminal.Start(t, u.Command(mode))
					term.Idle()
					term.Line("hello")
					term.Expect("done")
					body := u.model.Requests()[0].Body
					if mode == "--auto" {
						contains(t, string(body), "mcp__tracker__", "load_skill", "web_search", "vcs_", "task", "memory_get", "rag_query", "run_elevated")
					}
					if t.Logf("%d bytes", len(body)); len(body) > limit {
						t.Errorf("over %d bytes:\n%s", limit, body)
					}
				})
			}
		}
	}
}

// brokenAt lists the requests that do not begin with the one before.
func brokenAt(requests []*request) (numbers []int) {
	for i := 1; i < len(requests); i++ {
		if requests[i].Extends(requests[i-1]) != nil {
			numbers = append(numbers, i+1)
		}
	}
	return numbers
}

func TestEachRequestRepeatsTheLast(t *testing.T) {
	for _, size := range []string{"full", "lean"} {
		t.Run(size, func(t *testing.T) {
			u := newUser(t, inTurn(
				use("todo_write", `{"todos":[{"content":"count","status":"in_progress"}]}`),
				use("search_tools", `{"query":"memory_put"}`),
				use("call_tool", `{"name":"memory_put","arguments":{"key":"recall.cmd.seq","value":"seq is slow here"}}`),
				shell("seq 5000"),
				use("write_file", `{"path":"a.txt","content":"a\n"}`),
				use("todo_write", `{"todos":[{"content":"count","status":"completed"},{"content":"more","status":"pending"}]}`),
				use("read_file", `{"path":"a.txt"}`),
			), "NULLRAY_PROMPT="+size)
			everything(u)
			u.finish("work")
			if broken := brokenAt(u.model.Requests()); broken != nil {
				t.Errorf("requests %v spoil the cache", broken)
			}
			contains(t, u.last().History(), "seq is slow here")
			lacks(t, u.last().History(), "Your task list") // which the model wrote itself
		})
	}
}

func TestAskQuestion(t *testing.T) {
	ask := use("ask_question", `{"question":"Which database?\u001b[2J","options":["Postgres","SQLite"]}`)
	u := newUser(t, inTurn(ask, use("ask_question", `{"question":"Which port?"}`)))
	term := terminal.Start(t, u.Command())
	term.Idle()
	term.Line("set it up")
	term.Expect("2. SQLite")
	term.Expect("type one")
	term.Line("2")
	term.Expect("Which port?")
	term.Until("the second question takes keys", func() bool {
		_, after, _ := strings.Cut(term.Text(), "Which port?\n")
		return strings.Contains(after, "type one")
	})
	term.Line("5432, as in production")
	term.Expect("done")
	contains(t, u.last().History(), "The user chose: SQLite", "The user answered: 5432, as in production")
}

func TestContextListsWhatWasLoaded(t *testing.T) {
	u := newUser(t, inTurn())
	u.Write("CLAUDE.md", "See @style.md")
	u.Write("style.md", "tabs")
	u.Write(".claude/commands/fix.md", "Fix it")
	u.Write(".claude/settings.json", `{"permissions": {"deny": ["Read(a)", "Read(b)"]}}`)
	term := terminal.Start(t, u.Command())
	term.Idle()
	term.Line("/context")
	term.Expect("2 rules")
	contains(t, term.Text(), "style.md", "4 bytes, imported by CLAUDE.md", ".claude/commands", "1 command", ".claude/settings.json")
}
