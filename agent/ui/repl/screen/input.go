package screen

import (
	"bufio"
	"os"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"nullray/agent/ui/repl/keys"
)

const (
	escapeWait = 40 * time.Millisecond // between Esc and the rest of a sequence
	pasteWait  = 15 * time.Millisecond // between the lines of a paste on a dumb terminal
)

// Line is the key of a press whose text is a whole input, as a plain screen gives them.
const Line keys.Key = "line"

// Input delivers what the user does, and is closed when the input ends.
func (s *Screen) Input() <-chan keys.Press {
	presses := make(chan keys.Press, 256)
	in := os.Stdin
	go func() {
		defer close(presses)
		if s.Smart {
			readKeys(in, presses)
		} else {
			readLines(bufio.NewReader(in), s.Interactive, presses)
		}
	}()
	return presses
}

func readKeys(in *os.File, presses chan<- keys.Press) {
	var decoder keys.Decoder
	send := func(decoded []keys.Press) {
		for _, press := range decoded {
			presses <- press
		}
	}
	buffer := make([]byte, 4096)
	for {
		if decoder.Undecided() && !readable(escapeWait) {
			send(decoder.Flush())
		}
		n, err := in.Read(buffer)
		send(decoder.FeedRead(buffer[:n]))
		if err != nil {
			return
		}
	}
}

// readLines leaves editing to the terminal's driver. There, lines that come
// faster than anyone types are a paste, and so one input.
func readLines(in *bufio.Reader, interactive bool, presses chan<- keys.Press) {
	lines := bufio.NewScanner(in)
	lines.Buffer(nil, keys.MaxPaste)
	var block []string
	for lines.Scan() {
		line, continued := strings.CutSuffix(lines.Text(), `\`)
		if interactive && readable(pasteWait) {
			line, continued = lines.Text(), true
		}
		block = append(block, line)
		if !continued {
			presses <- keys.Press{Key: Line, Text: strings.Join(block, "\n")}
			block = nil
		}
	}
	if block != nil {
		presses <- keys.Press{Key: Line, Text: strings.Join(block, "\n")}
	}
	if lines.Err() == bufio.ErrTooLong { //nolint:errorlint // the scanner returns it bare
		presses <- keys.Press{Key: keys.Oversized}
	}
}

func readable(wait time.Duration) bool {
	for {
		n, err := unix.Poll([]unix.PollFd{{Fd: int32(unix.Stdin), Events: unix.POLLIN}}, int(wait.Milliseconds()))
		if err != unix.EINTR { //nolint:errorlint // an errno is never wrapped here
			return n > 0
		}
	}
}

// DropUnread discards what was typed but not yet entered on a plain screen.
func (s *Screen) DropUnread() {
	if s.Interactive && !s.Smart {
		_ = unix.IoctlSetInt(unix.Stdin, unix.TCFLSH, unix.TCIFLUSH) // fails only once the terminal is gone
	}
}
