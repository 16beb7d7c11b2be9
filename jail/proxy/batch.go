package proxy

import (
	"bufio"
	"crypto/tls"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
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

// sendGathering is RoundTrip, but a Read of the body gives all the records that have come. Passed on
// one by one, each would become three: a chunk's size, its data and its end.
func sendGathering(transport *http.Transport, r *http.Request) (*http.Response, error) {
	var from readAhead
	trace := &httptrace.ClientTrace{GotConn: func(got httptrace.GotConnInfo) {
		if secured, ok := got.Conn.(*tls.Conn); ok {
			from, _ = secured.NetConn().(readAhead)
		}
	}}
	reply, err := transport.RoundTrip(r.WithContext(httptrace.WithClientTrace(r.Context(), trace)))
	if err == nil && from.buffered != nil && reply.StatusCode == http.StatusOK && reply.Body != http.NoBody {
		reply.Body = gathering{reply.Body, from}
	}
	return reply, err
}

type gathering struct {
	io.ReadCloser
	from readAhead
}

// Read goes on only while a whole record is at hand, so it never waits with data that it could give.
func (g gathering) Read(p []byte) (total int, _ error) {
	const largestRecord = 18 << 10
	for {
		n, err := g.ReadCloser.Read(p[total:])
		total += n
		if err != nil || total == len(p) || g.from.buffered.Buffered() < largestRecord {
			return total, err
		}
	}
}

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
