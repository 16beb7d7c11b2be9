package audit

import (
	"sync"
	"time"
)

// maxPending bounds memory: past it, those who add wait for the writer.
const maxPending = 64

// Queue hands items to Write in order and in batches, off the caller's path.
type Queue[T any] struct {
	Write func([]T) error
	// Pace is the least time between writes that nobody waits for.
	Pace time.Duration

	mu      sync.Mutex
	pending []T
	written time.Time

	writing sync.Mutex
	err     error // of the latest write
}

// Add returns at once, unless the writer is far behind.
func (q *Queue[T]) Add(item T) {
	q.mu.Lock()
	q.pending = append(q.pending, item)
	waiting, due := len(q.pending), q.written.Add(q.Pace)
	q.mu.Unlock()
	switch {
	case waiting == 1:
		time.AfterFunc(time.Until(due), func() { _ = q.Flush() })
	case waiting >= maxPending:
		_ = q.Flush()
	}
}

// Flush writes what has been added and reports how the latest write went.
func (q *Queue[T]) Flush() error {
	q.writing.Lock()
	defer q.writing.Unlock()
	q.mu.Lock()
	batch := q.pending
	q.pending, q.written = nil, time.Now()
	q.mu.Unlock()
	if len(batch) > 0 {
		q.err = q.Write(batch)
	}
	return q.err
}
