// Package role is what the jailed processes share in answering calls.
package role

import (
	"context"
	"fmt"
	"os"

	"nullray/jail/wire"
)

// Before makes each call now in the table wait for check, and fail if it fails.
func Before(mux wire.Mux, check func() error) {
	for name, handle := range mux {
		mux[name] = func(ctx context.Context, body []byte, files wire.Files) ([]byte, wire.Files, error) {
			if err := check(); err != nil {
				files.Close()
				return nil, nil, err
			}
			return handle(ctx, body, files)
		}
	}
}

// Connect opens a role's socket to the supervisor. A call can arrive before that has
// returned, so none is answered until keep has been given the connection.
func Connect(name string, socket *os.File, calls wire.Mux, keep func(*wire.Conn)) error {
	kept := make(chan struct{})
	Before(calls, func() error {
		<-kept
		return nil
	})
	conn, err := wire.Open(socket, calls)
	if err != nil {
		return fmt.Errorf("the %s role is for nullray's own use: %w", name, err)
	}
	keep(conn)
	close(kept)
	return nil
}
