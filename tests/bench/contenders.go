package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"nullray/tests/scripted"
)

// contender is nullray or a peer, with its sandbox on if it has one.
type contender struct {
	name     string
	unjailed bool
	// agent is a headless run of a prompt, and shell the reply that makes it run a command.
	agent func(*bench, *scripted.Server, string) *exec.Cmd
	shell func(command string) scripted.Reply
	// wrap runs one program in the sandbox.
	wrap func(b *bench, argv ...string) *exec.Cmd
}

func contenders() []contender {
	return []contender{
		{name: "nullray", agent: nullrayWithPrompt("full"), shell: scripted.Shell, wrap: nullrayExec},
		{name: "codex", agent: codex, shell: shellTool("exec_command", "cmd"), wrap: codexSandbox},
		{name: "claude", agent: claude, shell: shellTool("Bash", "command")},
		{name: "pi", agent: pi, shell: shellTool("bash", "command"), unjailed: true},
		{name: "srt", wrap: srt},
	}
}

func shellTool(tool, argument string) func(string) scripted.Reply {
	return func(command string) scripted.Reply {
		return scripted.Use(tool, fmt.Sprintf("{%q:%q}", argument, command))
	}
}

// peerFile finds a file of an installed peer. Where npm starts a native binary through node, we call the binary.
func peerFile(peer, pattern string) string {
	found, _ := filepath.Glob(filepath.Join(os.Getenv(peersVariable), peer, "node_modules", pattern))
	if len(found) == 0 {
		must(fmt.Errorf("the package of %s has no %s", peer, pattern))
	}
	return found[0]
}

// nullrayWithPrompt names the size, since by default a model on loopback may get the lean one.
func nullrayWithPrompt(size string) func(*bench, *scripted.Server, string) *exec.Cmd {
	return func(b *bench, model *scripted.Server, prompt string) *exec.Cmd {
		return with(b.nullray(model, "--print", "--print-strict", "--mode", "edit", "--perms", "allow", prompt),
			"NULLRAY_PROMPT="+size, fmt.Sprint("NULLRAY_AGENT_STEPS=", stepCount+1))
	}
}

func nullrayExec(b *bench, argv ...string) *exec.Cmd {
	return b.command(b.binary, append([]string{"exec", "--"}, argv...)...)
}

func with(cmd *exec.Cmd, env ...string) *exec.Cmd {
	cmd.Env = append(cmd.Env, env...)
	return cmd
}

const codexBinary = "@openai/codex-linux-*/vendor/*/bin/codex"

func codex(b *bench, model *scripted.Server, prompt string) *exec.Cmd {
	write(filepath.Join(b.home, ".codex/config.toml"), fmt.Sprintf(`model_provider = "scripted"
[model_providers.scripted]
name = "scripted"
base_url = %q
env_key = "SCRIPTED_KEY"
wire_api = "responses"
# With no network, these two would cost it five seconds of waiting for DNS.
[analytics]
enabled = false
[features]
plugins = false
`, model.URL))
	return with(b.command(peerFile("codex", codexBinary), "exec", "-m", gptModel, "-s", "workspace-write", prompt), "SCRIPTED_KEY="+scripted.Key)
}

func codexSandbox(b *bench, argv ...string) *exec.Cmd {
	must(os.MkdirAll(filepath.Join(b.home, ".codex"), 0o755))
	return b.command(peerFile("codex", codexBinary), append([]string{"sandbox", "-P", ":workspace", "--"}, argv...)...)
}

func claude(b *bench, model *scripted.Server, prompt string) *exec.Cmd {
	write(filepath.Join(b.home, ".claude/settings.json"), `{"sandbox": {"enabled": true, "failIfUnavailable": true}}`)
	return with(b.command(peerFile("claude", "@anthropic-ai/claude-code-linux-*/claude"), "-p", prompt, "--model", claudeModel, "--allowedTools", "Bash,Edit"),
		"ANTHROPIC_BASE_URL="+strings.TrimSuffix(model.URL, "/v1"), "ANTHROPIC_API_KEY="+scripted.Key, "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1")
}

func pi(b *bench, model *scripted.Server, prompt string) *exec.Cmd {
	write(filepath.Join(b.home, ".pi/agent/models.json"), fmt.Sprintf(
		`{"providers": {"scripted": {"baseUrl": %q, "api": "openai-completions", "apiKey": %q, "models": [{"id": %q}]}}}`, model.URL, scripted.Key, scripted.Model))
	return with(b.command(peerFile("pi", ".bin/pi"), "--provider", "scripted", "--model", scripted.Model, "-p", prompt), "PI_OFFLINE=1")
}

func srt(b *bench, argv ...string) *exec.Cmd {
	write(filepath.Join(b.home, ".srt-settings.json"),
		`{"filesystem": {"denyRead": [], "allowWrite": ["."], "denyWrite": []}, "network": {"allowedDomains": [], "deniedDomains": []}}`)
	return b.command(peerFile("srt", ".bin/srt"), argv...)
}
