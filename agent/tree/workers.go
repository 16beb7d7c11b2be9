package tree

import (
	"runtime"
	"sync"
)

// Workers spreads a recursive walk over the processors.
type Workers chan struct{}

// NewWorkers makes room for more goroutines than processors, since those that
// wait for their subfolders keep their place.
func NewWorkers() Workers { return make(Workers, min(2*runtime.GOMAXPROCS(0), 16)) }

// Do runs job as part of group: in another goroutine if there is room, else at once.
func (w Workers) Do(group *sync.WaitGroup, job func()) {
	select {
	case w <- struct{}{}:
		group.Go(func() {
			defer func() { <-w }()
			job()
		})
	default:
		job()
	}
}
