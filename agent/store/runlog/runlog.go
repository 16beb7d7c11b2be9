// Package runlog keeps logs in the workspace: what background commands print, and what
// subagents and traced runs do. Commands can read them, so they hold nothing of the conversation.
package runlog

import (
	"io"
	"sync"

	"nullray/agent/app"
	"nullray/agent/context/artifact"
	"nullray/agent/internal/safestream"
	"nullray/agent/store/statedir"
	"nullray/profiles/setting"
)

// Logs is what an App shares with its subagents.
type Logs struct {
	top           *app.App
	tasks, traces statedir.Dir
	Trace         *Recorder // of the top conversation; it writes only in a traced run
	warned        sync.Once
}

// New is for the conversation with the user.
func New(a *app.App) *Logs {
	l := &Logs{top: a, tasks: statedir.In(a.Workspace, "tasks"), traces: statedir.In(a.Workspace, "traces")}
	l.Trace = l.record(a, l.traces, "run.jsonl")
	l.Trace.off = !setting.Trace.In(a.Settings())
	return l
}

// Subagent starts the log of a subagent's events, and names it in the trace.
func (l *Logs) Subagent(a *app.App) *Recorder {
	r := l.record(a, l.tasks, "agent.jsonl")
	if path := r.Path(); path != "" {
		l.Trace.write(entry{Type: "subagent", Path: path})
	}
	return r
}

func (l *Logs) mayWrite() bool { return !l.top.ReadOnly() && !setting.Ephemeral.In(l.top.Settings()) }

// create gives nil if it fails: a run goes on without its log.
func (l *Logs) create(dir statedir.Dir, kind string) *file {
	f, err := create(dir, kind)
	if err != nil {
		l.warned.Do(func() { l.top.Notice("no log is kept: %v", err) })
	}
	return f
}

// OpenTask opens the log of a background command, or gives nil.
func (l *Logs) OpenTask() (log io.WriteCloser, path string) {
	if !artifact.MayShare(l.top) {
		return nil, ""
	}
	f := l.create(l.tasks, "command.log")
	if f == nil {
		return nil, ""
	}
	return escaped{safestream.NewWriter(f), f}, f.path
}

// escaped makes a command's output safe to show with cat or tail.
type escaped struct {
	*safestream.Writer
	file *file
}

func (e escaped) Close() error {
	_ = e.Flush() // a file's Write does not fail
	return e.file.Close()
}
