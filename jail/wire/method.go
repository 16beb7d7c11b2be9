package wire

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"syscall"

	"github.com/vmihailenco/msgpack/v5"
)

// Method names a call and fixes the types of its request and reply.
type Method[Request, Reply any] string

// None is the request or reply of a call that needs none.
type None struct{}

// Mux is the table of calls that one end answers. It is filled before Open.
type Mux map[string]Handler

// Handler answers one call.
type Handler func(ctx context.Context, body []byte, files Files) ([]byte, Files, error)

// Caller is where a call goes: a Conn, or something that picks one.
type Caller interface {
	Connection(ctx context.Context) (*Conn, error)
}

// Connection makes a Conn its own Caller.
func (c *Conn) Connection(context.Context) (*Conn, error) { return c, nil }

// Answer is a call's name with its handler.
type Answer struct {
	Name    string
	Handler Handler
}

// Handle adds m.By(serve) to mux.
func (m Method[Request, Reply]) Handle(mux Mux, serve func(context.Context, Request) (Reply, error)) {
	mux[string(m)] = m.By(serve).Handler
}

// HandleFiles adds m.ByFiles(serve) to mux.
func (m Method[Request, Reply]) HandleFiles(mux Mux, serve func(context.Context, Request, Files) (Reply, Files, error)) {
	mux[string(m)] = m.ByFiles(serve).Handler
}

// By answers m with serve, each call in its own goroutine. The context ends
// when the caller cancels or goes, and when serve returns.
func (m Method[Request, Reply]) By(serve func(context.Context, Request) (Reply, error)) Answer {
	return m.ByFiles(func(ctx context.Context, request Request, files Files) (Reply, Files, error) {
		files.Close()
		reply, err := serve(ctx, request)
		return reply, nil, err
	})
}

// ByFiles is By for calls that carry descriptors. serve owns those it is
// given; those it returns are closed once sent.
func (m Method[Request, Reply]) ByFiles(serve func(context.Context, Request, Files) (Reply, Files, error)) Answer {
	return Answer{string(m), func(ctx context.Context, body []byte, files Files) ([]byte, Files, error) {
		request, err := Decode[Request](body)
		if err != nil {
			files.Close()
			return nil, nil, err
		}
		reply, files, err := serve(ctx, request, files)
		if err == nil {
			body, err = msgpack.Marshal(reply)
		}
		return body, files, err
	}}
}

// Call makes the call and waits for its reply. When ctx ends, the handler's
// context ends too, and a reply that it still gives promptly is returned.
func (m Method[Request, Reply]) Call(ctx context.Context, to Caller, request Request) (Reply, error) {
	return m.CallWith(ctx, to, request, nil)
}

// CallWith is Call that sends descriptors, which the caller keeps. Any that come back unasked are closed.
func (m Method[Request, Reply]) CallWith(ctx context.Context, to Caller, request Request, files Files) (Reply, error) {
	reply, unasked, err := m.CallFiles(ctx, to, request, files)
	unasked.Close()
	return reply, err
}

// CallFiles is Call with descriptors both ways. The caller keeps those it sends.
func (m Method[Request, Reply]) CallFiles(ctx context.Context, to Caller, request Request, files Files) (Reply, Files, error) {
	var reply Reply
	conn, err := to.Connection(ctx)
	if err != nil {
		return reply, nil, err
	}
	body, err := msgpack.Marshal(request)
	if err != nil {
		return reply, nil, err
	}
	answer, err := conn.call(ctx, frame{method: string(m), body: body, files: files})
	if err != nil {
		return reply, nil, err
	}
	if answer.kind == kindFailure {
		err = decodeFailure(answer.body)
	} else {
		reply, err = Decode[Reply](answer.body)
	}
	if err != nil {
		answer.files.Close()
		return reply, nil, err
	}
	return reply, answer.files, nil
}

// Decode reads a message body.
func Decode[T any](body []byte) (value T, err error) {
	decoder := msgpack.NewDecoder(bytes.NewReader(body))
	// Skipping an unknown field recurses as deep as the peer likes.
	decoder.DisallowUnknownFields(true)
	if err := decoder.Decode(&value); err != nil {
		return value, fmt.Errorf("malformed message: %w", err)
	}
	return value, nil
}

// failure is a handler's error. Its errno survives, so errors.Is works across the wire.
type failure struct {
	Text  string
	Errno uint32 // msgpack cannot encode a uintptr
}

func (f *failure) Error() string { return f.Text }

func (f *failure) Is(target error) bool {
	return f.Errno != 0 && errors.Is(syscall.Errno(f.Errno), target)
}

func encodeFailure(err error) []byte {
	type plain failure // without Error, which msgpack would encode as a string
	errno, _ := errors.AsType[syscall.Errno](err)
	body, _ := msgpack.Marshal(plain{err.Error(), uint32(errno)})
	return body
}

func decodeFailure(body []byte) error {
	type plain failure
	f, err := Decode[plain](body)
	if err != nil {
		return err
	}
	return (*failure)(&f)
}
