package trust

import (
	"context"
	"errors"
	"io/fs"
	"os"

	"nullray/jail/wire"
)

// The agent's requests.
const (
	ReadFile    wire.Method[string, File]         = "trust.read"
	ReviewFiles wire.Method[wire.None, []File]    = "trust.review"
	RevokeAll   wire.Method[wire.None, wire.None] = "trust.revoke"
)

// Read is how the agent gets a project file. Most projects have none, which needs no call.
func Read(ctx context.Context, supervisor wire.Caller, workspace *os.Root, name string) (File, error) {
	if _, err := workspace.Lstat(name); errors.Is(err, fs.ErrNotExist) {
		return File{Name: name}, nil
	}
	return ReadFile.Call(ctx, supervisor, name)
}

// Review has the supervisor ask the user about the files that are not trusted, and
// gives where all of them then stand.
func Review(ctx context.Context, supervisor wire.Caller) ([]File, error) {
	return ReviewFiles.Call(ctx, supervisor, wire.None{})
}

// Revoke has the supervisor forget all trust in the workspace.
func Revoke(ctx context.Context, supervisor wire.Caller) error {
	_, err := RevokeAll.Call(ctx, supervisor, wire.None{})
	return err
}
