// Package screen owns the terminal: its modes, its input, and the few rows at
// the bottom that change while the rest scrolls away as ordinary output.
package screen

import (
	"fmt"
	"os"

	"github.com/peterh/liner"
	"golang.org/x/sys/unix"
	"golang.org/x/term"

	"nullray/jail/foreground"
	"nullray/jail/protocol"
)

const (
	hideCursor = "\x1b[?25l"
	reportsOn  = "\x1b[?2004h\x1b[?1004h" // bracketed paste and focus
	mouseOn    = "\x1b[?1000h\x1b[?1006h"
	wrapOff    = "\x1b[?7l"
	wrapOn     = "\x1b[?7h"
	altOn      = "\x1b[?1049h\x1b[H"
)

func pick(on bool, text string) string {
	if on {
		return text
	}
	return ""
}

// Screen is the terminal on standard input and output.
type Screen struct {
	// Smart is false on a dumb terminal and on pipes. Those get no escape
	// sequence, and their input comes a line at a time.
	Smart bool
	// Interactive is true when a person can answer.
	Interactive bool
	// Changed is told of new modes before they are set, so that someone can
	// undo them if this process dies.
	Changed func(protocol.Modes)

	out      *os.File
	original *unix.Termios
	raw      *unix.Termios
	lost     bool // the run is ending in the background, so nothing more is drawn
	modes    protocol.Modes
	live     string // the live rows as last drawn
	pending  []byte // final rows that the next Draw writes
	midLine  bool   // a plain screen's last line is not ended
}

// New looks at the terminal and changes nothing.
func New() *Screen {
	s := &Screen{out: os.Stdout, Interactive: term.IsTerminal(unix.Stdin), Changed: func(protocol.Modes) {}}
	s.original, _ = unix.IoctlGetTermios(unix.Stdin, unix.TCGETS)
	width, _, err := term.GetSize(unix.Stdout)
	s.Smart = s.Interactive && err == nil && width >= MinWidth && liner.TerminalSupported()
	return s
}

// MinWidth is the narrowest terminal on which lines can be edited.
const MinWidth = 16

// Size is the terminal's columns and rows.
func (s *Screen) Size() (width, height int) {
	width, height, err := term.GetSize(unix.Stdout)
	if err != nil || width == 0 || height == 0 {
		return 80, 24
	}
	return width, height
}

// Enter takes the terminal: keys arrive one by one, Ctrl-C and Ctrl-Z among them.
// It is also how the terminal is taken back after another has used it.
func (s *Screen) Enter(alt bool) error {
	if !s.Smart {
		return nil
	}
	raw := *s.original
	raw.Iflag &^= unix.ICRNL | unix.INLCR | unix.IXON | unix.ISTRIP
	raw.Lflag &^= unix.ECHO | unix.ICANON | unix.IEXTEN | unix.ISIG
	raw.Cc[unix.VMIN], raw.Cc[unix.VTIME] = 1, 0
	// This comes first: in the background it stops us, before anything is written.
	s.raw = &raw
	if err := foreground.Set(unix.Stdin, unix.TCSETS, s.raw); err != nil {
		s.lost = true
		return fmt.Errorf("set up the terminal: %w", err)
	}
	s.Send(pick(s.live != "", protocol.EraseBelow+protocol.ShowCursor))
	s.live = ""
	s.set(protocol.Modes{Reports: true, Alt: alt})
	return nil
}

// Leave puts the terminal back as New found it.
func (s *Screen) Leave() {
	s.endLine()
	s.Draw(nil)
	if s.Smart {
		_, _ = s.out.WriteString(s.modes.Undo()) // even in the background, where no shell would undo them
		s.modes = protocol.Modes{}
		s.Changed(s.modes)
		foreground.Restore(unix.Stdin, s.raw, s.original)
	}
}

func (s *Screen) set(modes protocol.Modes) {
	was := s.modes
	s.modes = modes
	if modes != was {
		s.Changed(modes)
	}
	s.Send(pick(modes.Alt && !was.Alt, altOn) + pick(was.Alt && !modes.Alt, protocol.AltOff) +
		pick(modes.Mouse, mouseOn) + pick(was.Mouse && !modes.Mouse, protocol.MouseOff) + reportsOn)
}

// Send writes a control sequence of our own.
func (s *Screen) Send(sequence string) {
	if !s.lost {
		_, _ = s.out.WriteString(sequence) // a terminal that is gone ends the input too
	}
}
