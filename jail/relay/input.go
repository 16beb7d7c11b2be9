package relay

import (
	"errors"
	"io"
	"os"

	"golang.org/x/sys/unix"
)

// input is stdin until the command has ended. A read that went on waiting would take the user's answer to the next question.
type input struct{ ended *os.File }

func (r *relay) newInput() (input, error) {
	ended, running, err := os.Pipe()
	r.undo = append(r.undo, func() { _ = running.Close() })
	return input{ended}, err
}

func (in input) Read(buffer []byte) (int, error) {
	ready := []unix.PollFd{{Fd: int32(unix.Stdin), Events: unix.POLLIN}, {Fd: int32(in.ended.Fd())}}
	_, err := unix.Poll(ready, -1)
	switch {
	case errors.Is(err, unix.EINTR):
		return 0, nil
	case ready[1].Revents != 0:
		return 0, io.EOF
	}
	return os.Stdin.Read(buffer)
}
