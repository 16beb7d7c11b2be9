package providers

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"nullray/tests/harness"
	"nullray/tests/scripted"
	"nullray/tests/terminal"
)

func TestFirstRunWalksThroughSetUp(t *testing.T) {
	t.Parallel()
	home, server := harness.NewHome(t), scripted.New(t, scripted.Say("checked"), scripted.Say("first answer"), scripted.Say("second answer"))
	envFile := filepath.Join(home.Dir, ".config/nullray/env")
	home.Write(envFile, "# mine\r\nNULLRAY_THEME=moss\r\nNULLRAY_API_KEY=older-key\r\n")
	term := terminal.Start(t, home.Command())
	term.Expect("Provider:")
	for _, step := range [][2]string{
		{"openai-compat", "Endpoint:"}, {"no address", "Endpoint:"}, {server.URL, "API key"}, {"sk-mistyped", "Endpoint:"},
		{server.URL, "API key"}, {scripted.Key, "Model [scripted]:"},
	} {
		term.Press(step[0]+terminal.Enter, step[1])
	}
	term.Press(terminal.Enter, "Stored in")
	contains(t, term.Text(), "is not a URL", "refused the key (401)", "did not call the tool", "Its models (2) include scripted")
	equal(t, strings.Join(server.Requests()[0].Tools, " "), "ping")
	term.Idle()
	term.Line("hello")
	term.Expect("first answer")
	term.Idle()
	term.Line("/doctor")
	term.Expect("\n  openai-compat/scripted at ")
	term.Idle()
	term.Line("/quit")
	equal(t, term.Wait(), 0)
	equal(t, strings.Contains(term.Raw(), "sk-"), false)

	stored, _ := os.ReadFile(envFile)
	contains(t, string(stored), "# mine\nNULLRAY_THEME=moss\n# before /setup: NULLRAY_API_KEY=older-key\n")
	info, _ := os.Stat(envFile)
	equal(t, info.Mode().Perm(), 0o600)
	out, err := home.Command("--print", "again").Output()
	equal(t, err, nil)
	equal(t, string(out), "second answer\n")
}

func TestLeavingSetUpStoresNothing(t *testing.T) {
	t.Parallel()
	home := harness.NewHome(t)
	term := terminal.Start(t, home.Command())
	term.Expect("Provider:")
	term.Send(terminal.CtrlC)
	term.Expect("nothing was stored")
	term.Idle()
	term.Line("/quit")
	equal(t, term.Wait(), 0)
	equal(t, term.Restored(), true)
	_, err := os.Stat(filepath.Join(home.Dir, ".config/nullray/env"))
	equal(t, os.IsNotExist(err), true)
}

func TestChoosingAProviderEndsItsFallback(t *testing.T) {
	t.Parallel()
	first, second := scripted.New(t, scripted.Fail(529, "overloaded"), scripted.Say("from the first")), scripted.New(t, scripted.Say("from the second"))
	second.Keyless()
	cmd := harness.NewHome(t).Command()
	cmd.Env = append(cmd.Env, "NULLRAY_PROVIDER=openai-compat", "NULLRAY_BASE_URL="+first.URL, "NULLRAY_API_KEY="+scripted.Key,
		"NULLRAY_HTTP_RETRIES=0", "NULLRAY_PROVIDER_FALLBACKS=lmstudio", "LM_STUDIO_HOST="+second.URL)
	term := terminal.Start(t, cmd)
	term.Idle()
	term.Complete("one", "from the second")
	term.Complete("/provider openai-compat", "model: openai-compat")
	term.Complete("two", "from the first")
}

func TestSwitchingInMidRun(t *testing.T) {
	t.Parallel()
	home := harness.NewHome(t)
	first, second := scripted.New(t, scripted.Reply{Reasoning: "hm", Text: "answer one"}), scripted.New(t, scripted.Say("answer two"))
	home.Env = append(append(home.Env, first.Env(scripted.Messages)...), "OPENAI_BASE_URL="+second.URL, "OPENAI_API_KEY="+scripted.Key)
	term := terminal.Start(t, home.Command())
	for _, step := range [][2]string{
		{"hello", "answer one"},
		{"/models", "* scripted"},
		{"/provider groq", "set GROQ_API_KEY"},
		{"/provider next", "openai/gpt-"},
		{"/model scripted-side", "openai/scripted-side"},
		{"/temp 9", "from 0 to 2"},
		{"/temp 0.3", "temperature: 0.3"},
		{"/top_p 0.5", "top_p: 0.5"},
		{"/reasoning none", "reasoning: none"},
		{"again", "answer two"},
		{"/provider prev", "anthropic/scripted"},
	} {
		term.Idle()
		term.Line(step[0])
		term.Expect(step[1])
	}
	request := second.Requests()[0]
	equal(t, request.Get("[model,temperature,top_p,reasoning.effort]").Raw, `["scripted-side",0.3,0.5,"none"]`)
	contains(t, request.History(), "answer one")
}
