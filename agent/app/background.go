package app

import "time"

// settleTime is longer than the first prompt takes, and shorter than anyone takes to type.
const settleTime = 150 * time.Millisecond

// Prepare does work that the first turn will want, in the background. In the REPL it
// waits a moment, so as not to compete with the first prompt for the processors.
func (a *App) Prepare(work func()) {
	if a.Headless {
		go work()
	} else {
		time.AfterFunc(settleTime, work)
	}
}
