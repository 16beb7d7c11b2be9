package shell

import (
	"context"
	"errors"
	"fmt"
	"os"
	"regexp"
	"strings"
	"sync"
	"time"

	"mvdan.cc/sh/v3/syntax"

	"nullray/jail/cell"
	"nullray/jail/cell/capture"
)

// endOfInput is Ctrl-D. A pty knows it, and it closes a pipe.
const endOfInput = "\x04"

// withInput is the line that would give a command this input from the start. The permissions
// judge that, since a shell or an interpreter runs what it is given.
func withInput(line, input string) (string, error) {
	quoted, err := syntax.Quote(input, syntax.LangBash)
	if err != nil {
		return "", errors.New("the input holds a NUL; put it in a file")
	}
	return "{ " + line + "\n} <<< " + quoted, nil
}

// ends are what joins a task to the agent.
type ends struct {
	input *os.File // the agent writes to it
	stdin *os.File // the task's
	isPTY bool     // then input also gives the output
}

func openEnds(ctx context.Context, client *capture.Client, isPTY bool) (ends, error) {
	if !isPTY {
		stdin, input, err := cell.InputPipe()
		return ends{input: input, stdin: stdin}, err
	}
	master, slave, err := client.OpenTerminal(ctx)
	if err != nil {
		return ends{}, fmt.Errorf("no pty: %w", err)
	}
	return ends{master, slave, true}, nil
}

func (e ends) send(text string) error {
	const patience = 5 * time.Second
	closes := false
	if !e.isPTY {
		text, closes = strings.CutSuffix(text, endOfInput)
	}
	_ = e.input.SetWriteDeadline(time.Now().Add(patience))
	sent, err := e.input.WriteString(text)
	switch {
	case errors.Is(err, os.ErrDeadlineExceeded):
		return fmt.Errorf("the task is not reading, and took only %d bytes of the input", sent)
	case err != nil:
		return errors.New("the task's input is closed")
	case closes:
		return e.input.Close()
	}
	return nil
}

var controlSequences = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\x1b(\[[0-?]*[ -/]*[@-~]|\][^\a\x1b]*(\a|\x1b\\)|[ -/]*[0-Z\\^-~])`)
})

// plainText is what a program printed to a terminal, without its colours and cursor moves.
func plainText(output string) string {
	return strings.ReplaceAll(controlSequences().ReplaceAllString(output, ""), "\r\n", "\n")
}
