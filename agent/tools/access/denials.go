package access

import (
	"context"
	"errors"
	"os"
	"sync"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"nullray/agent"
	"nullray/agent/app"
	"nullray/agent/internal/phrase"
	"nullray/jail/protocol"
	"nullray/jail/wire"
)

// Denials tells the model and the user which hosts the proxy has refused. Few programs pass its own words on.
type Denials struct {
	app    *app.App
	bell   func() *os.File
	called atomic.Bool
}

// NewDenials asks the supervisor nothing yet.
func NewDenials(a *app.App) *Denials {
	return &Denials{app: a, bell: sync.OnceValue(func() *os.File {
		if _, files, _ := protocol.Bell.CallFiles(context.Background(), a.Supervisor, wire.None{}, nil); len(files) > 0 {
			return files[0]
		}
		return nil
	})}
}

func (d *Denials) collect(ctx context.Context) []protocol.Denial {
	if !rang(d.bell()) {
		return nil
	}
	return d.app.EndCommand(ctx)
}

// Explain adds those of a call to its result.
func (d *Denials) Explain(ctx context.Context, call agent.Call, result agent.Result) agent.Result {
	d.called.Store(true)
	if call.Tool.Gate >= agent.GateShell {
		for _, denial := range d.collect(ctx) {
			result.Text = phrase.WithNote(result.Text, denial.Error())
		}
	}
	return result
}

// AroundTurn ends by naming those between calls, as of background commands.
func (d *Denials) AroundTurn(ctx context.Context, prompt string, next app.TurnFunc) agent.Outcome {
	outcome := next(ctx, prompt)
	if d.called.Load() {
		for _, denial := range d.collect(ctx) {
			d.app.Notice("denied %s: %s", denial.Host, denial.Why)
		}
	}
	return outcome
}

// rang reports whether the bell, an eventfd, has rung since the last call, or may have.
func rang(bell *os.File) bool {
	raw, err := bell.SyscallConn()
	if err == nil {
		_ = raw.Control(func(fd uintptr) { _, err = unix.Read(int(fd), make([]byte, 8)) })
	}
	return !errors.Is(err, unix.EAGAIN)
}
