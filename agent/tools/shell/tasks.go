package shell

import (
	"context"
	"fmt"
	"io"
	"strconv"
	"sync"
	"time"

	"nullray/agent"
	"nullray/jail/cell"
	"nullray/sandbox/excerpt"
)

const (
	maxTasks = 32
	// startGrace lets a command that fails at once say so in the call that started it.
	startGrace = 200 * time.Millisecond
)

// taskID also takes a bare number.
type taskID string

func (id *taskID) UnmarshalJSON(data []byte) error {
	*id = taskID(agent.Unquoted(data, ""))
	return nil
}

// TaskLog opens a log for a background command, or gives nil.
type TaskLog func() (log io.WriteCloser, path string)

// Shell runs one conversation's commands.
type Shell struct {
	cell    func() *cell.Client
	openLog TaskLog

	mu      sync.Mutex
	started int
	byID    map[taskID]*task
}

// New takes the cell in force, and the way to log a task, which may be nil.
func New(cell func() *cell.Client, openLog TaskLog) *Shell {
	return &Shell{cell: cell, openLog: openLog}
}

// task is a command in the background.
type task struct {
	output excerpt.Writer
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

func (s *Shell) start(ctx context.Context, client *cell.Client, args shellArgs) (agent.Result, error) {
	life, stop := context.WithCancel(context.WithoutCancel(ctx))
	t := &task{stop: stop, done: make(chan struct{})}
	id, err := s.add(args.Task, t)
	if err != nil {
		stop()
		return agent.Result{}, err
	}
	var log io.WriteCloser
	var path string
	if s.openLog != nil {
		log, path = s.openLog()
	}
	command := shellCommand(args.Command, args.timeout(0))
	command.Background = true
	go t.run(life, client, command, log)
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

// HasTasks reports whether a background command is still running.
func (s *Shell) HasTasks() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, t := range s.byID {
		if !t.ended() {
			return true
		}
	}
	return false
}

// add files t under the name that the model chose, or the next number.
func (s *Shell) add(id taskID, t *task) (taskID, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if old := s.byID[id]; old != nil && !old.ended() {
		return "", fmt.Errorf("task %s is still running; leave task_id out to start another", id)
	}
	for oldID, old := range s.byID {
		if len(s.byID) >= maxTasks && old.ended() {
			delete(s.byID, oldID)
		}
	}
	if len(s.byID) >= maxTasks {
		return "", fmt.Errorf("%d tasks are running; stop one first", maxTasks)
	}
	for id == "" {
		s.started++
		if next := taskID(strconv.Itoa(s.started)); s.byID[next] == nil {
			id = next
		}
	}
	if s.byID == nil {
		s.byID = map[taskID]*task{}
	}
	s.byID[id] = t
	return id, nil
}

func (s *Shell) check(ctx context.Context, args shellArgs) (agent.Result, error) {
	s.mu.Lock()
	t := s.byID[args.Task]
	s.mu.Unlock()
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

// Close ends the tasks.
func (s *Shell) Close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, t := range s.byID {
		t.stop()
	}
	return nil
}
