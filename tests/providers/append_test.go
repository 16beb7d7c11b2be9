package providers

import (
	"encoding/base64"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"nullray/tests/harness"
	"nullray/tests/scripted"
	"nullray/tests/terminal"
)

const onePixelGIF = "GIF89a\x01\x00\x01\x00\x80\x00\x00\x00\x00\x00\xff\xff\xff,\x00\x00\x00\x00\x01\x00\x01\x00\x00\x02\x02D\x01\x00;"

// A move is what the user does before a prompt, and what the model does after it.
type move struct {
	command, shows string // "/quit" resumes the session
	calls          []scripted.Reply
}

func moves() []move {
	read := scripted.Use("read_file", `{"path":"a.txt"}`)
	return []move{
		{command: "/mode ask", shows: "ask", calls: []scripted.Reply{scripted.Use("write_file", `{"path":"b.txt","content":"b"}`)}},
		{command: "/mode plan", shows: "plan"},
		{command: "/todo add tidy up", shows: "tidy up", calls: []scripted.Reply{read}},
		{calls: []scripted.Reply{scripted.Use("todo_write", `{"todos":[{"content":"look"}]}`), read}},
		{calls: []scripted.Reply{scripted.Use("search_tools", `{"query":"repo_map"}`), scripted.Use("call_tool", `{"name":"repo_map"}`)}},
		{calls: []scripted.Reply{read, read, read}}, // draws a warning
		{command: "/mode edit", shows: "edit", calls: []scripted.Reply{scripted.Use("call_tool", `{"name":"memory_put","arguments":{"key":"recall.path.a.txt","value":"mind a"}}`), read}},
		{command: "/attach dot.gif", shows: "attached dot.gif (image/gif)"},
		{command: "/quit"},
		{command: "/quit"},
	}
}

func TestInAnyOrderOfMovesRequestsOnlyAppend(t *testing.T) {
	t.Parallel()
	for wire, name := range map[scripted.Wire]string{scripted.Chat: "scripted", scripted.Messages: "claude-sonnet-5-6", scripted.Responses: "gpt-5.5"} {
		t.Run(string(wire), func(t *testing.T) {
			t.Parallel()
			order := moves()
			rand.New(rand.NewPCG(harness.Seed(), uint64(len(wire)))).Shuffle(len(order), func(i, j int) { order[i], order[j] = order[j], order[i] })
			replies := make(chan scripted.Reply, 10)
			server := scripted.NewFunc(t, func(*scripted.Request) scripted.Reply {
				select {
				case reply := <-replies:
					return reply
				default: // plan mode asks again for a plan
					return scripted.Say("no plan")
				}
			})
			home := server.NewHome(t, append(server.Env(wire), "NULLRAY_MODEL="+name)...)
			home.Write(filepath.Join(home.Workspace, "a.txt"), "a\n")
			home.Write(filepath.Join(home.Workspace, "dot.gif"), onePixelGIF)
			play(t, replies, home, order)

			requests := server.Requests()
			for i, request := range requests[1:] {
				if err := request.Extends(requests[i]); err != nil {
					t.Fatal(err)
				}
			}
			history := requests[len(requests)-1].History()
			contains(t, history, "You are in ask mode", "tidy up", "Warning:", "mind a")
			contains(t, string(requests[len(requests)-1].Body), base64.StdEncoding.EncodeToString([]byte(onePixelGIF)))
			if told := strings.Count(history, "Your task list"); told > 1 {
				t.Errorf("the model was told %d times of one change to its tasks", told)
			}
		})
	}
}

func play(t *testing.T, replies chan<- scripted.Reply, home *harness.Home, order []move) {
	start := func() *terminal.Terminal {
		term := terminal.Start(t, home.Command("--session", "one", "--mode", "plan", "--perms", "allow"))
		term.Idle()
		return term
	}
	term := start()
	for i, m := range slices.Concat([]move{{}}, order) {
		switch m.command {
		case "":
		case "/quit":
			term.Line(m.command)
			term.Wait()
			term = start()
		default:
			term.Complete(m.command, m.shows)
		}
		for _, reply := range append(m.calls, scripted.Say(fmt.Sprint("answer ", i, "."))) {
			reply.Reasoning = "hm"
			replies <- reply
		}
		term.Complete("go on", fmt.Sprint("answer ", i, "."))
	}
}
