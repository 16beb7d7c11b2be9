package agent

import (
	"context"
	"slices"
	"sync/atomic"

	"nullray/agent/model"
)

// speculation runs a reply's first calls while the rest of it arrives. Nothing of
// them is shown or kept unless the finished reply has the same calls.
type speculation struct {
	loop    Loop
	ctx     context.Context
	early   []*earlyCall // one for each call so far; nil where none was started
	barred  bool         // a call has come that later ones must wait for
	running atomic.Int32
}

type earlyCall struct {
	want   model.ToolCall
	stop   context.CancelFunc
	done   chan struct{}
	events []Event // with result, complete once done closes
	result Result
}

// offer starts a call if it may run early and there is room.
func (s *speculation) offer(want model.ToolCall) {
	if s.loop.Speculation == 0 || s.barred {
		return
	}
	call := s.loop.resolve(want)
	s.barred = call.fault != nil || !s.loop.MayRunEarly(call)
	if s.barred {
		return
	}
	if int(s.running.Load()) >= s.loop.Speculation {
		s.early = append(s.early, nil)
		return
	}
	ctx, stop := context.WithCancel(s.ctx)
	e := &earlyCall{want: want, stop: stop, done: make(chan struct{})}
	s.early = append(s.early, e)
	call.Hold = func(event Event) { e.events = append(e.events, event) }
	s.running.Add(1)
	go func() {
		defer close(e.done)
		defer s.running.Add(-1)
		e.result = s.loop.Call(ctx, call)
	}()
}

// confirm drops the early calls from the first one that the reply does not have.
func (s *speculation) confirm(wanted []model.ToolCall) {
	kept := 0
	for ; kept < min(len(s.early), len(wanted)); kept++ {
		e, want := s.early[kept], wanted[kept]
		if e != nil && (want.Fault != "" || e.want.Name != want.Name || e.want.Arguments != want.Arguments) {
			break
		}
	}
	for _, e := range slices.Backward(s.early[kept:]) {
		if e != nil {
			e.stop()
			<-e.done
			if e.result.Unseen != nil {
				e.result.Unseen()
			}
		}
	}
	s.early, s.barred = s.early[:kept], false
}

// adopt waits for an early call, and reports what it held back as the call's own.
func (e *earlyCall) adopt(call Call, emit func(Event)) Result {
	defer e.stop()
	<-e.done
	for _, event := range e.events {
		if decided, ok := event.(Decided); ok {
			decided.Call = call
			event = decided
		}
		emit(event)
	}
	return e.result
}
