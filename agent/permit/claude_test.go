package permit

import (
	"testing"

	"nullray/agent"
	"nullray/profiles/setting"
)

func judgeUnder(rule Rule, action agent.Action) Effect {
	policy := Policy{Tree: Tree{Workspace: "/repo/pkg", Home: "/home/u"}, Perms: setting.PermsYolo, Gate: agent.GateDestroy, Deny: []Rule{rule}}
	return policy.Judge(&agent.Tool{Name: "tool"}, action).Effect
}

func TestClaudeDenials(t *testing.T) {
	for _, c := range []struct{ rule, denied, left string }{
		{"Read(.env)", "a/.env", ".envrc"},
		{"Read(./.env.*)", ".env.local", "a/.env.local"},
		{"Read(.env)", "../other/.env", "/elsewhere/.env"},
		{"Read(/keys/**)", "../keys/a", "a/keys/a"},
		{"Read(./pkg/gen/)", "gen/a", "a/gen/a"},
		{"Read(secrets/**)", "a/secrets/b", "secrets.go"},
		{"Read(//etc/app/*)", "/etc/app/a", "etc/app/a"},
		{"Read(~/notes/**)", "/home/u/notes/a", "notes/a"},
		{"Read(../shared/**)", "/shared/a", "shared/a"},
		{"NotebookEdit", "a/b.ipynb", "a/b.py"},
		{"Bash(curl:*)", "ls | curl -s x", "curlie"},
		{"Bash(git push *)", "git -C . push", "git pushed"},
		{"Bash(rm -rf /*)", "rm -rf /usr", "rm -rf build"},
		{"Bash(* --force*)", "cd a && git push --force-with-lease", "echo $HOME"},
		{"Bash(curl * | sh)", "curl x | sh", "curl x"},
		{"Bash(*sudo*)", "env sudo ls", "ls"},
		{"Bash(echo $KEY)", "echo $KEY", "echo key"},
	} {
		rule, err := ClaudeDenial(c.rule, "/repo")
		if err != nil {
			t.Errorf("%s: %v", c.rule, err)
		}
		for subject, want := range map[string]Effect{c.denied: Deny, c.left: Run} {
			action := agent.Action{Family: rule.family, Paths: []string{subject}}
			if rule.family == agent.Bash {
				action = agent.Action{Family: agent.Bash, Command: subject}
			}
			if got := judgeUnder(rule, action); got != want {
				t.Errorf("%s on %s: effect %d, want %d", c.rule, subject, got, want)
			}
		}
	}
}

func TestAHostRuleDeniesThatHostAlone(t *testing.T) {
	rule, _ := ClaudeDenial("WebFetch(domain:*.Example.com)", "/")
	policy := Policy{Perms: setting.PermsAllow, Deny: []Rule{rule}}
	if policy.CheckFetch("A.example.com.") == nil || policy.CheckFetch("evil-example.com") != nil || policy.Judge(&agent.Tool{Name: "fetch_url"}, agent.Action{}).Effect != Run {
		t.Error("it denies too little or too much")
	}
}

func FuzzClaudeDenial(f *testing.F) {
	f.Add("Bash(* a:*)", "b a")
	f.Add("Read(/[a]/**)", "a/b")
	f.Fuzz(func(t *testing.T, text, subject string) {
		rule, err := ClaudeDenial(text, "/repo")
		if err != nil {
			return
		}
		judgeUnder(rule, agent.Action{Family: agent.Bash, Command: subject})
		if rule.family == "" && rule.tool == "" {
			t.Errorf("%q is taken, and names nothing", text)
		}
	})
}
