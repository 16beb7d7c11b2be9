package inside

import (
	"context"
	"sync"
	"time"

	"nullray/jail/cell"
	"nullray/sandbox/cgroup"
)

const watchInterval = 25 * time.Millisecond

// watch enforces the caps and renews the guards while the cell holds a process.
func (r *runner) watch() {
	for pause := watchInterval; ; {
		r.awaitOccupiedFor(pause)
		began := time.Now()
		r.jail.Watch()
		r.mu.Lock()
		r.jail.MindLinks()
		r.mu.Unlock()
		// Measuring many processes takes long; it gets a twentieth of a processor at most.
		pause = min(max(watchInterval, 20*time.Since(began)), time.Second)
	}
}

// glance keeps the floor of free space, at a pace that no slower look may hold up.
func (r *runner) glance() {
	for {
		r.awaitOccupied()
		time.Sleep(r.jail.Meter.Glance())
	}
}

// awaitOccupied says since when the cell has held a process without a break.
func (r *runner) awaitOccupied() time.Time {
	r.mu.Lock()
	defer r.mu.Unlock()
	for !r.occupied {
		r.changed.Wait()
	}
	return r.occupiedSince
}

// awaitOccupiedFor passes over shorter commands, since the guards are renewed before and after each.
func (r *runner) awaitOccupiedFor(span time.Duration) {
	time.Sleep(span)
	for left := span; left > 0; {
		left = span - time.Since(r.awaitOccupied())
		time.Sleep(left)
	}
}

// missedCap names a cap that was hit in the background, between the last command and the one that began at before.
func (r *runner) missedCap(before cgroup.Counts) []string {
	now := r.jail.Meter.Count()
	r.mu.Lock()
	defer r.mu.Unlock()
	hit := cell.Cap(before.Since(r.reported))
	r.reported = now
	if hit == "" {
		return nil
	}
	return []string{"before this command, " + cell.CapNote(hit, r.jail.Policy.Limits, 0)}
}

// clock times commands, leaving out the time for which the supervisor held the cell.
type clock struct {
	mu        sync.Mutex
	heldSince time.Time
	held      time.Duration
}

func (c *clock) hold(held bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.held, c.heldSince = c.heldLocked(), (time.Time{})
	if held {
		c.heldSince = time.Now()
	}
}

// awaitRelease keeps a command from starting in a cell that is held.
func (c *clock) awaitRelease(ctx context.Context) {
	for ctx.Err() == nil {
		c.mu.Lock()
		free := c.heldSince.IsZero()
		c.mu.Unlock()
		if free {
			return
		}
		time.Sleep(watchInterval)
	}
}

func (c *clock) heldLocked() time.Duration {
	if c.heldSince.IsZero() {
		return c.held
	}
	return c.held + time.Since(c.heldSince)
}

// after is closed when span has run. It never is if span is zero.
func (c *clock) after(span time.Duration) (expired <-chan struct{}, release func()) {
	if span <= 0 {
		return nil, func() {}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	done := make(chan struct{})
	deadline := time.Now().Add(span - c.heldLocked())
	var timer *time.Timer
	timer = time.AfterFunc(span, func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		if left := time.Until(deadline) + c.heldLocked(); left > 0 {
			timer.Reset(max(left, watchInterval))
		} else {
			close(done)
		}
	})
	return done, func() { timer.Stop() }
}
