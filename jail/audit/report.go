package audit

import (
	"context"
	"fmt"

	"nullray/jail/wire"
)

// Report is the agent's request.
const Report wire.Method[[]Event, wire.None] = "audit.report"

// Report lets the agent report commands and tool calls. It cannot speak for the supervisor.
func (l *Log) Report(_ context.Context, events []Event) (wire.None, error) {
	for _, e := range events {
		if e.Kind != Command && e.Kind != Tool || len(e.Grants) > 0 {
			return wire.None{}, fmt.Errorf("the agent cannot report a %q event", e.Kind)
		}
		l.Record(e)
	}
	return wire.None{}, nil
}

// Reporter is the agent's way to the log.
type Reporter struct{ queue queue[Event] }

// NewReporter reports to the supervisor.
func NewReporter(supervisor wire.Caller) *Reporter {
	r := &Reporter{}
	r.queue.write = func(events []Event) error {
		_, err := Report.Call(context.Background(), supervisor, events)
		return err
	}
	return r
}

// Record sends the event in the background, in order.
func (r *Reporter) Record(e Event) { r.queue.add(e) }

// Flush waits until the supervisor has every event so far. Call it before exiting.
func (r *Reporter) Flush() error { return r.queue.flush() }
