package wire

import (
	"context"
	"io"
	"net"
	"sync"
)

// Join copies between two connections until both are done or ctx ends, and closes them. It
// passes a half-close on. Between bare sockets the kernel splices, and no byte comes here.
func Join(ctx context.Context, a, b net.Conn) {
	closeBoth := func() {
		_ = a.Close()
		_ = b.Close()
	}
	defer closeBoth()
	defer context.AfterFunc(ctx, closeBoth)()
	pour := func(to, from net.Conn) {
		_, err := io.Copy(to, from)
		half, canHalfClose := to.(interface{ CloseWrite() error })
		if err == nil && canHalfClose {
			err = half.CloseWrite()
		}
		if err != nil || !canHalfClose {
			closeBoth()
		}
	}
	var back sync.WaitGroup
	back.Go(func() { pour(a, b) })
	pour(b, a)
	back.Wait()
}
