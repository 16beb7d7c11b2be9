package cell

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"nullray/jail/wire"
)

// Client is a cell as the agent sees it: started on first use, replaced when it
// dies. It is a wire.Caller, and safe for concurrent use.
type Client struct {
	source  Source
	lastRun atomic.Uint64
	used    atomic.Bool

	mu      sync.Mutex
	current *instance
}

type instance struct {
	ready chan struct{}
	id    Handle
	conn  *wire.Conn
	err   error
}

func (i *instance) dead() bool {
	select {
	case <-i.ready:
		return i.err != nil || i.conn.Err() != nil
	default:
		return false
	}
}

// Source is where a Client gets its cells.
type Source struct {
	Start      func(context.Context) (Handle, wire.Files, error)
	PostMortem func(context.Context, Handle) (Result, error)
}

// NewClient starts nothing yet.
func NewClient(source Source) *Client { return &Client{source: source} }

// Warm starts the cell in the background.
func (c *Client) Warm() { c.instance() }

func (c *Client) instance() *instance {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.current == nil || c.current.dead() {
		c.current = &instance{ready: make(chan struct{})}
		go c.start(c.current)
	}
	return c.current
}

func (c *Client) start(i *instance) {
	defer close(i.ready)
	var files wire.Files
	i.id, files, i.err = c.source.Start(context.Background())
	if i.err == nil {
		i.conn, i.err = wire.Open(files[0], nil)
	}
}

func (c *Client) await(ctx context.Context) (*instance, error) {
	c.used.Store(true)
	i := c.instance()
	select {
	case <-i.ready:
		return i, i.err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// Connection gives the socket of a live cell.
func (c *Client) Connection(ctx context.Context) (*wire.Conn, error) {
	i, err := c.await(ctx)
	if err != nil {
		return nil, err
	}
	return i.conn, nil
}

// Close ends the cell and every process in it. A later call starts another.
func (c *Client) Close() { c.hangUp() }

// End is Close, and waits until those processes have gone.
func (c *Client) End(ctx context.Context) {
	if i := c.hangUp(); i != nil {
		_, _ = c.source.PostMortem(ctx, i.id)
	}
}

// hangUp gives the cell that was standing, or nil.
func (c *Client) hangUp() *instance {
	c.mu.Lock()
	i := c.current
	c.current = nil
	c.mu.Unlock()
	if i == nil {
		return nil
	}
	<-i.ready
	if i.err != nil {
		return nil
	}
	i.conn.Close()
	return i
}

// Stdio are a command's descriptors, which the caller keeps. Nil is /dev/null.
type Stdio struct {
	In, Out, Err *os.File
	// Signals are sent on to the command's process group.
	Signals <-chan os.Signal
}

// Run runs a command to its end; what it left in the background lives on. When
// ctx ends, the command's processes are killed and ctx's error is returned.
func (c *Client) Run(ctx context.Context, command Command, stdio Stdio) (Result, error) {
	i, err := c.await(ctx)
	if err != nil {
		return Result{}, err
	}
	request := RunRequest{ID: c.lastRun.Add(1), Command: command}
	var files wire.Files
	for n, file := range [...]*os.File{stdio.In, stdio.Out, stdio.Err} {
		if file != nil {
			request.Given[n] = true
			files = append(files, file)
		}
	}
	if stdio.Signals != nil {
		finished := make(chan struct{})
		defer close(finished)
		go forwardSignals(i.conn, request.ID, stdio.Signals, finished)
	}
	result, err := Run.CallWith(ctx, i.conn, request, files)
	if errors.Is(err, wire.ErrClosed) {
		return c.postMortem(ctx, i)
	}
	if err == nil {
		err = ctx.Err()
	}
	return result, err
}

func (c *Client) postMortem(ctx context.Context, i *instance) (Result, error) {
	result, err := c.source.PostMortem(ctx, i.id)
	if err != nil || result.Cap == "" {
		return Result{}, fmt.Errorf("the cell ended, with all its processes; the next command gets a new one: %w", wire.ErrClosed)
	}
	return result, nil
}

func forwardSignals(conn *wire.Conn, id uint64, signals <-chan os.Signal, finished <-chan struct{}) {
	for {
		select {
		case signal := <-signals:
			deliver(conn, SignalRequest{id, signal.(syscall.Signal)}, finished)
		case <-finished:
			return
		}
	}
}

// deliver tries again while the command has not started yet.
func deliver(conn *wire.Conn, request SignalRequest, finished <-chan struct{}) {
	for {
		if _, err := SendSignal.Call(context.Background(), conn, request); err == nil {
			return
		}
		select {
		case <-finished:
			return
		case <-time.After(time.Millisecond):
		}
	}
}

// OpenTerminal makes a pty that belongs to the cell.
func (c *Client) OpenTerminal(ctx context.Context) (master, slave *os.File, err error) {
	_, files, err := OpenTerminal.CallFiles(ctx, c, wire.None{}, nil)
	if err != nil {
		return nil, nil, err
	}
	if len(files) != 2 {
		files.Close()
		return nil, nil, errors.New("the cell sent no terminal")
	}
	return files[0], files[1], nil
}

// Changes lists the files that host tools run unasked, such as .envrc or a CI
// workflow, that have changed since the last call. It starts no cell that was never used.
func (c *Client) Changes(ctx context.Context) ([]string, error) {
	c.mu.Lock()
	i := c.current
	c.mu.Unlock()
	if i == nil || !c.used.Load() {
		return nil, nil
	}
	return Changes.Call(ctx, c, wire.None{})
}

// Explain adds notes to a result for the denials that show in the command's output.
func (c *Client) Explain(ctx context.Context, command Command, result *Result, output string) {
	if result.Cap != "" {
		return
	}
	notes, _ := Explain.Call(ctx, c, Ending{command.Argv, result.Status, output})
	result.Notes = append(result.Notes, slices.DeleteFunc(notes, func(note string) bool { return slices.Contains(result.Notes, note) })...)
}
