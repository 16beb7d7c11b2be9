// Package excerpt keeps the start and the end of a command's output.
package excerpt

import (
	"bytes"
	"fmt"
	"sync"
)

// The end gets more room than the start, since errors come last.
const (
	headSize = 8 << 10
	tailSize = 23 << 10
	// A cut moves this far, at most, to the end of a line.
	longestLine = 2000
)

// Writer takes a stream in constant memory. The zero value is ready, and it is safe
// for concurrent use.
type Writer struct {
	mu         sync.Mutex
	head, tail []byte
	total      int64
}

func (w *Writer) Write(p []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.total += int64(len(p))
	room := min(headSize-len(w.head), len(p))
	w.head = append(w.head, p[:room]...)
	w.tail = KeepEnd(w.tail, p[room:], tailSize)
	return len(p), nil
}

// Take returns what was written since the last Take, in under 32 KiB.
func (w *Writer) Take() string {
	w.mu.Lock()
	defer w.mu.Unlock()
	head, tail, total := w.head, lastBytes(w.tail, tailSize), w.total
	w.head, w.tail, w.total = nil, nil, 0
	if int64(len(head)+len(tail)) == total {
		return string(head) + string(tail)
	}
	if at := bytes.LastIndexByte(head, '\n'); at >= len(head)-longestLine {
		head = head[:at]
	}
	if at := bytes.IndexByte(tail, '\n'); at >= 0 && at < longestLine {
		tail = tail[at+1:]
	}
	return fmt.Sprintf("%s\n[... %d bytes left out ...]\n%s", head, total-int64(len(head)+len(tail)), tail)
}

// Head is the start of the stream itself, not a copy, so that a secret in it can be wiped.
func (w *Writer) Head() []byte {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.head
}

// KeepEnd appends a chunk to the end of a stream. It keeps the last size bytes at least, and twice that at most.
func KeepEnd(end, chunk []byte, size int) []byte {
	end = append(end, lastBytes(chunk, size)...)
	if len(end) > 2*size {
		end = append(end[:0], lastBytes(end, size)...)
	}
	return end
}

func lastBytes(p []byte, n int) []byte { return p[max(0, len(p)-n):] }
