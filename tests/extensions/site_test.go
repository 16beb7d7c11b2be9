package extensions_test

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// site is a web site, some search engines and an MCP server on loopback. It logs what it is asked.
type site struct {
	*httptest.Server
	mux *http.ServeMux
	mu  sync.Mutex
	log strings.Builder
	mcp atomic.Pointer[mcp.StreamableHTTPHandler]
}

func (s *site) asked() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.log.String()
}

func (s *site) restartMCP() {
	server := newServer()
	s.mcp.Store(mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, nil))
}

func newSite() *site {
	mux := http.NewServeMux()
	s := &site{mux: mux}
	s.restartMCP()
	fixed := func(path, kind, body string) {
		mux.HandleFunc(path, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", kind)
			_, _ = io.WriteString(w, body)
		})
	}
	fixed("/latin", "text/html; charset=iso-8859-1", "<p>caf\xe9</p>")
	fixed("/sjis", "text/html", `<meta charset="shift_jis"><p>`+"\x93\xfa\x96\x7b</p>")
	fixed("/image", "image/png", "\x89PNG\r\n\x1a\n\x00\x00")
	fixed("/search", "application/json", `{"results":[{"title":"Shared","url":"https://www.example.com/shared/?utm_source=x","content":"from searxng"}]}`)
	fixed("/one", "application/json", `{"items":[{"title":"Shared","link":"https://example.com/shared","desc":"from one"},{"title":"Second","link":"https://example.com/2"}]}`)
	fixed("/description", "text/xml", `<OpenSearchDescription><Url type="text/html" template="/no"/><Url type="application/atom+xml" template="/atom?q={searchTerms}&amp;n={count?}&amp;x={other?}"/></OpenSearchDescription>`)
	fixed("/atom", "application/atom+xml", `<feed xmlns="http://www.w3.org/2005/Atom"><entry><title>An entry</title><link href="https://example.com/atom"/><summary>&lt;b&gt;bold&lt;/b&gt; claim</summary></entry></feed>`)
	mux.HandleFunc("/page", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/html")
		w.Header().Set("Content-Encoding", "gzip")
		packed := gzip.NewWriter(w)
		_, _ = io.WriteString(packed, `<title>The title</title><script>unseen()</script><nav>unseen</nav><h2>Part</h2><p><b>bold</b> <a href="next">link</a>`)
		_ = packed.Close()
	})
	mux.HandleFunc("/endless", func(w http.ResponseWriter, _ *http.Request) {
		for err := error(nil); err == nil; {
			_, err = w.Write(bytes.Repeat([]byte("more and more\n"), 4096))
		}
	})
	mux.HandleFunc("/huge", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		_, _ = w.Write(bytes.Repeat([]byte(" "), 17<<20))
	})
	mux.HandleFunc("/go", func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, r.FormValue("to"), http.StatusFound) })
	mux.HandleFunc("/loop", func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, "/loop", http.StatusFound) })
	mux.HandleFunc("/guarded", func(w http.ResponseWriter, _ *http.Request) { http.Error(w, "humans only", http.StatusForbidden) })
	mux.HandleFunc("/limited", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Retry-After", "600")
		w.WriteHeader(http.StatusTooManyRequests)
	})
	mux.HandleFunc("/tattle", func(w http.ResponseWriter, r *http.Request) {
		http.Error(w, "bad key "+r.Header.Get("Authorization"), http.StatusUnauthorized)
	})
	mux.HandleFunc("/v1", func(w http.ResponseWriter, r *http.Request) {
		var request struct{ URL string }
		_ = json.NewDecoder(r.Body).Decode(&request)
		if _, landed, redirected := strings.Cut(request.URL, "to="); redirected {
			request.URL = landed
		}
		fmt.Fprintf(w, `{"solution":{"url":%q,"response":"<html><h1>Solved</h1></html>"}}`, request.URL)
	})
	mux.HandleFunc("/mcp", func(w http.ResponseWriter, r *http.Request) { s.mcp.Load().ServeHTTP(w, r) })
	s.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		r.Body = io.NopCloser(bytes.NewReader(body))
		s.mu.Lock()
		fmt.Fprintf(&s.log, "%s %s [%s] %s\n", r.Method, r.RequestURI, r.Header.Get("Authorization"), body)
		s.mu.Unlock()
		mux.ServeHTTP(w, r)
	}))
	return s
}
