package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"os"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"nullray/agent/workflow/subagents/worktree"
	"nullray/jail"
	"nullray/jail/audit"
	"nullray/jail/cell"
	"nullray/jail/egress"
	"nullray/jail/wire"
	"nullray/profiles"
	"nullray/sandbox"
)

// rescan is how often the host's listeners are looked up while all of them are granted.
const rescan = time.Second

func (d *doorkeeper) newGate(net profiles.NetMode, standing func() []profiles.HostGrant) *egress.Gate {
	return &egress.Gate{Net: net, Standing: standing, Record: d.log.Record, Upstream: egress.UserProxy(d.settings().Var), Reserved: d.isOwnPort}
}

func (d *doorkeeper) loadHosts() error {
	configured, err := profiles.HostGrants(d.settings())
	remembered, unreadable := d.project.Grants()
	d.state.Lock()
	defer d.state.Unlock()
	d.hosts = slices.Concat(configured, remembered)
	return errors.Join(err, unreadable)
}

func (d *doorkeeper) standingHosts() []profiles.HostGrant {
	d.state.Lock()
	defer d.state.Unlock()
	return d.hosts
}

// usableReadOnly leaves out the profiles' hosts: a container daemon, a cluster or a database is there to be changed.
func usableReadOnly(hosts []profiles.HostGrant) []profiles.HostGrant {
	return slices.DeleteFunc(slices.Clone(hosts), func(grant profiles.HostGrant) bool {
		return grant.Origin != profiles.Hosts.Name && grant.Origin != egress.ProjectOrigin
	})
}

func (d *doorkeeper) gateFor(c *jail.Cell) *egress.Gate {
	switch c.Spec.Kind {
	case cell.Edit, worktree.Kind:
		return d.gate
	case cell.ReadOnly:
		return d.readGate
	}
	// Any other cell, such as an MCP server's, has the hosts of its own policy alone.
	own, _ := profiles.ParseHostGrants(c.Policy.Hosts, "policy of the "+string(c.Spec.Kind)+" cell") // a bad list grants nothing
	mode := profiles.NetAsk
	if d.gate.Net == profiles.NetOff {
		mode = profiles.NetOff
	}
	gate := d.newGate(mode, func() []profiles.HostGrant { return own })
	gate.Fix = "this cell has only the hosts of its own entry"
	return gate
}

// attach gives a new cell its proxy and its ports.
func (d *doorkeeper) attach(c *jail.Cell) {
	gate, listener := d.gateFor(c), c.Proxy()
	d.recordPolicy(c, gate)
	if listener == nil {
		return
	}
	if d.jail.Method() != sandbox.Namespaces {
		listener = egress.OnlyFor(os.Geteuid(), listener)
	}
	life, end := context.WithCancel(context.Background())
	door := &cellDoor{Cell: c, gate: gate, life: life, reached: map[uint16]bool{}}
	d.state.Lock()
	d.cells = append(d.cells, door)
	d.state.Unlock()
	go gate.Serve(life, listener)
	d.openPorts(door)
	go func() { d.tend(door); end() }()
}

// tend opens ports as they come to be granted, until the cell has gone.
func (d *doorkeeper) tend(door *cellDoor) {
	for {
		select {
		case <-time.After(rescan):
			d.openPorts(door)
		case <-door.Done():
			d.state.Lock()
			defer d.state.Unlock()
			d.cells = slices.DeleteFunc(d.cells, func(other *cellDoor) bool { return other == door })
			return
		}
	}
}

// cellDoor is a cell's way out.
type cellDoor struct {
	*jail.Cell
	gate *egress.Gate
	life context.Context

	mu      sync.Mutex
	reached map[uint16]bool // the host's ports that the cell has been given
}

func (d *doorkeeper) openCells() []*cellDoor {
	d.state.Lock()
	defer d.state.Unlock()
	return slices.Clone(d.cells)
}

// openPorts lets plain TCP clients reach the granted ports of the host's loopback.
func (d *doorkeeper) openPorts(c *cellDoor) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for port, origin := range c.gate.LoopbackPorts() {
		if c.reached[port] {
			continue
		}
		// This fails while a command listens on that port itself; the next scan tries again.
		listener, err := c.ReachHostPort(c.life, port)
		if c.reached[port] = err == nil; err != nil {
			continue
		}
		to := profiles.Host{Name: profiles.Localhost, Port: port}
		d.log.Record(audit.Event{Kind: audit.Host, Outcome: audit.Allowed, Subject: to.String(), By: origin, Detail: "opened to plain TCP"})
		if listener != nil {
			go egress.Relay(c.life, listener, func(ctx context.Context) (net.Conn, error) { return c.gate.Dial(ctx, to) })
		}
	}
}

// isOwnPort marks nullray's own listeners on the host's loopback. Through another
// cell's proxy a command would get that cell's hosts.
func (d *doorkeeper) isOwnPort(port uint16) bool {
	d.state.Lock()
	defer d.state.Unlock()
	if d.jail.Method() == sandbox.Namespaces {
		return slices.Contains(slices.Collect(maps.Values(d.published)), port)
	}
	return slices.ContainsFunc(d.cells, func(c *cellDoor) bool { return egress.PortOf(c.Proxy().Addr()) == port })
}

func (d *doorkeeper) giveBell(_ context.Context, _ wire.None, given wire.Files) (wire.None, wire.Files, error) {
	given.Close()
	bell, err := d.gate.Bell.Copy()
	return wire.None{}, wire.Files{bell}, err
}

func (d *doorkeeper) endCommand(context.Context, wire.None) ([]egress.Denial, error) {
	return slices.Concat(d.gate.EndCommand(), d.readGate.EndCommand()), nil
}

const (
	answerRun    = "run"
	answerAlways = "always"
)

func (d *doorkeeper) askAboutHost(ctx context.Context, to profiles.Host, note string) (egress.Answer, error) {
	var answer string
	// The question outlasts a client that gives up waiting.
	err := d.converse(context.WithoutCancel(ctx), func(ctx context.Context, user *dialog) (err error) {
		user.Tell(strings.TrimSpace("A command wants to connect to " + to.String() + ". " + note))
		answer, err = user.choose(ctx, "Allow it?", option{answerYes, "once"}, option{answerRun, "for this run"}, option{answerAlways, "always in this project"})
		if answer == answerAlways {
			if err := d.remember(to); err != nil {
				user.Tell("Allowed for this run only: " + err.Error())
				answer = answerRun
			}
		}
		return err
	})
	return map[string]egress.Answer{answerYes: egress.Once, answerRun: egress.ForThisRun, answerAlways: egress.Always}[answer], err
}

func (d *doorkeeper) remember(host profiles.Host) error {
	if err := d.project.Set(host, true); err != nil {
		return err
	}
	d.log.Record(audit.Event{Kind: audit.Grant, Outcome: audit.Allowed, Subject: host.String(), By: audit.ByUser, Detail: "always in this project"})
	return d.loadHosts()
}

// publish forwards a port of the host's loopback to that port in the edit cell,
// whichever cell that is at the time. It gives the host's port.
func (d *doorkeeper) publish(port uint16) (uint16, error) {
	d.state.Lock()
	defer d.state.Unlock()
	if onHost, done := d.published[port]; done {
		return onHost, nil
	}
	listener, err := net.Listen("tcp", fmt.Sprintf("127.0.0.1:%d", port))
	if err != nil {
		if listener, err = net.Listen("tcp", "127.0.0.1:0"); err != nil {
			return 0, err
		}
	}
	d.published[port] = egress.PortOf(listener.Addr())
	go egress.Relay(context.Background(), listener, func(ctx context.Context) (net.Conn, error) {
		for _, c := range d.openCells() {
			if c.Spec == (cell.Spec{Kind: cell.Edit}) {
				return c.Dial(ctx, port)
			}
		}
		return nil, syscall.ECONNREFUSED
	})
	return egress.PortOf(listener.Addr()), nil
}
