//go:build record

package upgrade

import (
	"encoding/json"
	"image"
	"image/png"
	"path/filepath"
	"strings"
	"testing"

	"nullray/tests/scripted"
	"nullray/tests/setups"
)

const mcpServer = `import json, sys
for line in sys.stdin:
    request = json.loads(line)
    results = {
        "initialize": {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": {"name": "clock", "version": "1"}},
        "tools/list": {"tools": [{"name": "time", "description": "Tell the time.", "inputSchema": {"type": "object"}}]},
        "tools/call": {"content": [{"type": "text", "text": "high noon"}]},
    }
    if "id" in request:
        known = request["method"] in results
        answer = {"result": results[request["method"]]} if known else {"error": {"code": -32601, "message": "no such method"}}
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **answer}), flush=True)
`

// TestRecord has $TEST_BINARY store one of everything, and packs the home as the fixture.
func TestRecord(t *testing.T) {
	u := newUser(t, setups.RootNamespaces)
	u.makeProject()
	u.run("trust")
	u.run("ticket", "issue", "--ttl", "720h", "--uses", "2", "--", "id", "-u")
	u.recordTurns()
	u.recordAnswers()
	u.recordMemory()
	u.recordWires()
	u.result(scripted.Use("mcp__clock__time", "{}"))
	for _, namespaces := range []string{"0", "1"} { // each jail has a home of its own
		u.Set("NULLRAY_SANDBOX_NAMESPACES=" + namespaces)
		u.run("exec", "--", "sh", "-c", "echo only copy > ~/draft")
	}
	u.run("--export-session", "notes", "--out", home+"/exported")
	u.Write(u.Path("home/user/expected/audit"), u.run("log", "--verify"))
	packed, _ := filepath.Abs(fixture)
	u.tar("--sort=name", "--numeric-owner", "-czf", packed, "user")
}

func (u user) makeProject() {
	var picture strings.Builder
	_ = png.Encode(&picture, image.NewGray(image.Rect(0, 0, 2, 2)))
	servers, _ := json.Marshal([]string{"python3", "-c", mcpServer})
	for name, content := range map[string]string{
		".gitignore":             "*.local\n",
		"conf.local":             "ignored\n",
		"bread.txt":              "Knead the dough and bake the loaf.\n",
		"docs/sailing.txt":       "Hoist the sail and steer the boat.\n",
		"run.sh":                 "#!/bin/sh\necho ran\n",
		"shot.png":               picture.String(),
		".nullray/settings.json": `{"permissions": {"allow": ["Bash(printf trusted:*)"]}}`,
		".nullray/hooks.json":    `{"SessionStart": ["echo the hook ran"]}`,
		".nullray/mcp.json":      `{"mcpServers": {"clock": {"command": ` + string(servers) + `}}}`,
	} {
		u.Write(u.Path("home/user/project/"+name), content)
	}
	u.sh(`mkdir ~/expected; chmod +x run.sh; ln -s bread.txt link; head -c 300000 /dev/zero > large
		git init -q --template= -b main; git add .; git -c user.name=User -c user.email=user@example.com commit -qm first`)
}

// recordTurns leaves three turns that changed files, of which the last has been undone.
func (u user) recordTurns() {
	r := u.open("--session", "work", "--perms", "yolo")
	for i, command := range []string{
		"echo Add salt. >> bread.txt; chmod -x run.sh; rm link; echo tail >> large; mkdir -p new/empty",
		"mv docs manual; rm shot.png; ln -s large link; echo made > new/file",
		"echo regretted > third",
	} {
		name := []string{"first", "second", "third"}[i]
		u.sh(listing + " > ~/expected/before-" + name)
		r.turn(name, scripted.Shell(command))
	}
	u.sh(listing + " > ~/expected/after-third")
	r.Complete("/undo", "back to before", "y")
	r.quit()
}

// recordAnswers leaves a compacted session, two tabs, a rule and a host.
func (u user) recordAnswers() {
	r := u.open("--session", "notes")
	r.turn("plan the harvest", scripted.Use("todo_write", `{"todos": [{"content": "Pick the apples", "status": "pending"}]}`))
	for _, prompt := range []string{"mind the pears", "and the plums", "and the figs"} {
		r.turn(prompt)
	}
	r.model.Queue(scripted.Say("The orchard is nearly done."))
	r.Complete("/compact", "compacted the conversation")
	r.turn("after the notes")
	r.Complete("/allow Bash(printf saved:*)", "printf saved")
	r.Complete("/deny Bash(printf refused:*)", "printf refused")
	r.Press("/grant kept.example\r", "[n] no:")
	r.Complete("a", "Commands can reach")
	r.Complete("/tab new spare", "spare")
	r.turn("in the other tab")
	r.Complete("/tab notes", "notes")
	r.quit()
}

func (u user) recordMemory() {
	u.result(scripted.Use("memory_put", `{"key": "oven", "value": "It runs hot."}`))
	u.result(query("dough"))
}

// recordWires leaves a session for each protocol, with an attachment, signed reasoning, calls and an artifact.
func (u user) recordWires() {
	u.sh("git show HEAD:shot.png > ~/shot.png")
	for _, wire := range scripted.Wires() {
		u.Set(u.model.Env(wire)...)
		calls := scripted.Reply{Reasoning: "I should count first.", Text: "Counting.", Calls: []scripted.Call{
			{ID: "call_count", Name: "run_shell", Arguments: `{"command": "seq 2000"}`},
			{ID: "call_miss", Name: "read_file", Arguments: `{"path": "missing"}`},
		}}
		u.print([]scripted.Reply{calls}, "--session", string(wire), "--image", home+"/shot.png", "what is in the picture?")
	}
}
