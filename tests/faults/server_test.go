package faults

import (
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"nullray/tests/scripted"
	"nullray/tests/setups"
)

// A misbehaviour writes to the client's connection, and returns when it is done or the client has gone.
type misbehaviour func(conn io.ReadWriter)

const streamHead = "HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\n\r\n"

func send(text string) misbehaviour {
	return func(conn io.ReadWriter) { _, _ = io.WriteString(conn, text) }
}

func stallAfter(text string) misbehaviour {
	return func(conn io.ReadWriter) { send(text)(conn); _, _ = io.Copy(io.Discard, conn) }
}

func forever(head, piece string) misbehaviour {
	return func(conn io.ReadWriter) {
		block := strings.Repeat(piece, 1+64<<10/len(piece))
		for _, err := io.WriteString(conn, head); err == nil; {
			_, err = io.WriteString(conn, block)
		}
	}
}

func misbehaviours() map[string]misbehaviour {
	noise := make([]byte, 100_000)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	const call = `data: {"choices":[{"delta":{"tool_calls":[{"id":"1","function":{"name":"run_shell","arguments":"{\"command\":\"touch ran\"}"}}]}}]}` + "\n\n"
	return map[string]misbehaviour{
		"hangs up":               send(""),
		"stalls at once":         stallAfter(""),
		"stalls in the head":     stallAfter("HTTP/1.1 200 OK\r\nContent-"),
		"stalls after a call":    stallAfter(streamHead + call),
		"stalls in an error":     stallAfter("HTTP/1.1 500 Oops\r\nContent-Length: 100\r\n\r\n{"),
		"ends after a call":      send(streamHead + call),
		"is not HTTP":            send(string(noise)),
		"streams noise":          send(streamHead + string(noise)),
		"streams broken JSON":    send(streamHead + "data: {\"choices\":[{\n\ndata: [DONE]\n\n"),
		"streams other JSON":     send(streamHead + "data: null\n\ndata: [1]\n\ndata: {\"choices\":7,\"type\":{}}\n\n"),
		"nests deeply":           send(streamHead + "data: " + strings.Repeat("[", 500_000) + "\n\n"),
		"gives a login page":     send("HTTP/1.1 200 OK\r\nContent-Type: text/html\r\n\r\n<html>\x1b]0;title\a\x1b[2JLog in</html>"),
		"gives broken gzip":      send("HTTP/1.1 200 OK\r\nContent-Encoding: gzip\r\n\r\n" + string(noise)),
		"never ends a line":      forever(streamHead+"data: ", "x"),
		"never ends a comment":   forever(streamHead+":", "x"),
		"never ends a pause":     forever(streamHead, "\n"),
		"never ends an event":    forever(streamHead, "data: x\n"),
		"never ends an error":    forever("HTTP/1.1 400 Bad\r\n\r\n", "x"),
		"never ends a JSON body": forever("HTTP/1.1 200 OK\r\nContent-Type: application/json\r\n\r\n[", "1,"),
		"never ends its text":    forever(streamHead, `data: {"choices":[{"delta":{"content":"`+strings.Repeat("word ", 10_000)+`"}}]}`+"\n\n"),
	}
}

// Each run must end by itself with a short error, run nothing, and leave a session that goes on.
func TestMisbehavingServer(t *testing.T) {
	t.Parallel()
	for name, misbehave := range misbehaviours() {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				_, _ = io.Copy(io.Discard, r.Body)
				if conn, _, err := http.NewResponseController(w).Hijack(); err == nil {
					defer conn.Close()
					misbehave(conn)
				}
			}))
			defer server.Close()
			h := tools.New(t, setups.UserNamespaces)
			wires := scripted.Wires()
			if strings.Contains(name, "call") || strings.Contains(name, "never") || strings.Contains(name, "stalls") {
				wires = wires[:1]
			}
			for _, wire := range wires {
				model := &scripted.Server{URL: server.URL}
				cmd := nullray(h, model, "--print", "--timeout", "60", "--session", "work", "the task")
				if cmd.Env = slices.Concat(cmd.Env, model.Env(wire), []string{"NULLRAY_HTTP_RETRIES=0"}); strings.Contains(name, "stalls") {
					cmd.Env = append(cmd.Env, "NULLRAY_HTTP_TIMEOUT=1")
				}
				// stdout has whatever text came before the fault.
				var stderr strings.Builder
				cmd.Stderr = &stderr
				_ = cmd.Run()
				out, status := stderr.String(), cmd.ProcessState.ExitCode()
				if status != 2 || len(out) > 3000 {
					t.Fatalf("%s: status %d, %d bytes:\n%.3000s", wire, status, len(out), out)
				}
				setups.Contains(t, out, "nullray: "+string(wire), "!needs a key", "!bufio", "!--timeout", "!panic", "!goroutine ", "!\x1b", "!\a")
				t.Logf("%.400s", out)
			}
			h.Do("test ! -e ran")
			setups.Contains(t, resume(h, "work"), "the task")
		})
	}
}
