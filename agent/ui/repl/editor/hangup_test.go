package editor

import (
	"syscall"
	"testing"

	"golang.org/x/term"
)

func TestNoPromptStartsWithoutATerminal(t *testing.T) {
	if term.IsTerminal(syscall.Stdin) {
		t.Skip("stdin is a terminal; go test gives it /dev/null")
	}
	if startPrompt("> ", line{}, nil, func() bool { return true }) != nil {
		t.Error("a prompt started that could never be stopped")
	}
}
