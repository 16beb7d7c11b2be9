package cell

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"nullray/jail/wire"
	"nullray/sandbox"
)

// MaxOutput is how much a captured command may print before it is killed.
const MaxOutput = 2 << 30

var errOutputCap = errors.New("output cap")

// Capture is Run on readers and writers, any of which may be nil. A stdin that is a file is given as it is. If stdout and
// stderr are the same writer they share a pipe, and so keep their order. It returns
// when the command does, even if a process in the background holds its output.
func (c *Client) Capture(ctx context.Context, command Command, stdin io.Reader, stdout, stderr io.Writer) (Result, error) {
	running, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	var stdio Stdio
	if file, isFile := stdin.(*os.File); isFile {
		stdio.In = file
	} else if stdin != nil {
		var err error
		stdio.In, err = Feed(stdin)
		if err != nil {
			return Result{}, err
		}
		defer stdio.In.Close()
	}
	overflow := func() { stop(errOutputCap) }
	errs, err := NewDrain(stderr, MaxOutput, overflow)
	if err != nil {
		return Result{}, err
	}
	out := errs
	if stdout != stderr {
		out, err = NewDrain(stdout, MaxOutput, overflow)
		if err != nil {
			errs.Finish()
			return Result{}, err
		}
	}
	return c.drained(ctx, running, command, stdio, out, errs)
}

// CaptureTerminal is Capture on a pty from OpenTerminal. It takes over both ends.
func (c *Client) CaptureTerminal(ctx context.Context, command Command, master, slave *os.File, output io.Writer) (Result, error) {
	running, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	drain := DrainFrom(master, slave, output, MaxOutput, func() { stop(errOutputCap) })
	command.Terminal = true
	return c.drained(ctx, running, command, Stdio{In: slave}, drain, drain)
}

// drained runs a command until running ends, which the output cap may do.
func (c *Client) drained(ctx, running context.Context, command Command, stdio Stdio, out, errs *Drain) (Result, error) {
	stdio.Out, stdio.Err = out.End, errs.End
	result, err := c.Run(running, command, stdio)
	out.Finish()
	errs.Finish()
	if errors.Is(context.Cause(running), errOutputCap) {
		result.Cap, err = OutputCap, nil
		result.Notes = append(result.Notes, CapNote(OutputCap, sandbox.Limits{}, 0))
	}
	// A command that has worked may print anything on a stdout of its own.
	if err == nil && result.Status != 0 && out != errs {
		c.Explain(ctx, command, &result, errs.Tail()+"\n"+out.Tail())
	} else if err == nil {
		c.Explain(ctx, command, &result, errs.Tail())
	}
	return result, err
}

// Explain adds notes to a result for the denials that show in the command's output.
func (c *Client) Explain(ctx context.Context, command Command, result *Result, output string) {
	if result.Cap != "" || result.Status == 0 && !looksDenied(output) {
		return
	}
	notes, _ := Explain.Call(ctx, c, Ending{command.Argv, result.Status, output})
	result.Notes = append(result.Notes, slices.DeleteFunc(notes, func(note string) bool { return slices.Contains(result.Notes, note) })...)
}

// pipe makes a pipe whose near end is non-blocking. The command's end stays
// blocking, as programs expect.
func pipe(near int) (wire.Files, error) {
	var fds [2]int
	if err := unix.Pipe2(fds[:], unix.O_CLOEXEC); err != nil {
		return nil, fmt.Errorf("pipe: %w", err)
	}
	_, err := unix.FcntlInt(uintptr(fds[near]), unix.F_SETFL, unix.O_NONBLOCK)
	return wire.Files{os.NewFile(uintptr(fds[0]), "pipe"), os.NewFile(uintptr(fds[1]), "pipe")}, err
}

// InputPipe gives a command's stdin, and the end to write to.
func InputPipe() (stdin, input *os.File, err error) {
	ends, err := pipe(1)
	if err != nil {
		return nil, nil, err
	}
	return ends[0], ends[1], nil
}

// Feed gives a command's stdin that carries what is read from source.
func Feed(source io.Reader) (*os.File, error) {
	stdin, input, err := InputPipe()
	if err != nil {
		return nil, err
	}
	go func() {
		_, _ = io.Copy(input, source)
		_ = input.Close()
	}()
	return stdin, nil
}

// Drain copies a command's output to a writer.
type Drain struct {
	// End is the descriptor to give the command.
	End *os.File

	source   *os.File
	sink     io.Writer
	room     int64
	overflow func()
	tail     []byte
	finished chan struct{}
	once     sync.Once
}

const tailSize = 8 << 10

var buffers = sync.Pool{New: func() any { return new([64 << 10]byte) }}

// NewDrain copies to sink, which may be nil, and calls overflow past limit bytes.
func NewDrain(sink io.Writer, limit int64, overflow func()) (*Drain, error) {
	ends, err := pipe(0)
	if err != nil {
		return nil, err
	}
	return DrainFrom(ends[0], ends[1], sink, limit, overflow), nil
}

// DrainFrom is NewDrain on a pipe or pty that exists. source is non-blocking.
func DrainFrom(source, end *os.File, sink io.Writer, limit int64, overflow func()) *Drain {
	if sink == nil {
		sink = io.Discard
	}
	d := &Drain{End: end, source: source, sink: sink, room: limit, overflow: overflow, finished: make(chan struct{})}
	go d.copy()
	return d
}

func (d *Drain) copy() {
	defer d.source.Close()
	buffer := buffers.Get().(*[64 << 10]byte)
	defer buffers.Put(buffer)
	var err error
	for err == nil {
		var n int
		n, err = d.source.Read(buffer[:])
		if n > 0 {
			err = d.write(buffer[:n])
		}
	}
	held := errors.Is(err, os.ErrDeadlineExceeded)
	if held {
		_ = d.source.SetReadDeadline(time.Time{})
		d.copyPending(buffer[:])
	}
	close(d.finished)
	if held {
		// A server in the background would die of SIGPIPE if nobody read on.
		_, _ = io.Copy(io.Discard, d.source)
	}
}

// copyPending takes what the command wrote before it ended, which one pipe bounds.
func (d *Drain) copyPending(buffer []byte) {
	raw, err := d.source.SyscallConn()
	for left := 1 << 20; err == nil && left > 0; {
		var n int
		_ = raw.Control(func(fd uintptr) { n, _ = unix.Read(int(fd), buffer) })
		if n <= 0 {
			return
		}
		left -= n
		err = d.write(buffer[:n])
	}
}

func (d *Drain) write(chunk []byte) error {
	d.tail = append(d.tail, chunk[max(0, len(chunk)-tailSize):]...)
	if len(d.tail) > 2*tailSize {
		d.tail = d.tail[:copy(d.tail, d.tail[len(d.tail)-tailSize:])]
	}
	d.room -= int64(len(chunk))
	if d.room < 0 {
		d.overflow()
		return errOutputCap
	}
	_, err := d.sink.Write(chunk)
	return err
}

// Finish is called when the command has ended. Nothing is written after it.
func (d *Drain) Finish() {
	d.once.Do(func() {
		_ = d.End.Close()
		_ = d.source.SetReadDeadline(time.Unix(1, 0))
		<-d.finished
	})
}

// Tail is the end of the output, after Finish.
func (d *Drain) Tail() string { return string(d.tail) }
