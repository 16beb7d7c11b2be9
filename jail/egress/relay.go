package egress

import (
	"context"
	"io"
	"net"
	"sync"
)

// maxConnections keeps one listener from using up the supervisor's descriptors.
// Further clients wait their turn.
const maxConnections = 512

// Relay joins each connection that listener accepts to one from dial, until ctx ends.
func Relay(ctx context.Context, listener net.Listener, dial func(context.Context) (net.Conn, error)) {
	defer context.AfterFunc(ctx, func() { _ = listener.Close() })()
	limited := limit(ctx, listener)
	for {
		client, err := limited.Accept()
		if err != nil {
			return
		}
		go func() {
			defer client.Close()
			if server, err := dial(ctx); err == nil {
				join(ctx, client, server)
			}
		}()
	}
}

// join copies both ways, passing a half-close on, and closes both ends.
func join(ctx context.Context, client, server net.Conn) {
	closeBoth := func() { _, _ = client.Close(), server.Close() }
	defer closeBoth()
	defer context.AfterFunc(ctx, closeBoth)()
	pour := func(to, from net.Conn) {
		_, err := io.Copy(to, from)
		if half, ok := to.(interface{ CloseWrite() error }); err != nil || !ok || half.CloseWrite() != nil {
			closeBoth()
		}
	}
	// Between bare sockets the kernel splices, and no byte passes through us.
	bare := client
	if counted, ok := client.(*countedConn); ok {
		bare = counted.Conn
	}
	var up sync.WaitGroup
	up.Go(func() { pour(server, bare) })
	pour(bare, server)
	up.Wait()
}

type limitedListener struct {
	net.Listener
	done  <-chan struct{}
	slots chan struct{}
}

type countedConn struct {
	net.Conn
	release func()
}

func limit(ctx context.Context, listener net.Listener) net.Listener {
	return limitedListener{listener, ctx.Done(), make(chan struct{}, maxConnections)}
}

func (l limitedListener) Accept() (net.Conn, error) {
	select {
	case l.slots <- struct{}{}:
	case <-l.done:
		return nil, net.ErrClosed
	}
	release := sync.OnceFunc(func() { <-l.slots })
	conn, err := l.Listener.Accept()
	if err != nil {
		release()
		return nil, err
	}
	return &countedConn{conn, release}, nil
}

func (c *countedConn) Close() error {
	c.release()
	return c.Conn.Close()
}
