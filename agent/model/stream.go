package model

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"time"

	"nullray/agent/internal/forward"
	"nullray/jail/protocol"

	"github.com/tidwall/gjson"
)

// A long reply takes a few hundred bytes a token as a stream of events.
const (
	maxEvent = 32 << 20
	maxReply = 256 << 20
	// maxEvents ends a stream of tiny events long before maxReply would.
	maxEvents = 2_000_000
	maxError  = 64 << 10
	// maxContent is some ten times the longest reply that any model gives.
	maxContent = 8 << 20
)

var (
	errSilent       = errors.New("silent")
	errTooLong      = fmt.Errorf("its reply is past the limit of %d MiB", maxReply>>20)
	errEventTooLong = fmt.Errorf("a piece of its reply is past the limit of %d MiB", maxEvent>>20)
)

// answer is a response's body, which fails when it goes silent or never ends.
type answer struct {
	body     io.Reader
	cancel   context.CancelCauseFunc
	watchdog *time.Timer
	patience time.Duration
	size     int
}

func (a *answer) Read(p []byte) (int, error) {
	if a.size > maxReply {
		return 0, errTooLong
	}
	// Time that the reader spends elsewhere, as on a paused terminal, is not silence.
	a.watchdog.Reset(a.patience)
	n, err := a.body.Read(p)
	a.watchdog.Stop()
	a.size += n
	return n, err
}

func (a *answer) abort() {
	a.watchdog.Stop()
	a.cancel(nil)
}

// drain reads past the finish frame, so that the connection can be used again.
func (a *answer) drain() {
	a.watchdog.Reset(time.Second)
	_, _ = io.Copy(io.Discard, a.body)
	a.abort()
}

// open makes a request, and turns any status but success into an Error.
func (s server) open(ctx context.Context, request protocol.HTTPRequest, patience time.Duration) (*answer, error) {
	request.To = s.provider.ID
	if s.conceal != nil && len(request.Body) > 0 {
		body, err := s.conceal(ctx, request.Body)
		if err != nil {
			return nil, &forward.Refusal{Cause: err}
		}
		request.Body = body
	}
	watched, cancel := context.WithCancelCause(ctx)
	a := &answer{cancel: cancel, patience: cmp.Or(patience, math.MaxInt64)}
	a.watchdog = time.AfterFunc(a.patience, func() { cancel(fmt.Errorf("%w for %s", errSilent, patience)) })
	response, err := forward.Do(watched, s.supervisor, protocol.ForwardToProvider, request) //nolint:bodyclose // cancelling closes it
	if err != nil {
		a.abort()
		if _, refused := errors.AsType[*forward.Refusal](err); !refused {
			err = s.networkError(err)
		}
		return nil, cmp.Or(ctx.Err(), err)
	}
	a.body = response.Body
	if response.StatusCode/100 != 2 {
		defer a.abort()
		text, _ := io.ReadAll(io.LimitReader(a, maxError))
		return nil, s.statusError(response.StatusCode, response.Header, string(text))
	}
	return a, nil
}

// fetch makes a request whose answer is one JSON value.
func (s server) fetch(ctx context.Context, request protocol.HTTPRequest, patience time.Duration) (gjson.Result, error) {
	body, err := s.open(ctx, request, patience)
	if err != nil {
		return gjson.Result{}, err
	}
	defer body.abort()
	data, err := io.ReadAll(body)
	switch {
	case err != nil:
		return gjson.Result{}, cmp.Or(ctx.Err(), s.networkError(err))
	case !json.Valid(data):
		return gjson.Result{}, s.foreignError()
	}
	value := gjson.ParseBytes(data)
	return value, s.eventError(value)
}

// receive reads a reply up to its finish frame.
func (t *target) receive(body io.Reader, d *draft) error {
	understood := 0
	for data, err := range events(body) {
		if data == "[DONE]" && understood > 0 || err != nil && d.stop != "" {
			return nil
		}
		if err != nil {
			return t.networkError(err)
		}
		if data == "[DONE]" {
			break
		}
		if !json.Valid([]byte(data)) {
			return t.brokenError("sent an event that is not JSON: " + quoteLine(data))
		}
		event := gjson.Parse(data)
		if err := t.eventError(event); err != nil {
			return err
		}
		understood++
		t.dialect.read(d, event)
		switch {
		case d.failure != "":
			return t.brokenError(fmt.Sprintf("broke off its reply, with the reason %q", quoteLine(d.failure)))
		case len(d.calls) > maxCalls:
			return &Error{Provider: t.provider.ID, what: fmt.Sprintf("sent more than %d tool calls in one reply", maxCalls)}
		case understood > maxEvents:
			return &Error{Provider: t.provider.ID, what: fmt.Sprintf("sent more than %d events in one reply", maxEvents)}
		case contentSize(d) > maxContent:
			return &Error{Provider: t.provider.ID, what: fmt.Sprintf("sent a reply past the limit of %d MiB", maxContent>>20), fix: "check that the model is not stuck in a loop"}
		case d.closed:
			return nil
		}
	}
	if d.stop == "" {
		return t.brokenError("ended its reply before it was complete")
	}
	return nil
}

func contentSize(d *draft) int {
	size := d.text.Len() + d.reasoning.Len()
	for _, call := range d.calls {
		size += call.arguments.Len()
	}
	return size
}
