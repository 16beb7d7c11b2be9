// Package audittrail is the agent's side of the audit log: it reports to the supervisor, which
// writes the log, and reads and verifies it for "nullray log".
package audittrail

import (
	"context"

	"nullray/jail/audit"
	"nullray/jail/protocol"
	"nullray/jail/wire"
)

// Reporter is the agent's way to the log.
type Reporter struct{ queue audit.Queue[audit.Event] }

// NewReporter reports to the supervisor.
func NewReporter(supervisor wire.Caller) *Reporter {
	r := &Reporter{}
	r.queue.Write = func(events []audit.Event) error {
		_, err := protocol.Report.Call(context.Background(), supervisor, events)
		return err
	}
	return r
}

// Record sends the event in the background, in order.
func (r *Reporter) Record(e audit.Event) { r.queue.Add(e) }

// Flush waits until the supervisor has every event so far. Call it before exiting.
func (r *Reporter) Flush() error { return r.queue.Flush() }
