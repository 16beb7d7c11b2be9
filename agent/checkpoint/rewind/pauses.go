package rewind

import (
	"os"
	"slices"
	"sync"
	"syscall"
	"time"

	"nullray/agent"
	"nullray/agent/checkpoint"
)

// clockLag is how far a file's time can trail the clock.
const clockLag = 25 * time.Millisecond

// pauses are the stretches of a turn in which no tool ran: the model thought, or the
// user was asked. A file that changed in one is probably the user's work.
type pauses struct {
	mu      sync.Mutex
	running int
	since   time.Time // zero while there is no pause
	past    [][2]time.Time
}

func (p *pauses) observe(event agent.Event) {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch event.(type) {
	case agent.CallStarted:
		p.running++
	case agent.Decided:
		p.end()
	case agent.CallEnded:
		if p.running--; p.running == 0 && p.since.IsZero() {
			p.since = time.Now()
		}
	}
}

func (p *pauses) end() {
	if !p.since.IsZero() {
		p.past = append(p.past, [2]time.Time{p.since, time.Now().Add(-clockLag)})
	}
	p.since = time.Time{}
}

// restart forgets the pauses so far, and begins one.
func (p *pauses) restart() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.past, p.since = nil, time.Now()
}

// interrupt ends the present pause, for work that is no tool call.
func (p *pauses) interrupt() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.end()
}

// touched lists the changed files that were last written in a pause.
func (p *pauses) touched(root *os.Root, changes []checkpoint.Change) (paths []string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, c := range changes {
		info, err := root.Lstat(c.Path)
		if err != nil || info.IsDir() {
			continue
		}
		changed := time.Unix(info.Sys().(*syscall.Stat_t).Ctim.Unix())
		within := func(pause [2]time.Time) bool { return changed.After(pause[0]) && changed.Before(pause[1]) }
		if slices.ContainsFunc(p.past, within) || !p.since.IsZero() && changed.After(p.since) {
			paths = append(paths, c.Path)
		}
	}
	return paths
}
