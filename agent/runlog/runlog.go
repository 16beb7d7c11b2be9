// Package runlog keeps logs in the workspace: what background commands print, and what
// subagents and traced runs do. Commands can read them, so they hold nothing of the conversation.
package runlog

import (
	"context"
	"io"
	"sync"

	"nullray/agent/app"
	"nullray/agent/artifact"
	"nullray/agent/statedir"
	"nullray/agent/tools"
	"nullray/profiles"
	"nullray/sandbox/safetext"
)

// logs is what an App shares with its subagents.
type logs struct {
	top           *app.App
	tasks, traces statedir.Dir
	trace         *recorder // nil unless the run is traced
	warned        sync.Once
}

// Path is a subagent's log, relative to its parent's workspace. It is empty if none is kept.
func Path(a *app.App) string {
	if r := app.Find[*recorder](a); r != nil && r.open() != nil {
		return r.file.path
	}
	return ""
}

// Install logs an App's background commands, and its events if it is a subagent or is traced.
func Install(a *app.App) error {
	if a.Parent != nil {
		l := app.Find[*logs](a.Top())
		app.Provide(a, tools.TaskLog(l.openTask))
		app.Provide(a, l.record(a, l.tasks, "agent.jsonl"))
		a.OnStart = append(a.OnStart, func(context.Context) error {
			if path := Path(a); path != "" && l.trace != nil {
				l.trace.write(entry{Type: "subagent", Path: path})
			}
			return nil
		})
		return nil
	}
	l := &logs{top: a, tasks: statedir.In(a.Workspace, "tasks"), traces: statedir.In(a.Workspace, "traces")}
	app.Provide(a, l)
	app.Provide(a, tools.TaskLog(l.openTask))
	if profiles.Trace.In(a.Settings()) {
		l.trace = l.record(a, l.traces, "run.jsonl")
	}
	return nil
}

func (l *logs) mayWrite() bool { return !l.top.ReadOnly() && !profiles.Ephemeral.In(l.top.Settings()) }

// create gives nil if it fails: a run goes on without its log.
func (l *logs) create(dir statedir.Dir, kind string) *file {
	f, err := create(dir, kind)
	if err != nil {
		l.warned.Do(func() { l.top.Notice("no log is kept: %v", err) })
	}
	return f
}

func (l *logs) openTask() (log io.WriteCloser, path string) {
	if !artifact.MayShare(l.top) {
		return nil, ""
	}
	f := l.create(l.tasks, "command.log")
	if f == nil {
		return nil, ""
	}
	return escaped{safetext.NewWriter(f), f}, f.path
}

// escaped makes a command's output safe to show with cat or tail.
type escaped struct {
	*safetext.Writer
	file *file
}

func (e escaped) Close() error {
	_ = e.Flush() // a file's Write does not fail
	return e.file.Close()
}
