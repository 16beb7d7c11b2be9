package providers

import (
	"compress/gzip"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"testing"

	"nullray/agent/model"
	"nullray/jail/protocol"
	"nullray/jail/wire"
	"nullray/profiles/setting"
	"nullray/tests/scripted"
)

func TestAKeyFollowsNoRedirect(t *testing.T) {
	k, elsewhere := newTalk(t, scripted.Chat), scripted.New(t)
	_, err := k.try(scripted.Reply{Status: 307, Header: map[string]string{"Location": elsewhere.URL + "/chat/completions?key=" + scripted.Key}})
	failsWith(t, err, "redirects to", "?key=[key]", "NULLRAY_BASE_URL")
	equal(t, len(elsewhere.Requests()), 0)
}

func TestAnEchoedKeyDoesNotReachTheAgent(t *testing.T) {
	k := newTalk(t, scripted.Chat, "NULLRAY_HTTP_RETRIES=0")
	for _, reply := range []scripted.Reply{scripted.Fail(500, "bad "+scripted.Key), events(`{"error":"bad ` + scripted.Key + `"}`)} {
		_, err := k.try(reply)
		failsWith(t, err, "bad [key]")
	}
}

func TestACompressedEchoDoesNotReachTheAgent(t *testing.T) {
	var packed strings.Builder
	packer := gzip.NewWriter(&packed)
	_, _ = io.WriteString(packer, `{"error":"bad `+scripted.Key+`"}`)
	equal(t, packer.Close(), nil)
	k := newTalk(t, scripted.Chat, "NULLRAY_HTTP_RETRIES=0")
	for encoding, want := range map[string]string{"gzip": "bad [key]", "x-gzip": "withheld", "gzip, gzip": "withheld", "br": "withheld"} {
		for _, status := range []int{200, 400} {
			_, err := k.try(scripted.Reply{Status: status, Raw: packed.String(), Header: map[string]string{"Content-Encoding": encoding}})
			failsWith(t, err, want)
		}
	}
}

func TestAPlaceholderKeyIsLeftInTheModelsWords(t *testing.T) {
	k := newTalk(t, scripted.Chat, "NULLRAY_API_KEY=ollama")
	k.server.Keyless()
	equal(t, k.step(chatStream(`{"content":"import ollama"}`)).Message.Content, "import ollama")
}

func TestFallbacksAreTriedInOrderWithTheirOwnKeys(t *testing.T) {
	second := scripted.New(t, scripted.Say("first answer"), scripted.Say("second answer"))
	second.Keyless()
	k := newTalk(t, scripted.Messages, "NULLRAY_HTTP_RETRIES=0", "NULLRAY_PROVIDER_FALLBACKS=groq, lmstudio", "LM_STUDIO_HOST="+second.URL)
	equal(t, k.step(scripted.Fail(529, "overloaded")).Message.Origin, "lmstudio/"+scripted.Model)
	contains(t, k.told(model.DeltaRetry), "overloaded; trying groq", "set GROQ_API_KEY; trying lmstudio")
	equal(t, second.Requests()[0].Header.Get("Authorization"), "")

	equal(t, k.step().Message.Content, "second answer")
	equal(t, len(k.server.Requests()), 1)
}

func TestADroppedKeptConnectionCostsNoRetry(t *testing.T) {
	var seen sync.Map
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, reused := seen.LoadOrStore(r.RemoteAddr, true); reused {
			panic(http.ErrAbortHandler)
		}
		_, _ = io.WriteString(w, `{"data":[{"embedding":[1]}]}`)
	}))
	defer server.Close()
	client := NewClient(t, "NULLRAY_PROVIDER=openai-compat", "NULLRAY_BASE_URL="+server.URL, "NULLRAY_HTTP_RETRIES=0")
	for range 3 {
		_, err := client.Embed(t.Context(), []string{"text"})
		equal(t, err, nil)
	}
}

func TestTheAgentChoosesNeitherHostNorPathNorHeader(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Set-Cookie", "login")
		_, _ = io.WriteString(w, r.URL.Path+r.Header.Get("X-Upstream"))
	}))
	defer server.Close()
	env := []string{"NULLRAY_PROVIDER=openai-compat", "NULLRAY_BASE_URL=" + server.URL, "NULLRAY_API_KEY=" + scripted.Key}
	settings, err := setting.Load(nil, env)
	equal(t, err, nil)
	conn := connect(t, settings, env)
	get := func(path string) string {
		source, sink, err := os.Pipe()
		equal(t, err, nil)
		defer source.Close()
		request := protocol.HTTPRequest{To: "openai-compat", Method: http.MethodGet, Path: path, Header: http.Header{"X-Upstream": {"elsewhere"}}}
		_, _, err = protocol.ForwardToProvider.CallFiles(t.Context(), conn, request, wire.Files{sink})
		_ = sink.Close()
		if err != nil {
			return err.Error()
		}
		answer, _ := io.ReadAll(source)
		return string(answer)
	}
	equal(t, get("/models"), `{"Status":200,"Header":{"Content-Type":["text/plain; charset=utf-8"]}}`+"\n/v1/models")
	for _, path := range []string{"/files", "/models/../files", "/models?x=1", "/props", "/chat/completions"} {
		contains(t, get(path), "does not forward")
	}
}
