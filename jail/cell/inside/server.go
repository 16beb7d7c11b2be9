// Package inside is a cell's server: it locks itself down, and then runs commands and opens files for the agent.
package inside

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/signal"
	"strconv"
	"sync/atomic"
	"unsafe"

	"golang.org/x/sys/unix"

	"nullray/jail/cell"
	"nullray/jail/cell/capture"
	"nullray/jail/proxy/environment"
	"nullray/jail/role"
	"nullray/jail/wire"
	"nullray/sandbox"
	"nullray/sandbox/caps"
	"nullray/sandbox/confine"
	"nullray/sandbox/restrict"
)

type server struct {
	handlers func(wire.Mux, *Files)
	runner   atomic.Pointer[runner]
	group    atomic.Pointer[caps.Meter]
	outside  atomic.Pointer[confine.Outside]
	// end is called when the agent has let go of the cell, or the supervisor ends it.
	end func()
}

// Serve is the cell role. handlers adds the calls that the agent's tools make. It
// returns when the supervisor or the agent has gone, and leaves no process behind.
func Serve(handlers func(wire.Mux, *Files)) error {
	life, end := context.WithCancel(context.Background())
	defer end()
	s := &server{handlers: handlers, end: end}
	mux := wire.Mux{}
	cell.Greet.HandleFiles(mux, s.greet)
	cell.Setup.HandleFiles(mux, s.setup)
	cell.ReachPort.HandleFiles(mux, s.reachPort)
	cell.DivertPort.HandleFiles(mux, s.divertPort)
	cell.DialPort.HandleFiles(mux, s.dialPort)
	cell.End.Handle(mux, func(context.Context, wire.None) (wire.None, error) { end(); return wire.None{}, nil })
	cell.Hold.Handle(mux, func(_ context.Context, held bool) (wire.None, error) {
		s.runner.Load().clock.hold(held)
		return wire.None{}, nil
	})
	cell.ListHeld.Handle(mux, func(context.Context, wire.None) (held cell.Held, _ error) {
		held.Offers, held.Unsigned = s.runner.Load().jail.Offers()
		return held, nil
	})
	cell.Accept.Handle(mux, func(_ context.Context, offer sandbox.Offer) (wire.None, error) {
		return wire.None{}, s.runner.Load().jail.Accept(offer)
	})
	control, err := wire.Open(os.NewFile(cell.ControlFD, "control"), mux)
	if err != nil {
		return fmt.Errorf("the cell role is for nullray's own use: %w", err)
	}
	select {
	case <-control.Done():
	case <-life.Done():
	case <-surviveSignals():
	}
	if r := s.runner.Load(); r != nil {
		if _, err := cell.LastWords.Call(context.Background(), control, r.shutdown()); err != nil {
			r.jail.Abandon()
		}
	} else if group := s.group.Load(); group != nil {
		group.Leave()
		group.Remove()
	}
	return nil
}

// surviveSignals keeps whoever signals every nullray process at once from skipping the clean-up.
func surviveSignals() <-chan os.Signal {
	ending := []os.Signal{unix.SIGTERM, unix.SIGINT, unix.SIGHUP, unix.SIGQUIT, unix.SIGABRT}
	if os.Getpid() != 1 {
		caught := make(chan os.Signal, 1)
		go signal.Notify(caught, ending...)
		return caught
	}
	// The kernel drops a signal that a namespace's first process does not handle. Catching costs two threads.
	var byDefault [4]uint64 // a struct sigaction
	for _, each := range ending {
		_, _, _ = unix.RawSyscall6(unix.SYS_RT_SIGACTION, uintptr(each.(unix.Signal)), uintptr(unsafe.Pointer(&byDefault)), 0, 8, 0, 0)
	}
	return nil
}

func (s *server) greet(_ context.Context, greeting cell.Greeting, files wire.Files) (_ wire.None, _ wire.Files, err error) {
	s.group.Store(caps.NewMeter(greeting.Limits, greeting.Cgroup, files))
	if greeting.Namespaces {
		var outside *confine.Outside
		outside, err = confine.ProbeNamespaces()
		s.outside.Store(outside)
	}
	return wire.None{}, nil, err
}

func (s *server) setup(_ context.Context, setup restrict.Setup, files wire.Files) (sandbox.Needs, wire.Files, error) {
	if len(files) == 0 || s.group.Load() == nil || s.runner.Load() != nil {
		return sandbox.Needs{}, nil, errors.New("a cell is set up once, with the agent's socket")
	}
	r := newRunner(setup)
	jail := r.jail
	jail.Outside = s.outside.Load()
	var record *os.File
	if len(files) > 1 {
		record = files[1]
	}
	if err := jail.LockDown(s.group.Load(), record); err != nil {
		return sandbox.Needs{}, nil, err
	}
	s.runner.Store(r)
	listener, err := openProxy(jail)
	if err != nil {
		return sandbox.Needs{}, nil, err
	}

	mux := wire.Mux{}
	s.handlers(mux, &Files{jail: jail, Commands: ownClient(mux)})
	role.Before(mux, jail.Refresh)
	r.serve(mux)
	agent, err := wire.Open(files[0], mux)
	if err != nil {
		return sandbox.Needs{}, nil, err
	}
	go func() {
		<-agent.Done()
		s.end()
	}()
	return jail.Needs(), listener, nil
}

// ownClient calls this server as the agent would.
func ownClient(mux wire.Mux) *capture.Client {
	return &capture.Client{Client: cell.NewClient(cell.Source{
		Start: func(context.Context) (cell.Handle, wire.Files, error) {
			near, far, err := wire.Pair()
			if err == nil {
				_, err = wire.Open(far, mux)
			}
			return cell.Handle{}, wire.Files{near}, err
		},
		PostMortem: func(context.Context, cell.Handle) (cell.Result, error) { return cell.Result{}, nil },
	})}
}

func openProxy(jail *confine.Cell) (wire.Files, error) {
	if !jail.HasLoopback() {
		return nil, nil
	}
	listener, port, err := jail.Listen(0)
	if err != nil {
		return nil, fmt.Errorf("listen for the proxy: %w", err)
	}
	variables, err := environment.Variables(int(port), jail.OwnDir(), jail.Getenv)
	jail.Setenv(variables...)
	if err == nil && jail.Policy.Authority != nil {
		variables, err = environment.Trust(jail.Policy.Authority, jail.OwnDir(), jail.Getenv)
		jail.Setenv(variables...)
	}
	return wire.Files{listener}, err
}

func (s *server) reachPort(_ context.Context, port uint16, _ wire.Files) (wire.None, wire.Files, error) {
	listener, err := s.runner.Load().jail.ReachHostPort(port)
	if listener == nil {
		return wire.None{}, nil, err
	}
	return wire.None{}, wire.Files{listener}, nil
}

func (s *server) divertPort(_ context.Context, port uint16, _ wire.Files) (wire.None, wire.Files, error) {
	listener, err := s.runner.Load().jail.DivertHostPort(port)
	if listener == nil {
		return wire.None{}, nil, err
	}
	return wire.None{}, wire.Files{listener}, nil
}

func (s *server) dialPort(ctx context.Context, port uint16, _ wire.Files) (wire.None, wire.Files, error) {
	var conn net.Conn
	var err error
	for _, host := range [...]string{"::1", "127.0.0.1"} {
		conn, err = new(net.Dialer).DialContext(ctx, "tcp", net.JoinHostPort(host, strconv.Itoa(int(port))))
		if err == nil {
			defer conn.Close()
			file, err := conn.(*net.TCPConn).File()
			return wire.None{}, wire.Files{file}, err
		}
	}
	return wire.None{}, nil, err
}
