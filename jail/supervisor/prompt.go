package supervisor

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"strings"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
	"golang.org/x/term"

	"nullray/sandbox/safetext"
)

const keyInterrupt = 0x03

var errInterrupted = errors.New("the user interrupted it")

// dialog is the supervisor's own exchange with the user.
type dialog struct {
	terminal *os.File
	lines    chan []byte
}

// prompt is the one way in which the supervisor asks the user anything. It runs talk
// while the agent and the commands are stopped. Its context ends at Ctrl-C or Ctrl-D.
func (r *run) prompt(ctx context.Context, talk func(context.Context, *dialog) error) error {
	return r.lendTerminal(func(terminal *os.File) error {
		d := &dialog{terminal, make(chan []byte, 1)}
		// Ctrl-C ends a line instead of raising a signal, so it cancels this exchange alone.
		_, err := changeModes(terminal, unix.TCSETS, func(modes *unix.Termios) {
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

// Ask reads a line.
func (d *dialog) Ask(ctx context.Context, prompt string) ([]byte, error) {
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
func (r *run) askYesNo(ctx context.Context, question string) (yes bool, err error) {
	err = r.prompt(ctx, func(ctx context.Context, user *dialog) error {
		line, _ := user.Ask(ctx, question+" [y/N] ")
		yes = option{word: answerYes}.isChosenBy(line)
		return nil
	})
	return yes, err
}

// canAsk reports whether somebody is there to answer in mid-run.
func (r *run) canAsk() bool { return r.is(repl) && term.IsTerminal(syscall.Stdin) }

// Tell shows a line.
func (d *dialog) Tell(line string) { d.say(line + "\n") }

// Password reads a line without echo.
func (d *dialog) Password(ctx context.Context, prompt string) ([]byte, error) {
	echoing, err := changeModes(d.terminal, unix.TCSETS, func(modes *unix.Termios) { modes.Lflag = modes.Lflag&^unix.ECHO | unix.ECHONL })
	if err != nil {
		return nil, err
	}
	defer func() { _, _ = changeModes(d.terminal, unix.TCSETS, func(modes *unix.Termios) { *modes = echoing }) }()
	return d.Ask(ctx, prompt)
}

// option is an answer: its first letter or its word chooses it.
type option struct{ word, meaning string }

func (o option) isChosenBy(line []byte) bool {
	typed := strings.ToLower(strings.TrimSpace(string(line)))
	return typed == o.word || typed == o.word[:1]
}

const (
	answerYes    = "yes"
	answerNo     = "no"
	answerRun    = "run"
	answerAlways = "always"
)

// choose gives the word of the option that the user picks. No is always offered,
// and is what an empty line means.
func (d *dialog) choose(ctx context.Context, question string, options ...option) (string, error) {
	options = append(options, option{answerNo, answerNo})
	for _, o := range options {
		question += "  [" + o.word[:1] + "] " + o.meaning
	}
	for {
		line, err := d.Ask(ctx, question+": ")
		if len(bytes.TrimSpace(line)) == 0 {
			return answerNo, err
		}
		for _, o := range options {
			if o.isChosenBy(line) {
				return o.word, nil
			}
		}
	}
}
