package longrun

import (
	"bytes"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync"
	"testing"

	"nullray/tests/scripted"
)

func TestOnlyChangedPassagesAreEmbeddedAgain(t *testing.T) {
	u := newUser(t, func(r *request) reply {
		if r.Steps() == 0 {
			return use("rag_query", `{"query":"a question"}`)
		}
		return say("done")
	})
	var mu sync.Mutex
	var sent bytes.Buffer
	target, _ := url.Parse(u.model.URL)
	target.Path = ""
	embedder := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		body, _ := io.ReadAll(io.TeeReader(r.Body, &sent))
		r.Body = io.NopCloser(bytes.NewReader(body))
		httputil.NewSingleHostReverseProxy(target).ServeHTTP(w, r)
	}))
	defer embedder.Close()
	u.Env = append(u.Env, "NULLRAY_EMBED_PROVIDER=llamacpp", "LLAMA_CPP_HOST="+embedder.URL, "LLAMA_CPP_API_KEY="+scripted.Key)
	embedded := func() string {
		u.finish("go")
		mu.Lock()
		defer mu.Unlock()
		defer sent.Reset()
		return sent.String()
	}
	steady := "\n\n" + strings.Repeat("steady ", 70) + "\n"
	u.Write("a.md", strings.Repeat("first ", 80)+steady)
	u.Write(".env", "TOKEN=hunter2\n")
	first := embedded()
	contains(t, first, "first", "steady")
	lacks(t, first, "hunter2")

	u.Write("a.md", strings.Repeat("second ", 80)+steady)
	second := embedded()
	contains(t, second, "second")
	lacks(t, second, "steady")
}
