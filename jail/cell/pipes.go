package cell

import (
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"nullray/jail/wire"
	"nullray/sandbox/excerpt"
)

// ErrOutputCap is why a Drain stops at its limit.
var ErrOutputCap = errors.New("output cap")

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
	d.tail = excerpt.KeepEnd(d.tail, chunk, tailSize)
	d.room -= int64(len(chunk))
	if d.room < 0 {
		d.overflow()
		return ErrOutputCap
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
