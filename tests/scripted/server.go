// Package scripted is a model server for tests and benchmarks. It speaks chat
// completions, Anthropic Messages and OpenAI Responses, and rejects what the real
// servers reject. It shares no code with the client that it checks.
package scripted

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"nullray/tests/harness"
)

// The key that the server wants, and the models that it lists.
const (
	Key       = "sk-scripted-0123456789abcdef"
	Model     = "scripted"
	SideModel = "scripted-side"
)

// Wire is a protocol, named after the provider that Env chooses for it.
type Wire string

// The wires.
const (
	Chat      Wire = "openai-compat"
	Messages  Wire = "anthropic"
	Responses Wire = "openai"
)

// Wires lists them all, for tests that hold on each.
func Wires() []Wire { return []Wire{Chat, Messages, Responses} }

// Call is a tool call. An empty ID is made up.
type Call struct{ ID, Name, Arguments string }

// Reply is what the model does with one request.
type Reply struct {
	Text      string
	Reasoning string
	Calls     []Call
	Capped    bool // the reply ends at the output cap

	Delay time.Duration
	// Hold keeps the reply open after its text until the channel closes or the client goes.
	Hold <-chan struct{}
	// Drop ends the stream with no finish frame.
	Drop bool
	// PromptTokens replaces the count, which is a quarter of the request's bytes.
	PromptTokens int

	// With a Status, Text is an error's message. Raw, if set, is the whole body.
	Status int
	Raw    string
	Header map[string]string
}

// Say is a reply in words.
func Say(text string) Reply { return Reply{Text: text} }

// Use is a reply that calls one tool. Arguments are JSON.
func Use(tool, arguments string) Reply {
	return Reply{Calls: []Call{{Name: tool, Arguments: arguments}}}
}

// Shell is a reply that runs a command.
func Shell(command string) Reply { return Use("run_shell", encode(object{"command": command})) }

// Fail is an HTTP error.
func Fail(status int, message string) Reply { return Reply{Status: status, Text: message} }

// Server is a running model on loopback.
type Server struct {
	// URL is the base, with /v1.
	URL string

	http   *httptest.Server
	answer func(*Request) Reply

	mu        sync.Mutex
	queue     []Reply
	requests  []*Request
	rejected  []string
	embedded  []string
	count     int
	unchecked bool
	keyless   bool
	cache     *cache
	listed    string
}

// Start serves answer, which may be called concurrently. With nil, it serves the queue.
func Start(answer func(*Request) Reply) *Server {
	s := &Server{answer: answer}
	s.http = httptest.NewServer(http.HandlerFunc(s.serve))
	s.URL = s.http.URL + "/v1"
	return s
}

// New serves the replies in order, and fails the test if it had to reject a request.
func New(t testing.TB, replies ...Reply) *Server {
	s := NewFunc(t, nil)
	s.Queue(replies...)
	return s
}

// NewFunc is New with a function for a model.
func NewFunc(t testing.TB, answer func(*Request) Reply) *Server {
	s := Start(answer)
	t.Cleanup(func() {
		s.Close()
		for _, reason := range s.Rejected() {
			t.Errorf("the model server rejected a request: %s", reason)
		}
	})
	return s
}

// Close stops the server.
func (s *Server) Close() {
	s.http.CloseClientConnections()
	s.http.Close()
}

// Env is the variables that point nullray at the server.
func (s *Server) Env(wire Wire) []string {
	return []string{"NULLRAY_PROVIDER=" + string(wire), "NULLRAY_BASE_URL=" + s.URL, "NULLRAY_API_KEY=" + Key, "NULLRAY_MODEL=" + Model}
}

// NewHome is a home whose nullray talks to the server, with any further NAME=value pairs.
func (s *Server) NewHome(t testing.TB, env ...string) *harness.Home {
	t.Helper()
	home := harness.NewHome(t)
	home.Env = slices.Concat(home.Env, s.Env(Chat), env)
	return home
}

// Queue adds replies.
func (s *Server) Queue(replies ...Reply) {
	s.locked(func() { s.queue = append(s.queue, replies...) })
}

// Unchecked stops the server from parsing and keeping conversations, so that its
// own cost stays out of a benchmark. A Request then has no System, Messages or Tools.
func (s *Server) Unchecked() { s.locked(func() { s.unchecked = true }) }

// Keyless makes the server take any key or none, as a local one does.
func (s *Server) Keyless() { s.locked(func() { s.keyless = true }) }

// List sets the body of the list of models.
func (s *Server) List(body string) { s.locked(func() { s.listed = body }) }

// Requests lists the conversations received so far.
func (s *Server) Requests() (all []*Request) {
	s.locked(func() { all = slices.Clone(s.requests) })
	return all
}

// Embedded gives the bodies of the requests for embeddings so far.
func (s *Server) Embedded() (all string) {
	s.locked(func() { all = strings.Join(s.embedded, "\n") })
	return all
}

// Rejected says why requests were refused as malformed, or found no reply left.
func (s *Server) Rejected() (all []string) {
	s.locked(func() { all = slices.Clone(s.rejected) })
	return all
}

func (s *Server) locked(do func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	do()
}

func (s *Server) serve(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	request := &Request{Path: r.URL.RequestURI(), Header: r.Header, Body: body}
	key := cmp.Or(r.Header.Get("X-Api-Key"), r.Header.Get("Api-Key"), strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "))
	var keyless bool
	var listed string
	s.locked(func() { keyless, listed = s.keyless, s.listed })
	switch path := r.URL.Path; {
	case key != Key && !keyless:
		writeError(w, http.StatusUnauthorized, "Incorrect API key provided: "+key)
	case strings.HasSuffix(path, "/models"):
		w.Header().Set("Content-Type", "application/json")
		_, _ = io.WriteString(w, cmp.Or(listed, encode(object{"data": []object{{"id": Model}, {"id": SideModel}}})))
	case strings.HasSuffix(path, "/embeddings"):
		s.locked(func() { s.embedded = append(s.embedded, string(body)) })
		writeJSON(w, embeddings(body))
	case strings.HasSuffix(path, "/chat/completions"):
		s.converse(w, r, request, Chat)
	case strings.HasSuffix(path, "/messages"):
		s.converse(w, r, request, Messages)
	case strings.HasSuffix(path, "/responses"):
		s.converse(w, r, request, Responses)
	case isVertexClaude(path):
		s.converse(w, r, request, Messages)
	default:
		writeError(w, http.StatusNotFound, "no such path: "+path)
	}
}

func (s *Server) converse(w http.ResponseWriter, r *http.Request, request *Request, wire Wire) {
	request.Wire = wire
	reply := s.replyTo(request)
	select {
	case <-time.After(reply.Delay):
	case <-r.Context().Done():
		return
	}
	for name, value := range reply.Header {
		w.Header().Set(name, value)
	}
	switch {
	case reply.Raw != "":
		if w.Header().Get("Content-Type") == "" && !json.Valid([]byte(reply.Raw)) {
			w.Header().Set("Content-Type", "text/event-stream")
		}
		w.WriteHeader(cmp.Or(reply.Status, http.StatusOK))
		_, _ = io.WriteString(w, reply.Raw)
	case reply.Status != 0:
		writeError(w, reply.Status, reply.Text)
	default:
		newTurn(w, r, request, reply, s.charge(request)).write()
	}
}

func (s *Server) replyTo(request *Request) (reply Reply) {
	var unchecked bool
	s.locked(func() { s.count++; request.Number, unchecked = s.count, s.unchecked })
	request.Model, request.Stream = request.Get("model").Str, request.Get("stream").Bool()
	var err error
	if !unchecked {
		err = request.parse()
		s.locked(func() { s.requests = append(s.requests, request) })
	}
	if err == nil && s.answer != nil {
		return s.answer(request)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if err == nil && len(s.queue) > 0 {
		reply, s.queue = s.queue[0], s.queue[1:]
		return reply
	}
	if err == nil {
		err = fmt.Errorf("the script has no reply left for %q", request.Last().Text)
	}
	s.rejected = append(s.rejected, fmt.Sprintf("request %d: %v", request.Number, err))
	return Fail(http.StatusBadRequest, err.Error())
}

type object = map[string]any

func encode(value any) string {
	data, _ := json.Marshal(value)
	return string(data)
}

func writeJSON(w http.ResponseWriter, value any) {
	w.Header().Set("Content-Type", "application/json")
	_, _ = io.WriteString(w, encode(value))
}

func writeError(w http.ResponseWriter, status int, message string) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	writeJSON(w, object{"type": "error", "error": object{"message": message}})
}
