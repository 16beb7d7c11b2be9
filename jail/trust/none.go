package trust

import (
	"context"
	"errors"

	"nullray/jail/wire"
)

// ServeNone answers the agent as if the project had no files of its own, and gives no
// trust. Not even its deny rules count: in a hunt they would hide code.
func ServeNone(mux wire.Mux) {
	read.Handle(mux, func(_ context.Context, name string) (File, error) { return File{Name: name}, nil })
	review.Handle(mux, func(context.Context, wire.None) ([]File, error) {
		return nil, errors.New("a hunt trusts nothing in the repository")
	})
}
