package mediator

import "testing"

// With the listener closed, every call of every command would give ENOSYS.
func TestADismissedReceiverIsNotTheLast(t *testing.T) {
	l := &listener{fd: -1}
	l.threads.Store(1)
	l.serving.Store(7)
	if l.dismiss(6) || l.threads.Load() != 1 {
		t.Fatalf("a receiver that had gone on was dismissed, or %d threads are counted", l.threads.Load())
	}
	if !l.dismiss(7) {
		t.Fatal("a receiver that was held up was not dismissed")
	}
	l.uncount() // it ends before its successor has started
	if l.threads.Load() != 1 {
		t.Errorf("%d threads are counted", l.threads.Load())
	}
}
