package elevate

import (
	"fmt"
	"sync"
)

const excerptHalf = 12 << 10

// excerpt keeps the start and the end of a program's output.
type excerpt struct {
	mu         sync.Mutex
	head, tail []byte
	dropped    int64
}

func (e *excerpt) Write(p []byte) (int, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	fits := min(len(p), excerptHalf-len(e.head))
	e.head, e.tail = append(e.head, p[:fits]...), append(e.tail, p[fits:]...)
	if extra := len(e.tail) - excerptHalf; extra > 0 {
		e.tail, e.dropped = append(e.tail[:0], e.tail[extra:]...), e.dropped+int64(extra)
	}
	return len(p), nil
}

func (e *excerpt) String() string {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.dropped > 0 {
		return fmt.Sprintf("%s\n[%d bytes left out]\n%s", e.head, e.dropped, e.tail)
	}
	return string(e.head) + string(e.tail)
}
