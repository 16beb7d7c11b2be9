package audit

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"time"

	"nullray/profiles/setting"
)

// Log appends one run's records. Making one touches no file.
type Log struct {
	run       string
	workspace string
	queue     queue[Record]
}

// Open begins a run's records. warn hears of the first record that cannot be written.
func Open(settings *setting.Settings, workspace string, warn func(error)) *Log {
	l := &Log{run: fmt.Sprintf("%08x", rand.Uint32()), workspace: workspace}
	secrets := sync.OnceValue(func() []string { return secretValues(settings) })
	var warned sync.Once
	l.queue.pace = 50 * time.Millisecond // a burst of steps shares a write
	l.queue.write = func(records []Record) error {
		for i := range records {
			records[i].Event = redactEvent(records[i].Event, secrets())
		}
		err := errors.New("there is no state folder; set HOME or XDG_STATE_HOME")
		if settings.Dirs.State != "" {
			err = storeIn(settings.Dirs.State).append(records)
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
func (l *Log) Record(e Event) {
	l.queue.add(Record{Time: time.Now().UTC().Truncate(time.Millisecond), Run: l.run, Workspace: l.workspace, Event: e})
}

// Flush waits until every event so far is in the log, or cannot be.
func (l *Log) Flush() error { return l.queue.flush() }
