package tree

import (
	"runtime"
	"sync"
	"sync/atomic"
)

// Workers spreads a recursive walk over the processors.
type Workers struct{ room *atomic.Int32 }

// NewWorkers makes room for more goroutines than processors, since some wait for the disk.
func NewWorkers() Workers {
	if runtime.GOMAXPROCS(0) == 1 { // as the agent starts
		runtime.SetDefaultGOMAXPROCS()
	}
	w := Workers{new(atomic.Int32)}
	w.room.Store(int32(min(2*runtime.GOMAXPROCS(0), 16)))
	return w
}

// Do runs job as part of group: in another goroutine if there is room, else at once.
func (w Workers) Do(group *sync.WaitGroup, job func()) {
	if w.room.Add(-1) < 0 {
		w.room.Add(1)
		job()
		return
	}
	group.Go(func() {
		defer w.room.Add(1)
		job()
	})
}

// Wait waits for group, and leaves its place to another meanwhile. Else a tree with one
// deep, heavy branch would come down to one goroutine, with the rest waiting above it.
func (w Workers) Wait(group *sync.WaitGroup) {
	w.room.Add(1)
	defer w.room.Add(-1)
	group.Wait()
}
