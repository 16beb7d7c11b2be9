package supervisor

import (
	"context"
	"slices"
	"sync"
)

// maxHeldNotices is how far the REPL may fall behind before lines go to stderr again.
const maxHeldNotices = 1000

// notices are the supervisor's lines for the user. While the REPL draws they wait for it
// to show them, since on stderr they would land in its live rows.
type notices struct {
	mu      sync.Mutex
	arrived chan struct{} // nil unless lines are held
	held    []string      // until the REPL says that it has shown them
}

func (n *notices) add(line string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.arrived == nil || len(n.held) == maxHeldNotices {
		notice(line)
		return
	}
	n.held = append(n.held, line)
	select {
	case n.arrived <- struct{}{}:
	default:
	}
}

// hold keeps lines for await, until release prints those that were never shown.
func (n *notices) hold() (release func()) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.arrived = make(chan struct{}, 1)
	return func() {
		n.mu.Lock()
		defer n.mu.Unlock()
		for _, line := range n.held {
			notice(line)
		}
		n.arrived, n.held = nil, nil
	}
}

// await forgets the lines that were shown, and waits for more.
func (n *notices) await(ctx context.Context, shown int) ([]string, error) {
	for ; ctx.Err() == nil; shown = 0 {
		n.mu.Lock()
		n.held = n.held[min(max(shown, 0), len(n.held)):]
		lines, arrived := slices.Clone(n.held), n.arrived
		n.mu.Unlock()
		if len(lines) > 0 {
			return lines, nil
		}
		select {
		case <-arrived:
		case <-ctx.Done():
		}
	}
	return nil, ctx.Err()
}
