package shell

import (
	"strings"
	"sync"
	"time"

	"nullray/sandbox/excerpt"
)

const (
	tailSize = 16 << 10
	// tailDelay keeps a quick command's output from flashing by before its result.
	tailDelay = 500 * time.Millisecond
)

// tail keeps the end of a command's output for the user, whatever the model has taken of it.
type tail struct {
	began time.Time

	mu   sync.Mutex
	kept []byte
}

func (t *tail) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.kept = excerpt.KeepEnd(t.kept, p, tailSize)
	return len(p), nil
}

// lines gives the last n as a terminal would have left them: a progress bar is its latest state.
func (t *tail) lines(n int) []string {
	t.mu.Lock()
	text := string(t.kept[max(0, len(t.kept)-tailSize):])
	t.mu.Unlock()
	text = strings.TrimRight(plainText(text), "\r\n")
	if text == "" {
		return nil
	}
	lines := strings.Split(text, "\n")
	lines = lines[max(0, len(lines)-n):]
	for i, line := range lines {
		line = strings.TrimRight(line, "\r")
		lines[i] = line[strings.LastIndexByte(line, '\r')+1:]
	}
	return lines
}

// follow makes t the output that Tail shows, until end is called.
func (s *Shell) follow(t *tail) (end func()) {
	s.followed.Store(t)
	return func() { s.followed.Store(nil) }
}

// Tail gives the last n lines of the command that a call is waiting for.
func (s *Shell) Tail(n int) []string {
	if t := s.followed.Load(); t != nil && time.Since(t.began) > tailDelay {
		return t.lines(n)
	}
	return nil
}
