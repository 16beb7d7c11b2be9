package elevate

import (
	"bytes"
	"io"
	"os"
	"os/exec"
	"strings"
	"syscall"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"
)

// terminal is the command's controlling terminal, and ours alone. sudo and doas
// read the password from it, so the password is never on the command's stdin. Its
// keys and its hang-up also reach a root process, which our signals may not.
// An invocation that shares the user's session has a nil one.
type terminal struct{ master, slave *os.File }

const (
	keyInterrupt = "\x03"
	// sudo may put a terminal of its own before the command, and would swallow a bare
	// Ctrl-D. So one is quoted and sent on, and a last one ends the input here.
	keysEndOfFile = "\x16\x04\x04\x04"
)

func (how invocation) start(command *exec.Cmd) (*terminal, error) {
	if how.sharesSession {
		return nil, command.Start()
	}
	t, err := openTerminal()
	if err != nil {
		return nil, err
	}
	const firstExtraFile = 3
	command.ExtraFiles = []*os.File{t.slave}
	command.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: true, Ctty: firstExtraFile}
	if err := command.Start(); err != nil {
		t.close()
		return nil, err
	}
	return t, nil
}

func openTerminal() (*terminal, error) {
	master, slave, err := pty.Open()
	if err != nil {
		return nil, err
	}
	defer master.Close()
	// Only a non-blocking file can be closed, and so hung up, while it is being read.
	fd, err := unix.FcntlInt(master.Fd(), unix.F_DUPFD_CLOEXEC, 0)
	if err == nil {
		err = unix.SetNonblock(fd, true)
	}
	t := &terminal{os.NewFile(uintptr(fd), "pty"), slave}
	var modes *unix.Termios
	if err == nil {
		modes, err = unix.IoctlGetTermios(fd, unix.TCGETS)
	}
	if err == nil {
		modes.Lflag &^= unix.ECHO
		err = unix.IoctlSetTermios(fd, unix.TCSETS, modes)
	}
	if err != nil {
		t.close()
		return nil, err
	}
	return t, nil
}

func (t *terminal) interrupt() {
	if t != nil {
		_, _ = t.master.WriteString(keyInterrupt)
	}
}

func (t *terminal) close() {
	if t != nil {
		_ = t.master.Close()
		_ = t.slave.Close()
	}
}

// converse answers the tool's prompt once. Being asked again means that the
// password was wrong. Any other question is noted in output and gets no answer.
func (t *terminal) converse(asks func(string) bool, password func() ([]byte, error), output io.Writer, refused chan<- error) {
	var line []byte
	chunk := make([]byte, 4<<10)
	for answered := false; t != nil; {
		n, err := t.master.Read(chunk)
		if err != nil {
			return
		}
		line = append(line, chunk[:n]...)
		line = line[max(bytes.LastIndexAny(line, "\r\n")+1, len(line)-len(chunk)):]
		text := string(line)
		switch {
		case asks != nil && asks(text) && answered:
			err = errWrongPassword
		case asks != nil && asks(text):
			answered, line = true, nil
			err = t.enter(password)
		case strings.HasSuffix(text, ": ") || strings.HasSuffix(text, "? ") || strings.HasSuffix(text, "] "):
			_, _ = io.WriteString(output, text+"[nobody can answer on this terminal]\n")
			_, _ = t.master.WriteString(keysEndOfFile)
			line = nil
		}
		if err != nil {
			refused <- err
			return
		}
	}
}

func (t *terminal) enter(password func() ([]byte, error)) error {
	secret, err := password()
	if err == nil {
		_, err = t.master.Write(secret)
	}
	if err == nil {
		_, err = t.master.WriteString("\n")
	}
	return err
}
