// Package terminal runs a program on a pty, types at it, and reads its screen as
// a person would see it.
package terminal

import (
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"
)

// The size of a new terminal.
const (
	Width  = 100
	Height = 30
)

// Keys, for Send.
const (
	Enter    = "\r"
	Tab      = "\t"
	ShiftTab = "\x1b[Z"
	Escape   = "\x1b"
	Up       = "\x1b[A"
	Left     = "\x1b[D"
	CtrlC    = "\x03"
	CtrlD    = "\x04"
	CtrlZ    = "\x1a"
)

const patience = 60 * time.Second

// Terminal is a running program and what it has drawn.
type Terminal struct {
	Cmd *exec.Cmd

	t             testing.TB
	master, slave *os.File
	original      *unix.Termios
	exited        chan struct{}
	entered       bool // the last key was Enter

	mu     sync.Mutex
	screen *emulator
	raw    []byte
}

// Start runs cmd in a session of its own, with the pty as its terminal and as each
// stream that it has none for. TERM is xterm-256color unless cmd.Env sets it.
func Start(t testing.TB, cmd *exec.Cmd) *Terminal {
	t.Helper()
	master, slave, err := pty.Open()
	if err != nil {
		t.Fatal(err)
	}
	term := &Terminal{Cmd: cmd, t: t, master: master, slave: slave, exited: make(chan struct{}), screen: newEmulator(Width, Height)}
	term.Resize(Width, Height)
	term.original = term.Termios()
	cmd.Env = append([]string{"TERM=xterm-256color"}, cmd.Environ()...)
	cmd.Stdin = slave
	if cmd.Stdout == nil {
		cmd.Stdout = slave
	}
	if cmd.Stderr == nil {
		cmd.Stderr = slave
	}
	if cmd.SysProcAttr == nil {
		cmd.SysProcAttr = &syscall.SysProcAttr{}
	}
	cmd.SysProcAttr.Setsid, cmd.SysProcAttr.Setctty = true, true
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	go term.read()
	go func() { _ = cmd.Wait(); close(term.exited) }()
	t.Cleanup(func() {
		_ = cmd.Process.Kill()
		<-term.exited
		slave.Close()
		master.Close()
	})
	return term
}

func (term *Terminal) read() {
	buffer := make([]byte, 32<<10)
	for {
		n, err := term.master.Read(buffer)
		term.mu.Lock()
		term.raw = append(term.raw, buffer[:n]...)
		term.screen.write(buffer[:n])
		term.mu.Unlock()
		if err != nil {
			return
		}
	}
}

// Send types keys.
func (term *Terminal) Send(keys string) {
	term.t.Helper()
	// Two lines in one read would be taken for a paste. A program may also leave a line unread.
	for limit := time.Now().Add(5 * time.Second); term.entered && term.hasUnread() && time.Now().Before(limit); {
		time.Sleep(time.Millisecond)
	}
	if _, err := term.master.WriteString(keys); err != nil {
		term.t.Fatal(err)
	}
	term.entered = strings.HasSuffix(keys, Enter)
}

func (term *Terminal) hasUnread() bool {
	ready, _ := unix.Poll([]unix.PollFd{{Fd: int32(term.slave.Fd()), Events: unix.POLLIN}}, 0)
	return ready != 0
}

// Line types text and Enter.
func (term *Terminal) Line(text string) { term.t.Helper(); term.Send(text + Enter) }

// Paste sends text as a terminal in bracketed-paste mode does.
func (term *Terminal) Paste(text string) {
	term.t.Helper()
	term.Send("\x1b[200~" + strings.ReplaceAll(text, "\n", "\r") + "\x1b[201~")
}

// Answer waits until the REPL's question takes keys, and answers it.
func (term *Terminal) Answer(text string) {
	term.t.Helper()
	const invitation = "type one, then Enter"
	term.Until("a question", func() bool { return strings.Contains(term.Screen(), invitation) })
	answered := strings.Count(term.Text(), "\n└ ")
	term.Line(text)
	term.Until("the answer to be taken", func() bool { return strings.Count(term.Text(), "\n└ ") > answered })
}

// Idle waits until the REPL shows an empty prompt and nothing runs.
func (term *Terminal) Idle() {
	term.t.Helper()
	term.Until("an idle prompt", func() bool {
		term.mu.Lock()
		defer term.mu.Unlock()
		return term.screen.modes[cursorShown] && strings.HasSuffix(term.screen.text(0), "\n>")
	})
}

// Expect waits for text, anywhere on the screen or in the scrollback.
func (term *Terminal) Expect(text string) {
	term.t.Helper()
	term.Until("the text "+text, func() bool { return strings.Contains(term.Text(), text) })
}

// Press sends keys, gives any answers, and waits for text to show once more.
func (term *Terminal) Press(keys, text string, answers ...string) {
	term.t.Helper()
	seen := strings.Count(term.Text(), text)
	term.Send(keys)
	for _, answer := range answers {
		term.Answer(answer)
	}
	term.Until("the text "+text, func() bool { return strings.Count(term.Text(), text) > seen })
}

// Complete is Press for a line, after which the prompt returns.
func (term *Terminal) Complete(line, text string, answers ...string) {
	term.t.Helper()
	term.Press(line+Enter, text, answers...)
	term.Idle()
}

// Say types a line, and waits for text anywhere and then for the prompt.
func (term *Terminal) Say(line, text string) {
	term.t.Helper()
	term.Line(line)
	term.Expect(text)
	term.Idle()
}

// Prompt waits for the prompt, types a line, and waits for text anywhere.
func (term *Terminal) Prompt(line, text string) {
	term.t.Helper()
	term.Idle()
	term.Line(line)
	term.Expect(text)
}

// Until waits for a condition, and fails with the screen if it does not come.
func (term *Terminal) Until(what string, holds func() bool) {
	term.t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(2 * time.Millisecond) {
		select {
		case <-term.exited: // only what is left in the pty can still come
			if soon := time.Now().Add(patience / 10); soon.Before(deadline) {
				deadline = soon
			}
		default:
		}
		if time.Now().After(deadline) {
			term.t.Fatalf("waited in vain for %s; the terminal shows:\n%s", what, term.Text())
		}
	}
}

// Wait waits for the program to end, and gives its status as a shell would.
func (term *Terminal) Wait() int {
	term.t.Helper()
	select {
	case <-term.exited:
	case <-time.After(patience):
		term.t.Fatalf("the program did not end; the terminal shows:\n%s", term.Text())
	}
	// Once this has come through, so has all that the program wrote.
	const drained = "\x1b]drained\a"
	_, _ = term.slave.WriteString(drained)
	term.Until("the last output", func() bool { return strings.Contains(term.Raw(), drained) })
	term.mu.Lock()
	defer term.mu.Unlock()
	term.raw = []byte(strings.Replace(string(term.raw), drained, "", 1))
	if status := term.Cmd.ProcessState.Sys().(syscall.WaitStatus); status.Signaled() {
		return 128 + int(status.Signal())
	}
	return term.Cmd.ProcessState.ExitCode()
}

// Text is the scrollback and the screen, without styles or trailing space.
func (term *Terminal) Text() string {
	term.mu.Lock()
	defer term.mu.Unlock()
	return term.screen.text(0)
}

// Screen is Text without the scrollback.
func (term *Terminal) Screen() string {
	term.mu.Lock()
	defer term.mu.Unlock()
	return term.screen.text(term.screen.top)
}

// Raw is every byte that the program has written.
func (term *Terminal) Raw() string {
	term.mu.Lock()
	defer term.mu.Unlock()
	return string(term.raw)
}

// Modes lists the private modes that are set. On a fresh terminal those are 7 and 25: wrapping and the cursor.
func (term *Terminal) Modes() (set []int) {
	term.mu.Lock()
	defer term.mu.Unlock()
	for mode, on := range term.screen.modes {
		if on {
			set = append(set, mode)
		}
	}
	slices.Sort(set)
	return set
}

// Termios is the state of the terminal's driver.
func (term *Terminal) Termios() *unix.Termios {
	term.t.Helper()
	state, err := unix.IoctlGetTermios(int(term.master.Fd()), unix.TCGETS)
	if err != nil {
		term.t.Fatal(err)
	}
	return state
}

// Restored reports whether the driver and the modes are as they were at the start.
func (term *Terminal) Restored() bool {
	term.t.Helper()
	return *term.Termios() == *term.original && slices.Equal(term.Modes(), []int{wraps, cursorShown})
}

// Resize changes the window. Text is not reflowed.
func (term *Terminal) Resize(width, height int) {
	term.t.Helper()
	term.mu.Lock()
	defer term.mu.Unlock()
	term.screen.width, term.screen.height = width, height
	if err := pty.Setsize(term.master, &pty.Winsize{Cols: uint16(width), Rows: uint16(height)}); err != nil {
		term.t.Fatal(err)
	}
}
