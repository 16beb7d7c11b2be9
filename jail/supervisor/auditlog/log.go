// Package auditlog writes the audit log.
package auditlog

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"time"

	"nullray/jail/audit"
	"nullray/jail/wire"
	"nullray/profiles/setting"
)

// Log appends one run's records. Making one touches no file.
type Log struct {
	run       string
	workspace string
	queue     audit.Queue[audit.Record]
}

// Open begins a run's records. warn hears of the first record that cannot be written.
func Open(settings *setting.Settings, workspace string, warn func(error)) *Log {
	l := &Log{run: fmt.Sprintf("%08x", rand.Uint32()), workspace: workspace}
	secrets := sync.OnceValue(func() []string { return secretValues(settings) })
	var warned sync.Once
	l.queue.Pace = 50 * time.Millisecond // a burst of steps shares a write
	l.queue.Write = func(records []audit.Record) error {
		for i := range records {
			records[i].Event = redactEvent(records[i].Event, secrets())
		}
		err := errors.New("there is no state folder; set HOME or XDG_STATE_HOME")
		if settings.Dirs.State != "" {
			err = store{audit.StoreIn(settings.Dirs.State), audit.SegmentSize}.append(records)
		}
		if err != nil {
			err = fmt.Errorf("cannot write the audit log: %w", err)
			warned.Do(func() { warn(err) })
		}
		return err
	}
	return l
}

// Record appends the event in the background.
func (l *Log) Record(e audit.Event) {
	l.queue.Add(audit.Record{Time: time.Now().UTC().Truncate(time.Millisecond), Run: l.run, Workspace: l.workspace, Event: e})
}

// Flush waits until every event so far is in the log, or cannot be.
func (l *Log) Flush() error { return l.queue.Flush() }

// Report takes the agent's word on commands and tool calls. It cannot speak for the supervisor.
func (l *Log) Report(_ context.Context, events []audit.Event) (wire.None, error) {
	for _, e := range events {
		if e.Kind != audit.Command && e.Kind != audit.Tool || len(e.Grants) > 0 {
			return wire.None{}, fmt.Errorf("the agent cannot report a %q event", e.Kind)
		}
		l.Record(e)
	}
	return wire.None{}, nil
}
