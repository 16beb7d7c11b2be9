package main

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"nullray/sandbox/safetext"
)

const keyInterrupt = 0x03

var errInterrupted = errors.New("the user interrupted it")

// dialog is the supervisor's own exchange with the user.
type dialog struct {
	terminal *os.File
	lines    chan []byte
}

// converse runs talk while the agent and the commands are stopped. Its context ends
// when the user presses Ctrl-C or Ctrl-D.
func (l *launch) converse(ctx context.Context, talk func(context.Context, *dialog) error) error {
	return l.jail.Console(func(terminal *os.File) error {
		d := &dialog{terminal, make(chan []byte, 1)}
		// Ctrl-C ends a line instead of raising a signal, so it cancels this exchange alone.
		err := d.changeModes(func(modes *unix.Termios) {
			modes.Lflag = modes.Lflag&^unix.ISIG | unix.ICANON | unix.ECHO
			modes.Iflag |= unix.ICRNL
			modes.Cc[unix.VEOL] = keyInterrupt
		})
		if err != nil {
			return err
		}
		ctx, cancel := context.WithCancelCause(ctx)
		var reader sync.WaitGroup
		reader.Go(func() { d.readLines(); cancel(errInterrupted) })
		defer reader.Wait()
		defer func() { _ = terminal.SetReadDeadline(time.Now()) }()
		return talk(ctx, d)
	})
}

func (d *dialog) changeModes(change func(*unix.Termios)) error {
	raw, err := d.terminal.SyscallConn()
	if err != nil {
		return err
	}
	return errors.Join(raw.Control(func(fd uintptr) {
		var modes *unix.Termios
		if modes, err = unix.IoctlGetTermios(int(fd), unix.TCGETS); err == nil {
			change(modes)
			err = unix.IoctlSetTermios(int(fd), unix.TCSETS, modes)
		}
	}), err)
}

func (d *dialog) readLines() {
	for {
		line := make([]byte, 4096) // the most that a terminal's line holds
		n, err := d.terminal.Read(line)
		if err != nil || line[n-1] == keyInterrupt {
			clear(line)
			return
		}
		select {
		case d.lines <- bytes.TrimSuffix(line[:n], []byte("\n")):
		default:
		}
	}
}

func (d *dialog) say(text string) { _, _ = io.WriteString(d.terminal, safetext.Escape(text)) }

func (d *dialog) ask(ctx context.Context, prompt string) ([]byte, error) {
	if len(d.lines) > 0 {
		<-d.lines // typed before the question
	}
	d.say(prompt)
	select {
	case line := <-d.lines:
		return line, nil
	case <-ctx.Done():
		d.say("\n")
		return nil, context.Cause(ctx)
	}
}

// askYesNo takes anything but a yes, and the end of ctx, as no.
func (l *launch) askYesNo(ctx context.Context, question string) (yes bool, err error) {
	err = l.jail.Console(func(terminal *os.File) error {
		defer context.AfterFunc(ctx, func() { _ = terminal.SetReadDeadline(time.Now()) })()
		_, _ = io.WriteString(terminal, question+" [y/N] ")
		answer, _ := bufio.NewReader(terminal).ReadString('\n')
		yes = slices.Contains([]string{"y", answerYes}, strings.ToLower(strings.TrimSpace(answer)))
		return nil
	})
	return yes, err
}

// option is an answer: its first letter or its word chooses it.
type option struct{ word, meaning string }

const (
	answerYes = "yes"
	answerNo  = "no"
)

// choose gives the word of the option that the user picks. No is always offered,
// and is what an empty line means.
func (d *dialog) choose(ctx context.Context, question string, options ...option) (string, error) {
	options = append(options, option{answerNo, answerNo})
	for _, o := range options {
		question += "  [" + o.word[:1] + "] " + o.meaning
	}
	for {
		line, err := d.ask(ctx, question+": ")
		typed := strings.ToLower(strings.TrimSpace(string(line)))
		if typed == "" {
			return answerNo, err
		}
		if at := slices.IndexFunc(options, func(o option) bool { return typed == o.word || typed == o.word[:1] }); at >= 0 {
			return options[at].word, nil
		}
	}
}
