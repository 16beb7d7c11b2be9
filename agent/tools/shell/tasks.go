package shell

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"nullray/agent"
	"nullray/jail/cell/capture"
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
	cell     func() *capture.Client
	openLog  TaskLog
	followed atomic.Pointer[tail]
	// TaskEnded, if set before the first call, is called from any goroutine.
	TaskEnded func()

	mu      sync.Mutex
	started int
	byID    map[taskID]*task
}

// New takes the cell in force, and the way to log a task, which may be nil.
func New(cell func() *capture.Client, openLog TaskLog) *Shell {
	return &Shell{cell: cell, openLog: openLog}
}

func (s *Shell) start(ctx context.Context, args shellArgs) (agent.Result, error) {
	client := s.cell()
	ends, err := openEnds(ctx, client, bool(args.PTY))
	if err != nil {
		return agent.Result{}, err
	}
	life, stop := context.WithCancel(context.WithoutCancel(ctx))
	t := &task{id: args.Task, line: args.Command, cell: client, ends: ends, tail: &tail{began: time.Now()},
		printed: make(chan struct{}, 1), stop: stop, done: make(chan struct{})}
	if err := s.add(t); err != nil {
		stop()
		return agent.Result{}, errors.Join(err, ends.input.Close(), ends.stdin.Close())
	}
	var log io.WriteCloser
	var notes []string
	if s.openLog != nil {
		var path string
		log, path = s.openLog()
		if log != nil {
			notes = append(notes, "its output is logged in "+path)
		}
	}
	// Without background, the timeout is how long this call waits.
	timeout, patience := time.Duration(0), args.timeout(0)
	if args.Background {
		timeout, patience = patience, 0
	}
	go func() {
		t.run(life, timeout, log)
		if s.TaskEnded != nil {
			s.TaskEnded()
		}
	}()
	defer s.follow(t.tail)()
	if args.Input != "" {
		if err := t.send(args.Input); err != nil {
			notes = append(notes, err.Error())
		}
	}
	switch {
	case patience > 0:
		t.await(ctx, patience)
	case t.isPTY:
		t.awaitAnswer(ctx)
	default:
		t.await(ctx, startGrace)
	}
	result := t.news()
	result.Text = annotate(result.Text, notes...)
	return result, nil
}

// RunningIn lists the tasks of one cell that have not ended.
func (s *Shell) RunningIn(cell *capture.Client) (running []Task) {
	for _, t := range s.tasks() {
		if t.cell == cell && !t.ended() {
			running = append(running, t.summary())
		}
	}
	return running
}

// add files t under the name that the model chose, or the next number.
func (s *Shell) add(t *task) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if old := s.byID[t.id]; old != nil && !old.ended() {
		return fmt.Errorf("task %s is still running; leave task_id out to start another", t.id)
	}
	for oldID, old := range s.byID {
		if len(s.byID) >= maxTasks && old.ended() {
			delete(s.byID, oldID)
		}
	}
	if len(s.byID) >= maxTasks {
		return fmt.Errorf("%d tasks are running; stop one first", maxTasks)
	}
	for t.id == "" {
		s.started++
		if next := taskID(strconv.Itoa(s.started)); s.byID[next] == nil {
			t.id = next
		}
	}
	if s.byID == nil {
		s.byID = map[taskID]*task{}
	}
	s.byID[t.id] = t
	return nil
}

func (s *Shell) find(id taskID) (*task, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if t := s.byID[id]; t != nil {
		return t, nil
	}
	return nil, fmt.Errorf("there is no task %q; tasks end when nullray does", id)
}

// attend gives a task input, stops it or waits for it, and reports what it has printed since last time.
func (s *Shell) attend(ctx context.Context, args shellArgs) (agent.Result, error) {
	t, err := s.find(args.Task)
	switch {
	case err != nil:
		return agent.Result{}, err
	case t.ended() && args.Input != "":
		return agent.Failure("%s", annotate(t.news().Text, "the input was not sent")), nil
	case t.ended():
		return t.news(), nil
	case args.Input == "":
	case t.cell != s.cell():
		// Or a read-only mode could write, through a task of edit mode.
		return agent.Result{}, fmt.Errorf("task %s began in another mode, so it takes no input in this one", t.id)
	default:
		if err := t.send(args.Input); err != nil {
			return agent.Result{}, err
		}
	}
	defer s.follow(t.tail)()
	if args.Input != "" && args.Timeout <= 0 {
		t.awaitAnswer(ctx)
	} else if !args.Stop {
		t.await(ctx, args.timeout(0))
	}
	if bool(args.Stop) && !t.ended() {
		t.stop()
		<-t.done
		return agent.Result{Text: annotate(t.take(), "task stopped")}, nil
	}
	return t.news(), nil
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
