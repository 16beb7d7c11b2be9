package proxy

import (
	"bufio"
	"net"
	"sync"
	"time"
)

// TLS reads and writes one record of 16 KiB at a time, and a system call for each costs more than the cipher.

const batchSize = 128 << 10

// readAhead is a connection that takes several records from the kernel at once.
type readAhead struct {
	net.Conn
	buffered *bufio.Reader
}

func newReadAhead(conn net.Conn) readAhead {
	return readAhead{conn, bufio.NewReaderSize(conn, batchSize)}
}

func (r readAhead) Read(p []byte) (int, error) { return r.buffered.Read(p) }

// writeBehind is a connection that sends at once, and gathers what is written while it does. An error shows at the next Write.
type writeBehind struct {
	net.Conn

	mu       sync.Mutex
	changed  sync.Cond
	gathered []byte
	spare    []byte
	sending  bool
	err      error
}

func newWriteBehind(conn net.Conn) *writeBehind {
	w := &writeBehind{Conn: conn}
	w.changed.L = &w.mu
	return w
}

func (w *writeBehind) Write(p []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for len(w.gathered) >= batchSize && w.err == nil {
		w.changed.Wait()
	}
	if w.err != nil {
		return 0, w.err
	}
	w.gathered = append(w.gathered, p...)
	if !w.sending {
		w.sending = true
		go w.send()
	}
	return len(p), nil
}

func (w *writeBehind) send() {
	w.mu.Lock()
	defer w.mu.Unlock()
	for len(w.gathered) > 0 && w.err == nil {
		batch := w.gathered
		w.gathered = w.spare[:0]
		w.changed.Broadcast()
		w.mu.Unlock()
		_, err := w.Conn.Write(batch)
		w.mu.Lock()
		w.spare, w.err = batch, err
	}
	w.sending = false
	w.changed.Broadcast()
}

func (w *writeBehind) flush() {
	w.mu.Lock()
	defer w.mu.Unlock()
	for w.sending {
		w.changed.Wait()
	}
}

// SetWriteDeadline applies only to later writes. TLS ends with a deadline that has passed.
func (w *writeBehind) SetWriteDeadline(deadline time.Time) error {
	w.flush()
	return w.Conn.SetWriteDeadline(deadline)
}

func (w *writeBehind) Close() error {
	w.flush()
	return w.Conn.Close()
}
