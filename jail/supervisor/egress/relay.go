package egress

import (
	"context"
	"errors"
	"net"
	"time"

	"nullray/jail/wire"
)

// maxRelayed keeps one listener from using up the supervisor's descriptors. Further clients wait their turn.
const maxRelayed = 512

// Relay joins each connection that listener accepts to one from dial, until ctx ends.
func Relay(ctx context.Context, listener net.Listener, dial func(context.Context) (net.Conn, error)) {
	defer context.AfterFunc(ctx, func() { _ = listener.Close() })()
	slots := make(chan struct{}, maxRelayed)
	for {
		slots <- struct{}{}
		client, err := accept(listener)
		if err != nil {
			return
		}
		go func() {
			defer func() { <-slots }()
			defer client.Close()
			if server, err := dial(ctx); err == nil {
				wire.Join(ctx, client, server)
			}
		}()
	}
}

// accept fails only once the listener is closed. It waits out a lack of descriptors.
func accept(listener net.Listener) (net.Conn, error) {
	for {
		conn, err := listener.Accept()
		if err == nil || errors.Is(err, net.ErrClosed) {
			return conn, err
		}
		time.Sleep(100 * time.Millisecond)
	}
}
