// Package crew drives subagents through the built binary.
package crew

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"

	"nullray/tests/scripted"
	"nullray/tests/setups"
)

var tools setups.Tools

func TestMain(m *testing.M) { tools.Main(m) }

type replies = []scripted.Reply

// script has the replies of each party: "main", "judge", "shift", "architect", a
// task by its prompt, or a candidate by its number.
type script map[string]replies

// project is a repository with one commit, and a model.
type project struct {
	*setups.Host
	model *scripted.Server

	mu     sync.Mutex
	script script
	heard  map[string][]*scripted.Request
}

const numbers = "1\n2\n3\n4\n5\n6\n7\n8\n9\n"

func newProject(t *testing.T, setup setups.Setup, s script) *project {
	t.Parallel()
	p := &project{Host: tools.New(t, setup), script: s, heard: map[string][]*scripted.Request{}}
	p.model = scripted.NewFunc(t, p.answer)
	p.Set(append(p.model.Env(scripted.Chat), "NULLRAY_LID=0")...)
	p.Write("numbers.txt", numbers)
	p.Write("old.txt", "old\n")
	// Subagents run in adaptive, where the tests' commands would need a side model's yes.
	p.config("settings.json", `{"permissions": {"allow": ["Bash"]}}`)
	p.Do("git init -q && git add -A && git commit -qm first")
	return p
}

// plain is a project where the set-up makes no difference.
func plain(t *testing.T, s script) *project { return newProject(t, setups.UserDocker, s) }

func in(t *testing.T, kinds []setups.Setup, test func(t *testing.T, setup setups.Setup)) {
	t.Parallel()
	setups.Each(t, kinds, test)
}

var both = setups.Both

func (p *project) config(name, text string) {
	p.Write(p.Path(".config/nullray/"+name), text)
	p.Own()
}

var worktreeNumber = regexp.MustCompile(`/worktrees/\d+/(\d+)"`)

func (p *project) answer(r *scripted.Request) scripted.Reply {
	p.mu.Lock()
	defer p.mu.Unlock()
	party, subagent := "main", strings.Contains(r.System, "You are a subagent")
	switch {
	case strings.Contains(r.System, "CHOICE:"):
		party = "judge"
	case strings.HasPrefix(r.System, "Choose the mode"):
		party = "shift"
	case strings.Contains(r.System, "You are in plan mode"):
		party = "architect"
	case subagent && p.script[r.Messages[0].Text] != nil:
		party = r.Messages[0].Text
	case subagent:
		party = worktreeNumber.FindStringSubmatch(r.System)[1]
	}
	p.heard[party] = append(p.heard[party], r)
	if at := len(p.heard[party]) - 1; at < len(p.script[party]) {
		return p.script[party][at]
	}
	return scripted.Say(party + " is done")
}

func (p *project) requests(party string) []*scripted.Request {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.heard[party]
}

// told checks all that a party has been sent, as setups.Contains does.
func (p *project) told(party string, texts ...string) {
	p.T.Helper()
	requests := p.requests(party)
	if len(requests) == 0 {
		p.T.Fatalf("%s made no request", party)
	}
	setups.Contains(p.T, requests[len(requests)-1].History(), texts...)
}

// print runs one turn, and checks its status and output.
func (p *project) print(flags string, status int, texts ...string) string {
	p.T.Helper()
	out, got := setups.Run(p.T, p.Command(append(strings.Fields("--print "+flags), "do it")...))
	if got != status {
		p.T.Fatalf("status %d, want %d:\n%s", got, status, out)
	}
	setups.Contains(p.T, out, texts...)
	setups.Contains(p.T, out, "!): no such file") // a subagent's worktree goes without a fault
	return out
}

// holds checks files, given as names and contents. A missing file's is empty.
func (p *project) holds(pairs ...string) {
	p.T.Helper()
	for i := 0; i < len(pairs); i += 2 {
		if got := p.Read("project/" + pairs[i]); got != pairs[i+1] {
			p.T.Errorf("%s is %q, want %q", pairs[i], got, pairs[i+1])
		}
	}
}

func (p *project) status(want string) {
	p.T.Helper()
	if got := p.Do("git status --porcelain"); got != want {
		p.T.Errorf("git status is:\n%swant:\n%s", got, want)
	}
}

func (p *project) saved(pattern string) []string {
	found, _ := filepath.Glob(filepath.Join(p.Workspace, ".nullray/worktrees", pattern))
	return found
}

func (p *project) cleared() {
	p.T.Helper()
	if left := p.saved("[0-9]*"); len(left) > 0 {
		p.T.Errorf("worktrees are left: %v", left)
	}
}

// kept gives the text of all unmerged patches.
func (p *project) kept() (text string) {
	for _, path := range p.saved("unmerged-*.patch") {
		data, _ := os.ReadFile(path)
		text += string(data)
	}
	return text
}

var (
	say   = scripted.Say
	shell = scripted.Shell
)

// tasks is one reply that starts a task of one role for each prompt.
func tasks(role string, prompts ...string) (reply scripted.Reply) {
	for _, prompt := range prompts {
		args, _ := json.Marshal(map[string]string{"prompt": prompt, "subagent_type": role})
		reply.Calls = append(reply.Calls, scripted.Call{Name: "task", Arguments: string(args)})
	}
	return reply
}

// stall is a reply that never ends.
func stall() scripted.Reply { return scripted.Reply{Hold: make(chan struct{})} }

const (
	orchestrate = "--mode orchestrate --perms yolo"
	peak        = "--perms yolo --samples "
)
