package runlog

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"sync"
	"time"

	"nullray/agent"
	"nullray/agent/app"
	"nullray/agent/model"
	"nullray/agent/store/statedir"
	"nullray/sandbox/safetext"
)

// entry is a line of a trace. It has no prompt, reply, command, result or rule: those
// belong to the transcript and the audit log, which commands must not read.
type entry struct {
	Version int           `json:"v"`
	Time    string        `json:"time"`
	Type    string        `json:"type"`
	Mode    string        `json:"mode,omitempty"`
	Step    int           `json:"step,omitempty"`
	ID      string        `json:"id,omitempty"`
	Tool    string        `json:"tool,omitempty"`
	Path    string        `json:"path,omitempty"`
	Allowed *bool         `json:"allowed,omitempty"`
	IsError *bool         `json:"is_error,omitempty"`
	Bytes   int           `json:"bytes,omitempty"`
	Millis  int64         `json:"ms,omitempty"`
	Usage   *model.Usage  `json:"usage,omitempty"`
	Stopped agent.Stopped `json:"stopped,omitempty"`
}

// Recorder writes one App's events. Its file is made by the first that may be written.
type Recorder struct {
	logs   *Logs
	app    *app.App
	off    bool
	made   sync.Once
	create func() *file
	file   *file
}

func (l *Logs) record(a *app.App, dir statedir.Dir, kind string) *Recorder {
	return &Recorder{logs: l, app: a, create: func() *file { return l.create(dir, kind) }}
}

// Path is the log's, relative to the user's workspace. It is empty if none is kept.
func (r *Recorder) Path() string {
	if r.open() == nil {
		return ""
	}
	return r.file.path
}

// Close ends the log.
func (r *Recorder) Close() error {
	r.made.Do(func() {}) // so that none is made later
	if r.file != nil {
		_ = r.file.Close()
	}
	return nil
}

// open gives nil while nothing may be written.
func (r *Recorder) open() *file {
	if r.off || !r.logs.mayWrite() {
		return nil
	}
	r.made.Do(func() { r.file = r.create() })
	return r.file
}

func (r *Recorder) write(e entry) {
	if f := r.open(); f != nil {
		e.Version, e.Time = 1, time.Now().UTC().Format("2006-01-02T15:04:05.000Z")
		line, _ := json.Marshal(e)
		_, _ = f.Write(append(line, '\n'))
	}
}

// Observe writes an event's line.
func (r *Recorder) Observe(event agent.Event) {
	switch e := event.(type) {
	case agent.TurnStarted:
		r.write(entry{Type: "turn", Mode: r.app.Mode().Name})
	case agent.Requesting:
		r.write(entry{Type: "step", Step: e.Step})
	case agent.Retrying:
		r.write(entry{Type: "retry"})
	case agent.Replied:
		r.write(entry{Type: "reply", Usage: &e.Reply.Usage})
	case agent.CallStarted:
		r.write(about("tool_call", e.Call))
	case agent.Decided:
		line := about("permission", e.Call)
		line.Allowed = &e.Allowed
		r.write(line)
	case agent.CallEnded:
		line := about("tool_result", e.Call)
		line.IsError, line.Bytes, line.Millis = &e.Result.Failed, len(e.Result.Text), e.Took.Milliseconds()
		if !e.Result.Failed {
			line.Path = r.pathOf(e.Call)
		}
		r.write(line)
	case agent.TurnEnded:
		r.write(entry{Type: "end", Step: e.Outcome.Steps, Stopped: e.Outcome.Stopped})
	}
}

func about(kind string, call agent.Call) entry {
	return entry{Type: kind, ID: brief(call.ID, 100), Tool: brief(call.Tool.Name, 100)}
}

// pathOf names a file only if it is in the workspace, where commands see its name anyway.
func (r *Recorder) pathOf(call agent.Call) string {
	action, _ := call.Action()
	if len(action.Paths) == 0 {
		return ""
	}
	path := action.Paths[0]
	if relative, err := filepath.Rel(r.app.Workspace, path); err == nil {
		path = relative
	}
	if _, err := r.app.Root.Lstat(path); err != nil {
		return ""
	}
	return brief(filepath.Clean(path), 1000)
}

func brief(text string, most int) string { return safetext.Line(fmt.Sprintf("%.*s", most, text)) }
