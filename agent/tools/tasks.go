package tools

import (
	"context"
	"fmt"
	"io"
	"strconv"
	"sync"
	"time"

	"nullray/agent"
	"nullray/agent/app"
	"nullray/jail/cell"
)

const (
	maxTasks = 32
	// startGrace lets a command that fails at once say so in the call that started it.
	startGrace = 200 * time.Millisecond
)

// taskID also takes a bare number.
type taskID string

func (id *taskID) UnmarshalJSON(data []byte) error {
	*id = taskID(unquoted(data, ""))
	return nil
}

// TaskLog opens a log for a background command, or gives nil. A feature may provide it.
type TaskLog func() (log io.WriteCloser, path string)

// tasks are the commands that run in the background.
type tasks struct {
	app *app.App

	mu      sync.Mutex
	started int
	byID    map[taskID]*task
}

type task struct {
	output Output
	stop   context.CancelFunc
	done   chan struct{}
	result cell.Result // with err, set before done closes
	err    error
}

func (t *task) ended() bool {
	select {
	case <-t.done:
		return true
	default:
		return false
	}
}

func (ts *tasks) start(ctx context.Context, client *cell.Client, args shellArgs) (agent.Result, error) {
	life, stop := context.WithCancel(context.WithoutCancel(ctx))
	t := &task{stop: stop, done: make(chan struct{})}
	id, err := ts.add(args.Task, t)
	if err != nil {
		stop()
		return agent.Result{}, err
	}
	var log io.WriteCloser
	var path string
	if open := app.Find[TaskLog](ts.app); open != nil {
		log, path = open()
	}
	go t.run(life, client, shellCommand(args.Command, args.timeout(0)), log)
	result := t.poll(ctx, id, startGrace)
	if log != nil {
		result.Text = annotate(result.Text, "its output is logged in "+path)
	}
	return result, nil
}

func (t *task) run(ctx context.Context, client *cell.Client, command cell.Command, log io.WriteCloser) {
	defer close(t.done)
	var sink io.Writer = &t.output
	if log != nil {
		defer log.Close()
		sink = io.MultiWriter(sink, log)
	}
	t.result, t.err = client.Capture(ctx, command, nil, sink, sink)
}

// add files t under the name that the model chose, or the next number.
func (ts *tasks) add(id taskID, t *task) (taskID, error) {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	if old := ts.byID[id]; old != nil && !old.ended() {
		return "", fmt.Errorf("task %s is still running; leave task_id out to start another", id)
	}
	for oldID, old := range ts.byID {
		if len(ts.byID) >= maxTasks && old.ended() {
			delete(ts.byID, oldID)
		}
	}
	if len(ts.byID) >= maxTasks {
		return "", fmt.Errorf("%d tasks are running; stop one first", maxTasks)
	}
	for id == "" {
		ts.started++
		if next := taskID(strconv.Itoa(ts.started)); ts.byID[next] == nil {
			id = next
		}
	}
	if ts.byID == nil {
		ts.byID = map[taskID]*task{}
	}
	ts.byID[id] = t
	return id, nil
}

func (ts *tasks) check(ctx context.Context, args shellArgs) (agent.Result, error) {
	ts.mu.Lock()
	t := ts.byID[args.Task]
	ts.mu.Unlock()
	if t == nil {
		return agent.Result{}, fmt.Errorf("there is no task %q; tasks end when nullray does", args.Task)
	}
	if bool(args.Stop) && !t.ended() {
		t.stop()
		<-t.done
		return agent.Result{Text: annotate(t.output.Take(), "task stopped")}, nil
	}
	return t.poll(ctx, args.Task, args.timeout(0)), nil
}

// poll waits a while for the task to end, and reports what it printed since last time.
func (t *task) poll(ctx context.Context, id taskID, patience time.Duration) agent.Result {
	select {
	case <-t.done:
	case <-ctx.Done():
	case <-time.After(patience):
	}
	if !t.ended() {
		return agent.Result{Text: annotate(t.output.Take(), fmt.Sprintf("running as task_id %s", id))}
	}
	result := report(t.output.Take(), t.result, t.err)
	result.Text = annotate(result.Text, fmt.Sprintf("task %s has ended", id))
	return result
}

func (ts *tasks) stopAll() error {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	for _, t := range ts.byID {
		t.stop()
	}
	return nil
}
