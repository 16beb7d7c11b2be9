// Package forward makes HTTP requests through the supervisor, which adds the keys.
package forward

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"os"

	"nullray/jail/protocol"
	"nullray/jail/wire"
)

// NetworkError is a request that the supervisor made, and that broke off.
type NetworkError struct {
	Text string
	// Unreachable means that no connection was made at all.
	Unreachable bool
}

func (e *NetworkError) Error() string { return e.Text }

// Refusal is why the supervisor did not make a request. Trying again would not help.
type Refusal struct{ Cause error }

func (r *Refusal) Error() string { return r.Cause.Error() }

func (r *Refusal) Unwrap() error { return r.Cause }

// Do has the supervisor make the request. The body streams until it ends, is
// closed, or ctx ends.
func Do(ctx context.Context, supervisor wire.Caller, method protocol.Forward, request protocol.HTTPRequest) (*http.Response, error) {
	source, sink, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(ctx)
	b := &body{ctx: ctx, cancel: cancel, pipe: source, done: make(chan struct{})}
	context.AfterFunc(ctx, func() { _ = source.Close() })
	go func() {
		defer close(b.done)
		defer sink.Close()
		failed, err := method.CallWith(ctx, supervisor, request, wire.Files{sink})
		if err != nil {
			b.err = &Refusal{err}
		} else if failed.Text != "" {
			b.err = &NetworkError{failed.Text, failed.Unreachable}
		}
	}()

	buffered := bufio.NewReader(b)
	var h protocol.Head
	line, err := buffered.ReadBytes('\n')
	if err == nil {
		err = json.Unmarshal(line, &h)
	}
	if err != nil {
		cancel()
		return nil, err
	}
	return &http.Response{StatusCode: h.Status, Status: http.StatusText(h.Status), Header: h.Header, ContentLength: -1, Body: struct {
		io.Reader
		io.Closer
	}{buffered, b}}, nil
}

// body ends with the error of the call that filled its pipe.
type body struct {
	ctx    context.Context
	cancel context.CancelFunc
	pipe   *os.File
	done   chan struct{}
	err    error
}

func (b *body) Read(p []byte) (int, error) {
	n, err := b.pipe.Read(p)
	if errors.Is(err, io.EOF) {
		<-b.done
		err = cmp.Or(b.err, err)
	}
	if err != nil {
		err = cmp.Or(context.Cause(b.ctx), err)
	}
	return n, err
}

func (b *body) Close() error {
	b.cancel()
	return nil
}

// Transport sends an http.Client's requests to one MCP server, whatever host they name.
type Transport struct {
	Supervisor wire.Caller
	Server     string
}

// RoundTrip implements http.RoundTripper.
func (t Transport) RoundTrip(r *http.Request) (response *http.Response, err error) {
	request := protocol.HTTPRequest{To: t.Server, Method: r.Method, Header: r.Header}
	if r.Body != nil {
		defer r.Body.Close()
		request.Body, err = io.ReadAll(r.Body)
		if err != nil {
			return nil, err
		}
	}
	response, err = Do(r.Context(), t.Supervisor, protocol.ForwardToServer, request)
	if err == nil {
		response.Request = r
	}
	return response, err
}
