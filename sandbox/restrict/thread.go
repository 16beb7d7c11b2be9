package restrict

import "nullray/sandbox/procs"

// Thread runs functions on one OS thread. Landlock, seccomp and capabilities are
// each thread's own, and a child inherits those of the thread that forks it.
type Thread chan func()

// NewThread starts one, which ends when it is closed.
func NewThread() Thread {
	t := make(Thread)
	procs.OnOwnThread(func() {
		for work := range t {
			work()
		}
	})
	return t
}

// Do runs steps on the thread, in order.
func (t Thread) Do(steps ...func() error) error {
	done := make(chan error, 1)
	t <- func() { done <- InOrder(steps...) }
	return <-done
}

// InOrder stops at the first step that fails.
func InOrder(steps ...func() error) error {
	for _, step := range steps {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}
