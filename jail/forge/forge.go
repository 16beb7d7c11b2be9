// Package forge is the cell's half of the networked vcs tools. It checks the agent's request, and
// makes the command lines. Git works in a new, empty repository that borrows the workspace's
// objects, so the workspace's configuration, hooks and files have no say.
package forge

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"strings"
	"time"

	"nullray/jail/cell"
	"nullray/jail/cell/capture"
	"nullray/jail/protocol"
	"nullray/jail/wire"
)

const (
	commandTimeout = 30 * time.Minute
	maxOutput      = 8 << 20
)

// Serve adds the calls, whose commands run in own. They give nothing to an agent that makes them
// of one of its cells: the credentials come with the call.
func Serve(mux wire.Mux, own *capture.Client) {
	serve(mux, own, protocol.Push, (*job).push)
	serve(mux, own, protocol.Fetch, (*job).fetch)
	serve(mux, own, protocol.OpenPull, (*job).openPull)
	serve(mux, own, protocol.ReadForge, (*job).read)
}

// job is one request's work.
type job struct {
	cell   *capture.Client
	remote protocol.Remote
	files  wire.Files
	dir    string // new and empty; also the home
	env    []string
}

func serve[Request, Reply any](mux wire.Mux, own *capture.Client, method wire.Method[Request, Reply], do func(*job, context.Context, Request) (Reply, error)) {
	protocol.InCell(method).HandleFiles(mux, func(ctx context.Context, given protocol.VCSJob[Request], files wire.Files) (reply Reply, _ wire.Files, err error) {
		defer files.Close()
		j := &job{cell: own, remote: given.Remote, files: files}
		dir, err := j.output(ctx, "", "mktemp", "-d")
		if err != nil {
			return reply, nil, err
		}
		j.dir = strings.TrimSpace(string(dir))
		j.env = []string{"HOME=" + j.dir, "GIT_CONFIG_GLOBAL=/dev/null"}
		reply, err = do(j, ctx, given.Request)
		if !j.remote.Confined {
			_, _ = j.output(context.WithoutCancel(ctx), "", "rm", "-rf", "--", j.dir)
		}
		return reply, nil, err
	})
}

// run gives what the command said on stderr, which with an error is part of that.
func (j *job) run(ctx context.Context, stdin string, stdout io.Writer, argv ...string) (string, error) {
	stderr := capture.Buffer{Limit: maxOutput}
	command := cell.Command{Argv: argv, Dir: j.dir, Env: j.env, Timeout: commandTimeout}
	result, err := j.cell.Capture(ctx, command, strings.NewReader(stdin), stdout, &stderr)
	said := strings.TrimSpace(string(stderr.Kept))
	switch {
	case err != nil:
	case result.Status == 127:
		err = fmt.Errorf("%s is not installed, or only in a folder that commands can write to", argv[0])
	case result.Status != 0 || result.Cap != "":
		err = fmt.Errorf("%s %s failed: %s", argv[0], argv[1], cmp.Or(said, strings.Join(result.Notes, "; ")))
	}
	return said, err
}

func (j *job) output(ctx context.Context, stdin string, argv ...string) ([]byte, error) {
	stdout := capture.Buffer{Limit: maxOutput}
	_, err := j.run(ctx, stdin, &stdout, argv...)
	if stdout.Cut {
		return nil, fmt.Errorf("%s gave over %d MiB", argv[0], maxOutput>>20)
	}
	return stdout.Kept, err
}
