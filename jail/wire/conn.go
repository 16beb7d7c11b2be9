// Package wire carries typed calls and descriptors between nullray's processes
// over inherited socketpairs. Bodies are msgpack, so strings keep their bytes.
package wire

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

// ErrClosed is returned by calls whose peer has gone.
var ErrClosed = errors.New("the other process has gone")

// cancelGrace is how long a cancelled call waits for its handler to wind up.
const cancelGrace = 2 * time.Second

// Conn is one end of a socketpair. Either end may call the other, concurrently.
type Conn struct {
	socket *net.UnixConn
	mux    Mux
	life   context.Context
	end    context.CancelCauseFunc

	writing sync.Mutex

	mu      sync.Mutex
	lastID  uint32
	waiting map[uint32]chan frame
	serving map[uint32]context.CancelFunc
}

// Pair makes the two ends of a connection.
func Pair() (near, far *os.File, err error) {
	fds, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, nil, fmt.Errorf("socketpair: %w", err)
	}
	return os.NewFile(uintptr(fds[0]), "wire"), os.NewFile(uintptr(fds[1]), "wire"), nil
}

// Open takes over one end of a Pair and answers the peer's calls from mux, which
// may be nil. A call that mux does not list ends the connection.
func Open(end *os.File, mux Mux) (*Conn, error) {
	socket, err := net.FileConn(end)
	_ = end.Close()
	if err != nil {
		return nil, err
	}
	unixSocket, ok := socket.(*net.UnixConn)
	if !ok {
		return nil, errors.Join(errors.New("not a Unix socket"), socket.Close())
	}
	c := &Conn{socket: unixSocket, mux: mux, waiting: map[uint32]chan frame{}, serving: map[uint32]context.CancelFunc{}}
	c.life, c.end = context.WithCancelCause(context.Background())
	go c.receive()
	return c, nil
}

// Done is closed when the connection has ended.
func (c *Conn) Done() <-chan struct{} { return c.life.Done() }

// Err says why the connection ended. It wraps ErrClosed.
func (c *Conn) Err() error { return context.Cause(c.life) }

// Close ends the connection and cancels the handlers that are running.
func (c *Conn) Close() { c.fail(ErrClosed) }

func (c *Conn) fail(cause error) {
	c.end(cause)
	_ = c.socket.Close()
}

func (c *Conn) receive() {
	source := &fileReader{socket: c.socket, control: make([]byte, unix.CmsgSpace(4*maxFiles))}
	defer func() { source.queue.Close() }()
	buffered := bufio.NewReaderSize(source, 32<<10)
	for {
		f, err := readFrame(buffered, &source.queue)
		if err != nil {
			c.Close()
			return
		}
		if err := c.dispatch(f); err != nil {
			f.files.Close()
			c.fail(fmt.Errorf("%w: %w", ErrClosed, err))
			return
		}
	}
}

func (c *Conn) dispatch(f frame) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch f.kind {
	case kindCall:
		handle, listed := c.mux[f.method]
		if !listed {
			return fmt.Errorf("it made the unknown request %q", f.method)
		}
		ctx, cancel := context.WithCancel(c.life)
		c.serving[f.id] = cancel
		go c.answer(ctx, cancel, handle, f)
		return nil
	case kindCancel:
		if cancel, running := c.serving[f.id]; running {
			cancel()
		}
	case kindReply, kindFailure:
		if reply, awaited := c.waiting[f.id]; awaited {
			delete(c.waiting, f.id)
			reply <- f
			return nil
		}
	}
	f.files.Close()
	return nil
}

func (c *Conn) answer(ctx context.Context, cancel context.CancelFunc, handle Handler, call frame) {
	defer cancel()
	body, files, err := handle(ctx, call.body, call.files)
	defer files.Close()
	c.mu.Lock()
	delete(c.serving, call.id)
	c.mu.Unlock()
	if err == nil {
		err = c.send(frame{kind: kindReply, id: call.id, body: body, files: files})
	}
	if err != nil {
		_ = c.send(frame{kind: kindFailure, id: call.id, body: encodeFailure(err)})
	}
}

func (c *Conn) send(f frame) error {
	if len(f.body) > MaxBody || len(f.files) > maxFiles {
		return fmt.Errorf("a message of %d MiB is past the limit of %d MiB", len(f.body)>>20, MaxBody>>20)
	}
	c.writing.Lock()
	defer c.writing.Unlock()
	if err := writeFrame(c.socket, f); err != nil {
		c.Close()
		return c.Err()
	}
	return nil
}

func (c *Conn) call(ctx context.Context, request frame) (frame, error) {
	if err := ctx.Err(); err != nil {
		return frame{}, err
	}
	reply := make(chan frame, 1)
	c.mu.Lock()
	c.lastID++
	request.kind, request.id = kindCall, c.lastID
	c.waiting[request.id] = reply
	c.mu.Unlock()
	defer c.forget(request.id, reply)

	if err := c.send(request); err != nil {
		return frame{}, err
	}
	select {
	case f := <-reply:
		return f, nil
	case <-c.Done():
		if len(reply) > 0 {
			return <-reply, nil
		}
		return frame{}, c.Err()
	case <-ctx.Done():
	}
	_ = c.send(frame{kind: kindCancel, id: request.id})
	select {
	case f := <-reply:
		if f.kind == kindReply {
			return f, nil
		}
		f.files.Close()
	case <-c.Done():
	case <-time.After(cancelGrace):
	}
	return frame{}, ctx.Err()
}

func (c *Conn) forget(id uint32, reply chan frame) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.waiting, id)
	if len(reply) > 0 {
		(<-reply).files.Close()
	}
}
