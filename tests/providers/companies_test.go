package providers

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"nullray/profiles/providers"
	"nullray/profiles/setting"
	"nullray/tests/harness"
	"nullray/tests/scripted"
)

func TestEachCloudIsAskedInItsOwnWay(t *testing.T) {
	t.Parallel()
	const vertex = "/v1/projects/acme/locations/global"
	for _, c := range []struct{ id, model, base, path, header string }{
		{"bedrock", "anthropic.claude-sonnet-5-6", "", "/anthropic/v1/messages", "Authorization"},
		{"bedrock", "openai.gpt-5.5", "", "/openai/v1/responses", "Authorization"},
		{"vertex", "claude-sonnet-4-5@20250929", "", vertex + "/publishers/anthropic/models/claude-sonnet-4-5@20250929:streamRawPredict", "Authorization"},
		{"vertex", "google/gemini-4-argon", "", vertex + "/endpoints/openapi/chat/completions", "Authorization"},
		{"opencode-go", "minimax-m3", "/go/openai/v1", "/go/anthropic/v1/messages", "X-Api-Key"},
		{"opencode-go", "minimax-m3.1-flash", "/go/openai/v1", "/go/openai/v1/chat/completions", "Authorization"},
		{"azure", "mine", "/openai?api-version=2025-04-01-preview", "/openai/responses?api-version=2025-04-01-preview", "Api-Key"},
		{"azure", "mine", "/openai/v1/chat/completions", "/openai/v1/chat/completions", "Api-Key"},
		{"azure", "mine", "/openai/deployments/mine?api-version=2024-10-21", "/openai/deployments/mine/chat/completions?api-version=2024-10-21", "Api-Key"},
	} {
		t.Run(c.id+" "+c.model+c.base, func(t *testing.T) {
			k := newTalk(t, scripted.Chat)
			k.client = NewClient(t, "NULLRAY_PROVIDER="+c.id, "NULLRAY_MODEL="+c.model, "NULLRAY_API_KEY="+scripted.Key,
				"NULLRAY_BASE_URL="+strings.TrimSuffix(k.server.URL, "/v1")+c.base, "GOOGLE_CLOUD_PROJECT=acme")
			k.step(scripted.Use("read", `{"path":"a"}`))
			k.step(scripted.Say("done"))
			equal(t, k.last().Path, c.path)
			contains(t, k.last().Header.Get(c.header), scripted.Key)
		})
	}
}

// whereIs contacts nobody.
func whereIs(t *testing.T, id string, env ...string) string {
	settings, err := setting.Load(nil, env)
	equal(t, err, nil)
	for _, e := range settings.Endpoints(env) {
		if base, err := e.URL(); e.Provider.ID == id && err != nil {
			return err.Error()
		} else if e.Provider.ID == id {
			return base.String()
		}
	}
	return ""
}

func TestARegionPicksTheHost(t *testing.T) {
	const project = "ANTHROPIC_VERTEX_PROJECT_ID=acme"
	equal(t, whereIs(t, "bedrock", "AWS_DEFAULT_REGION=us-east-1", "AWS_REGION=eu-west-1"), "https://bedrock-mantle.eu-west-1.api.aws/openai/v1")
	contains(t, whereIs(t, "bedrock"), "set AWS_REGION")
	contains(t, whereIs(t, "bedrock", "AWS_REGION=x.example/"), "set AWS_REGION")
	contains(t, whereIs(t, "vertex"), "set GOOGLE_CLOUD_PROJECT")
	contains(t, whereIs(t, "vertex", project), "https://aiplatform.googleapis.com/v1/projects/acme/locations/global/")
	contains(t, whereIs(t, "vertex", project, "CLOUD_ML_REGION=eu"), "https://aiplatform.eu.rep.googleapis.com/v1/projects/acme/locations/eu/")
	contains(t, whereIs(t, "vertex", project, "GOOGLE_CLOUD_LOCATION=us-east5"), "https://us-east5-aiplatform.googleapis.com/")
}

func TestAKeyThatTheModelHasReadCanBeWrittenBack(t *testing.T) {
	const secret = "gateway-secret-0123456789"
	k := newTalk(t, scripted.Messages, "NULLRAY_HEADERS=X-Gate: "+secret)
	k.add(user("move this to its own file: " + secret))
	contains(t, k.step(scripted.Say(secret)).Message.Content, secret)
}

func TestHeadersGoToTheirOwnProviderAndAreNotEchoed(t *testing.T) {
	const secret, team = "gateway-secret-0123456789", "platform-engineering-emea"
	second := scripted.New(t, scripted.Say("fallen back"))
	second.Keyless()
	k := newTalk(t, scripted.Messages, "ANTHROPIC_CUSTOM_HEADERS=X-Team: "+team+"\r\nX-A: b", `NULLRAY_HEADERS=X-Gate: Bearer `+secret+`\nx-a:c`,
		"NULLRAY_HTTP_RETRIES=0", "NULLRAY_PROVIDER_FALLBACKS=lmstudio", "LM_STUDIO_HOST="+second.URL)
	k.add(user("write the team's name"))
	contains(t, k.step(scripted.Say(team+" "+secret)).Message.Content, team+" [key]")
	equal(t, k.last().Header.Get("X-Team")+" "+k.last().Header.Get("X-A")+" "+k.last().Header.Get("X-Gate"), team+" c Bearer "+secret)
	k.step(scripted.Fail(400, "no such tenant: "+secret))
	contains(t, k.deltas[0].Text, "no such tenant: [key]")
	equal(t, second.Requests()[0].Header.Get("X-Gate")+second.Requests()[0].Header.Get("X-Team"), "")
}

func TestNoHeaderLineMakesASecondHeader(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		header, _ := providers.ParseHeaders(rapid.StringOf(rapid.RuneFrom([]rune("aB: \r\n\\n\x00é"))).Draw(t, "text"))
		for name, values := range header {
			if strings.ContainsAny(name, " :") || strings.ContainsAny(name+values[0], "\r\n\x00") {
				t.Fatalf("%q: %q", name, values)
			}
		}
	})
}

func TestTheEnvFileNamesTheProxy(t *testing.T) {
	t.Parallel()
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.WriteString(w, `{"data":[{"id":"by way of the proxy to `+r.URL.Host+`"}]}`)
	}))
	defer proxy.Close()
	home := harness.NewHome(t)
	home.Write(home.Dir+"/.config/nullray/env", "NULLRAY_BASE_URL=http://model.invalid\nhttp_proxy="+proxy.URL+"\n")
	out, _ := home.Command("--list-models").CombinedOutput()
	contains(t, string(out), "by way of the proxy to model.invalid")
}

func TestWhoseTheHeadersAndTheKeyCommandAre(t *testing.T) {
	const gateway = "ANTHROPIC_BASE_URL=https://gateway.example"
	for given, want := range map[[2]string]string{
		{"", gateway}:                                 "anthropic:headers anthropic:command",
		{"-p groq", gateway}:                          "anthropic:headers anthropic:command",
		{"-p groq", ""}:                               "groq:headers groq:command",
		{"-p groq", "NULLRAY_PROVIDER=xai"}:           "xai:headers xai:command",
		{"", "OPENAI_API_KEY=k"}:                      "openai:headers openai-compat:command",
		{"", "OPENAI_API_KEY=k GROQ_API_KEY=another"}: "openai-compat:headers openai-compat:command",
	} {
		env := append(strings.Fields(given[1]), "NULLRAY_HEADERS=A: b", "NULLRAY_API_KEY_COMMAND=true")
		settings, err := setting.Load(strings.Fields(given[0]), env)
		equal(t, err, nil)
		var got []string
		for _, e := range settings.Endpoints(env) {
			if e.Headers != "" {
				got = append(got, e.Provider.ID+":headers")
			}
			if e.KeyCommand != "" {
				got = append(got, e.Provider.ID+":command")
			}
		}
		equal(t, strings.Join(got, " "), want)
	}
}
