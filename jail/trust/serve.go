package trust

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"slices"

	"nullray/jail/wire"
)

const (
	read   wire.Method[string, File]         = "trust.read"
	review wire.Method[wire.None, []File]    = "trust.review"
	revoke wire.Method[wire.None, wire.None] = "trust.revoke"
)

// Serve answers the agent. It can ask for trust but not give it: confirm puts the
// files before the user.
func (s Store) Serve(mux wire.Mux, confirm func(context.Context, []File) (bool, error)) {
	read.Handle(mux, func(_ context.Context, name string) (File, error) { return s.Read(name) })
	review.Handle(mux, func(ctx context.Context, _ wire.None) ([]File, error) {
		files, err := s.Present()
		if err != nil || !slices.ContainsFunc(files, func(f File) bool { return f.State != Trusted }) {
			return files, err
		}
		if yes, err := confirm(ctx, files); err != nil || !yes {
			return files, err
		}
		if err := s.Grant(files); err != nil {
			return nil, err
		}
		return s.Present()
	})
	revoke.Handle(mux, func(context.Context, wire.None) (wire.None, error) { return wire.None{}, s.Revoke() })
}

// Read is how the agent gets a project file. Most projects have none, which needs no call.
func Read(ctx context.Context, supervisor wire.Caller, workspace *os.Root, name string) (File, error) {
	if _, err := workspace.Lstat(name); errors.Is(err, fs.ErrNotExist) {
		return File{Name: name}, nil
	}
	return read.Call(ctx, supervisor, name)
}

// Review has the supervisor ask the user about the files that are not trusted, and
// gives where all of them then stand.
func Review(ctx context.Context, supervisor wire.Caller) ([]File, error) {
	return review.Call(ctx, supervisor, wire.None{})
}

// Revoke has the supervisor forget all trust in the workspace.
func Revoke(ctx context.Context, supervisor wire.Caller) error {
	_, err := revoke.Call(ctx, supervisor, wire.None{})
	return err
}
