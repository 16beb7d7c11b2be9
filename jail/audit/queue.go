package audit

import (
	"sync"
	"time"
)

// maxPending bounds memory: past it, those who add wait for the writer.
const maxPending = 64

// queue hands items to write in order and in batches, off the caller's path.
type queue[T any] struct {
	write func([]T) error
	// pace is the least time between writes that nobody waits for.
	pace time.Duration

	mu      sync.Mutex
	pending []T
	written time.Time

	writing sync.Mutex
	err     error // of the latest write
}

func (q *queue[T]) add(item T) {
	q.mu.Lock()
	q.pending = append(q.pending, item)
	waiting, due := len(q.pending), q.written.Add(q.pace)
	q.mu.Unlock()
	switch {
	case waiting == 1:
		time.AfterFunc(time.Until(due), func() { _ = q.flush() })
	case waiting >= maxPending:
		_ = q.flush()
	}
}

// flush writes what has been added and reports how the latest write went.
func (q *queue[T]) flush() error {
	q.writing.Lock()
	defer q.writing.Unlock()
	q.mu.Lock()
	batch := q.pending
	q.pending, q.written = nil, time.Now()
	q.mu.Unlock()
	if len(batch) > 0 {
		q.err = q.write(batch)
	}
	return q.err
}
