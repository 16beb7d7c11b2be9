package session

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"nullray/agent"
	"nullray/agent/app"
	"nullray/agent/internal/phrase"
	"nullray/agent/model"
	"nullray/profiles/setting"
)

// Live is an App's present session. It records the history as that changes.
type Live struct {
	Store Store

	app      *app.App
	saved    bool
	outset   *setting.Settings // those of the run's start; nil in a run whose sessions keep no dials
	watchers []func(old, renamed string)

	mu         sync.Mutex
	name       string
	transcript Transcript
	log        *log // nil until there is something to save
	unwritten  []record
	onDisk     int // how many turns have their Messages in the log alone
	failing    bool
}

// NewLive starts with an empty session.
func NewLive(a *app.App) *Live {
	settings := a.Settings()
	l := &Live{Store: NewStore(settings.Dirs), app: a, name: phrase.DatedName()}
	l.saved = !setting.Ephemeral.In(settings) && (IsChosen(settings) || !setting.Print.In(settings))
	if !setting.Print.In(settings) && !setting.Hunting(settings) {
		l.outset = settings
	}
	return l
}

// Name is the session's name. It has a file once it has a message.
func (l *Live) Name() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.name
}

// Saved is false in a run that writes no transcript.
func (l *Live) Saved() bool { return l.saved }

// Watch has changed called when a session is renamed, or deleted, with renamed empty.
func (l *Live) Watch(changed func(old, renamed string)) { l.watchers = append(l.watchers, changed) }

// Turns lists the points that the session can go back to. For their Messages, use Before.
func (l *Live) Turns() []Turn {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clone(l.transcript.Turns)
}

// Latest gives the time of the latest turn and, if the session is saved, the start of its prompt.
func (l *Live) Latest() (began time.Time, prompt string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.transcript.Turns) == 0 {
		return time.Now(), ""
	}
	turn := l.transcript.Turns[len(l.transcript.Turns)-1]
	if !l.saved {
		return turn.Began, ""
	}
	return turn.Began, turn.Prompt
}

// Before gives the conversation as Turns()[place] found it.
func (l *Live) Before(place int) ([]model.Message, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if place >= l.onDisk {
		return l.transcript.Turns[place].Messages, nil
	}
	_, d, err := load(l.log.file)
	if err == nil && len(d.Turns) < l.onDisk {
		err = fmt.Errorf("%s has lost turns since it was written", l.log.file.Name())
	}
	if err != nil {
		return nil, err
	}
	return d.Turns[place].Messages, nil
}

// leaveTurnsToDisk keeps a long session's memory to the size of its present conversation.
// The turns so far would hold on to all that compactions and rewinds have replaced.
func (l *Live) leaveTurnsToDisk() {
	for ; l.log != nil && l.onDisk < len(l.transcript.Turns); l.onDisk++ {
		l.transcript.Turns[l.onDisk].Messages = nil
	}
}

// BeginRewind opens a turn that undoes those from Turns()[place] on.
func (l *Live) BeginRewind(place int, began time.Time) {
	l.record(record{Time: began.UnixMilli(), Turn: &turnStart{Rewinds: place + 1}})
}

// SetBefore notes the workspace as the latest turn found it.
func (l *Live) SetBefore(snapshot string) { l.record(record{Before: snapshot}) }

// SetUncovered notes that the latest turn changes files with no checkpoint.
func (l *Live) SetUncovered() { l.record(record{Uncovered: true}) }

// SetAfter notes the workspace as the latest turn left it.
func (l *Live) SetAfter(snapshot string, doubtful []string) {
	l.record(record{After: snapshot, Doubtful: doubtful})
}

// Observe records the history as it changes.
func (l *Live) Observe(event agent.Event) {
	switch event := event.(type) {
	case agent.TurnStarted:
		l.record(record{Turn: &turnStart{Prompt: headline(event.Prompt)}})
		l.noteDials()
	case agent.Appended:
		l.record(record{Message: &event.Message})
	case agent.Replaced:
		l.mu.Lock()
		change := l.transcript.replacementTo(event.Messages)
		l.mu.Unlock()
		if change != nil {
			l.record(record{Replace: change})
		}
	}
}

// record says once that saving fails, and once that it works again. The conversation goes on.
func (l *Live) record(r record) {
	l.mu.Lock()
	r.Time = cmp.Or(r.Time, time.Now().UnixMilli())
	if l.transcript.Workspace == "" {
		l.take(record{Time: r.Time, Header: &header{l.app.Workspace}})
	}
	l.take(r)
	err, failed := l.save(), l.failing
	l.failing = err != nil
	if r.Replace != nil && !l.failing {
		l.leaveTurnsToDisk()
	}
	l.mu.Unlock()
	if err != nil && !failed {
		l.app.Notice("the session is not being saved: %v; nullray keeps it in memory and tries again", err)
	} else if err == nil && failed {
		l.app.Notice("the session is saved again, with nothing lost")
	}
}

func (l *Live) take(r record) {
	l.transcript.apply(r)
	if l.saved {
		l.unwritten = append(l.unwritten, r)
	}
}

// save makes the file if there is none yet, and writes what is waiting.
func (l *Live) save() (err error) {
	if l.log == nil && len(l.unwritten) > 0 {
		l.log, err = l.Store.create(l.name)
	}
	if l.log == nil {
		return err
	}
	records := l.unwritten
	l.unwritten = nil
	return l.log.add(records...)
}

// Switch resumes the named session or starts it; with no name, it starts a fresh
// one. If that fails, the present session stays.
func (l *Live) Switch(name string) (err error) {
	if name == l.Name() {
		return nil
	}
	var next *log
	var t Transcript
	var note string
	switch exists := l.Store.Exists(name); {
	case name == "":
		name = phrase.DatedName()
	case exists && l.saved:
		next, t, note, err = l.Store.resume(name)
	case exists:
		t, err = l.Store.Read(name)
	case l.saved:
		next, err = l.Store.create(name)
	default:
		err = checkName(name)
	}
	if err != nil {
		return err
	}
	if t.Workspace != "" && t.Workspace != l.app.Workspace {
		note += "; it began in " + t.Workspace
	}
	if err := l.Close(); err != nil {
		l.app.Notice("%v", err)
	}
	l.become(name, t, next)
	note += l.restoreDials(t)
	if note != "" || len(t.Messages) > 0 && !l.app.Headless {
		l.app.Notice("resumed %s, %s%s", name, phrase.Count(model.Count(t.Messages), "message"), note)
	}
	return nil
}

func (l *Live) become(name string, t Transcript, next *log) {
	l.mu.Lock()
	l.name, l.transcript, l.log, l.unwritten, l.failing, l.onDisk = name, t, next, nil, false, 0
	l.leaveTurnsToDisk()
	l.mu.Unlock()
	l.app.History.Replace(t.Messages)
}

// Close saves what is still waiting.
func (l *Live) Close() error {
	l.noteDials()
	l.mu.Lock()
	defer l.mu.Unlock()
	err := l.save()
	if l.log != nil {
		if len(l.transcript.Messages)+len(l.transcript.Turns) == 0 && l.log.size <= int64(len(preamble)) {
			err = l.Store.remove(l.name)
		} else {
			l.Store.saveSummary(l.name, summarise(l.transcript, l.log.size))
		}
		err, l.log = errors.Join(err, l.log.file.Close()), nil
	}
	if err != nil {
		return fmt.Errorf("the end of the session %s was not saved: %w", l.name, err)
	}
	return nil
}
