package access

import (
	"context"
	"slices"
	"time"

	"nullray/agent"
	"nullray/agent/app"
	"nullray/jail/cell/inside"
	"nullray/jail/wire"
	"nullray/profiles/setting"
	"nullray/sandbox"
	"nullray/sandbox/procs/children"
)

// awaitListener gives the ports, beyond those given, that a cell's commands listen on. It
// waits for one as long as the cell has a process.
const awaitListener = wire.Method[[]uint16, []uint16]("access.await-listener")

const hasProcesses = wire.Method[wire.None, bool]("access.has-processes")

// HasProcesses reports whether commands have left anything running in a cell, as a task or by "&".
func HasProcesses(ctx context.Context, in wire.Caller) bool {
	has, _ := hasProcesses.Call(ctx, in, wire.None{})
	return has
}

func awaitNewPorts(ctx context.Context, files *inside.Files, known []uint16) ([]uint16, error) {
	const soonest, latest = 100 * time.Millisecond, 3 * time.Second
	for pause := soonest; children.Exist(); pause = min(pause+soonest, latest) {
		ports := slices.DeleteFunc(files.ListeningPorts(), func(port uint16) bool { return slices.Contains(known, port) })
		if len(ports) > 0 {
			return ports, nil
		}
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(pause):
		}
	}
	return nil, nil
}

// PortOffer tells the user, once for each port, how to reach a server that a command has left running.
type PortOffer struct {
	App *app.App

	offered []uint16 // the watch has it while there is one
	stop    func()
}

// AroundCall watches between commands only, so that the brief servers of a test suite go unmentioned.
func (o *PortOffer) AroundCall(ctx context.Context, call agent.Call, next agent.Runner) agent.Result {
	if o.App.Headless || o.App.Parent != nil || call.Tool.Name != "run_shell" {
		return next(ctx, call)
	}
	if o.stop != nil {
		o.stop()
	}
	result := next(ctx, call)
	if o.App.Cell() != o.App.EditCell { // the only one whose ports can be published
		return result
	}
	// The watch keeps to this cell, and so never starts another.
	life, end := context.WithCancel(context.WithoutCancel(ctx))
	ended := make(chan struct{})
	o.stop = func() { end(); <-ended }
	go func() {
		defer close(ended)
		if conn, err := o.App.EditCell.Connection(life); err == nil {
			o.watch(life, conn)
		}
	}()
	return result
}

func (o *PortOffer) watch(ctx context.Context, cell *wire.Conn) {
	for {
		ports, _ := awaitListener.Call(ctx, cell, o.offered)
		if len(ports) == 0 {
			return
		}
		o.offered = append(o.offered, ports...)
		for _, port := range ports {
			o.offer(port)
		}
	}
}

func (o *PortOffer) offer(port uint16) {
	switch {
	case o.App.Sandbox.Method != sandbox.Namespaces:
		o.App.Notice("a command listens at http://localhost:%d/", port)
	case setting.CheckOnline(o.App.Settings()) == nil:
		o.App.Notice("a command listens on port %d, in the jail. To open that to your browser: /grant publish %[1]d", port)
	}
}
