package proxy

import (
	"context"
	"errors"
	"net"
	"sync"

	"nullray/jail/wire"
)

// maxClients bounds the memory and the descriptors that a cell can take. Further clients wait their turn.
const maxClients = 512

// clients is a listener of the connections that the supervisor hands over.
type clients struct {
	waiting chan net.Conn
	slots   chan struct{}
	closed  chan struct{}
}

// client gives its slot back when it is closed.
type client struct {
	net.Conn
	release func()
}

func (c *client) Close() error {
	c.release()
	return c.Conn.Close()
}

func newClients() *clients {
	return &clients{waiting: make(chan net.Conn, maxClients), slots: make(chan struct{}, maxClients), closed: make(chan struct{})}
}

// admit waits for a slot.
func (l *clients) admit(ctx context.Context, files wire.Files) (*client, error) {
	conn, err := asConn(files)
	if err != nil {
		return nil, err
	}
	select {
	case l.slots <- struct{}{}:
		return &client{conn, sync.OnceFunc(func() { <-l.slots })}, nil
	case <-ctx.Done():
		return nil, errors.Join(ctx.Err(), conn.Close())
	}
}

func asConn(files wire.Files) (net.Conn, error) {
	defer files.Close()
	if len(files) != 1 {
		return nil, errors.New("no connection came with the message")
	}
	return net.FileConn(files[0])
}

func (l *clients) Accept() (net.Conn, error) {
	select {
	case conn := <-l.waiting:
		return conn, nil
	case <-l.closed:
		return nil, net.ErrClosed
	}
}

func (l *clients) Close() error {
	close(l.closed)
	return nil
}

func (l *clients) Addr() net.Addr { return new(net.TCPAddr) }
