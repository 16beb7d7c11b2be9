package supervisor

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

	"nullray/jail/audit"
	"nullray/jail/cell"
	"nullray/jail/protocol"
	"nullray/jail/supervisor/egress"
	"nullray/jail/wire"
	"nullray/profiles"
	"nullray/profiles/setting"
	"nullray/sandbox"
)

// rescan is how often the host's listeners are looked up while all of them are granted.
const rescan = time.Second

// network is which hosts the cells may reach, and the ports that are open to and from them.
type network struct {
	firewall     *egress.Firewall // of the cells that run the user's commands
	readFirewall *egress.Firewall // of the read-only one
	pages        *egress.Proxy    // of fetch_url
	project      egress.Project

	state     sync.Mutex // for what follows
	hosts     []setting.HostGrant
	cells     []*connectedCell
	published map[uint16]uint16 // a cell's port to the host's
}

func (r *run) openNetwork() (err error) {
	settings := r.settings()
	mode := setting.Net.In(settings)
	if settings.Has(setting.Hosts.Entry) && mode == setting.NetOff {
		notice(setting.Hosts.Name + " grants nothing while " + setting.Net.Name + " is off")
	}
	r.project, r.published = egress.ProjectOf(settings.Dirs, r.workspace), map[uint16]uint16{}
	r.firewall = r.newFirewall(mode, r.standingHosts)
	r.readFirewall = r.newFirewall(mode, func() []setting.HostGrant { return usableReadOnly(r.standingHosts()) })
	if r.canAsk() {
		r.firewall.Ask = r.askAboutHost
	}
	if r.is(execution) {
		r.firewall.Denied = func(denial protocol.Denial) { notice("denied " + denial.Host + ": " + denial.Why) }
	} else {
		r.firewall.Bell, err = egress.NewBell()
	}
	r.readFirewall.Ask, r.readFirewall.Denied, r.readFirewall.Bell = r.firewall.Ask, r.firewall.Denied, r.firewall.Bell
	r.pages = &egress.Proxy{Firewall: r.firewall, Start: r.jails.startProxy}
	return errors.Join(err, r.loadHosts())
}

func (r *run) newFirewall(net setting.NetMode, standing func() []setting.HostGrant) *egress.Firewall {
	return &egress.Firewall{Net: net, Standing: standing, Record: r.log.Record, Upstream: egress.UserProxy(r.settings().Var), Reserved: r.isOwnPort}
}

func (r *run) loadHosts() error {
	configured, err := profiles.HostGrants(r.settings())
	remembered, unreadable := r.project.Grants()
	r.state.Lock()
	defer r.state.Unlock()
	r.hosts = slices.Concat(configured, remembered)
	return errors.Join(err, unreadable)
}

func (r *run) standingHosts() []setting.HostGrant {
	r.state.Lock()
	defer r.state.Unlock()
	return r.hosts
}

// usableReadOnly leaves out the profiles' hosts: a container daemon, a cluster or a database is there to be changed.
func usableReadOnly(hosts []setting.HostGrant) []setting.HostGrant {
	return slices.DeleteFunc(slices.Clone(hosts), func(grant setting.HostGrant) bool {
		return grant.Origin != setting.Hosts.Name && grant.Origin != egress.ProjectOrigin
	})
}

func (r *run) firewallFor(c *liveCell) *egress.Firewall {
	switch c.Spec.Kind {
	case cell.Edit, cell.Worktree:
		return r.firewall
	case cell.ReadOnly:
		return r.readFirewall
	}
	// Any other cell, such as an MCP server's, has the hosts of its own policy alone.
	own, _ := setting.ParseHostGrants(c.Policy.Hosts, "policy of the "+string(c.Spec.Kind)+" cell") // a bad list grants nothing
	mode := setting.NetAsk
	if r.firewall.Net == setting.NetOff {
		mode = setting.NetOff
	}
	firewall := r.newFirewall(mode, func() []setting.HostGrant { return own })
	firewall.Fix = "this cell has only the hosts of its own entry"
	return firewall
}

// connect gives a new cell its proxy and its ports.
func (r *run) connect(c *liveCell) {
	firewall, listener := r.firewallFor(c), c.proxy
	r.recordPolicy(c, firewall)
	if listener == nil {
		return
	}
	if r.jails.plan.Method != sandbox.Namespaces {
		listener = egress.OnlyFor(os.Geteuid(), listener)
	}
	life, end := context.WithCancel(context.Background())
	connected := &connectedCell{liveCell: c, firewall: firewall, life: life, reached: map[uint16]bool{}}
	r.state.Lock()
	r.cells = append(r.cells, connected)
	r.state.Unlock()
	proxy := &egress.Proxy{Firewall: firewall, Start: r.jails.startProxy}
	go proxy.Serve(life, listener)
	r.openPorts(connected)
	go func() {
		r.tend(connected)
		end()
	}()
}

// tend opens ports as they come to be granted, until the cell has gone.
func (r *run) tend(connected *connectedCell) {
	for {
		select {
		case <-time.After(rescan):
			r.openPorts(connected)
		case <-connected.done:
			r.state.Lock()
			defer r.state.Unlock()
			r.cells = slices.DeleteFunc(r.cells, func(other *connectedCell) bool { return other == connected })
			return
		}
	}
}

// connectedCell is a cell that has a proxy.
type connectedCell struct {
	*liveCell
	firewall *egress.Firewall
	life     context.Context

	mu      sync.Mutex
	reached map[uint16]bool // the host's ports that the cell has been given
}

func (r *run) openCells() []*connectedCell {
	r.state.Lock()
	defer r.state.Unlock()
	return slices.Clone(r.cells)
}

// openPorts lets plain TCP clients reach the granted ports of the host's loopback.
func (r *run) openPorts(c *connectedCell) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for port, origin := range c.firewall.LoopbackPorts() {
		if c.reached[port] {
			continue
		}
		// This fails while a command listens on that port itself; the next scan tries again.
		listener, err := c.ReachHostPort(c.life, port)
		if err != nil {
			continue
		}
		c.reached[port] = true
		to := setting.Host{Name: setting.Localhost, Port: port}
		r.log.Record(audit.Event{Kind: audit.Host, Outcome: audit.Allowed, Subject: to.String(), By: origin, Detail: "opened to plain TCP"})
		if listener != nil {
			go egress.Relay(c.life, listener, func(ctx context.Context) (net.Conn, error) { return c.firewall.Dial(ctx, protocol.Outbound{To: to}) })
		}
	}
}

// isOwnPort marks nullray's own listeners on the host's loopback. Through another
// cell's proxy a command would get that cell's hosts.
func (r *run) isOwnPort(port uint16) bool {
	r.state.Lock()
	defer r.state.Unlock()
	if r.jails.plan.Method == sandbox.Namespaces {
		return slices.Contains(slices.Collect(maps.Values(r.published)), port)
	}
	return slices.ContainsFunc(r.cells, func(c *connectedCell) bool { return egress.PortOf(c.proxy.Addr()) == port })
}

func (r *run) giveBell(_ context.Context, _ wire.None, given wire.Files) (wire.None, wire.Files, error) {
	given.Close()
	bell, err := r.firewall.Bell.Copy()
	return wire.None{}, wire.Files{bell}, err
}

func (r *run) endCommand(context.Context, wire.None) ([]protocol.Denial, error) {
	return slices.Concat(r.firewall.EndCommand(), r.readFirewall.EndCommand()), nil
}

func (r *run) askAboutHost(ctx context.Context, to setting.Host, note string) (egress.Answer, error) {
	var answer string
	// The question outlasts a client that gives up waiting.
	err := r.prompt(context.WithoutCancel(ctx), func(ctx context.Context, user *dialog) (err error) {
		user.Tell(strings.TrimSpace("A command wants to connect to " + to.String() + ". " + note))
		answer, err = user.choose(ctx, "Allow it?", option{answerYes, "once"}, option{answerRun, "for this run"}, option{answerAlways, "always in this project"})
		if answer == answerAlways {
			if err := r.remember(to); err != nil {
				user.Tell("Allowed for this run only: " + err.Error())
				answer = answerRun
			}
		}
		return err
	})
	return map[string]egress.Answer{answerYes: egress.Once, answerRun: egress.ForThisRun, answerAlways: egress.Always}[answer], err
}

func (r *run) remember(host setting.Host) error {
	if err := r.project.Set(host, true); err != nil {
		return err
	}
	r.log.Record(audit.Event{Kind: audit.Grant, Outcome: audit.Allowed, Subject: host.String(), By: audit.ByUser, Detail: "always in this project"})
	return r.loadHosts()
}

// publish forwards a port of the host's loopback to that port in the edit cell,
// whichever cell that is at the time. It gives the host's port.
func (r *run) publish(port uint16) (uint16, error) {
	r.state.Lock()
	defer r.state.Unlock()
	if onHost, done := r.published[port]; done {
		return onHost, nil
	}
	listener, err := net.Listen("tcp", fmt.Sprintf("127.0.0.1:%d", port))
	if err != nil {
		listener, err = net.Listen("tcp", "127.0.0.1:0")
	}
	if err != nil {
		return 0, err
	}
	r.published[port] = egress.PortOf(listener.Addr())
	go egress.Relay(context.Background(), listener, func(ctx context.Context) (net.Conn, error) {
		for _, c := range r.openCells() {
			if c.Spec == (cell.Spec{Kind: cell.Edit}) {
				return c.Dial(ctx, port)
			}
		}
		return nil, syscall.ECONNREFUSED
	})
	return egress.PortOf(listener.Addr()), nil
}
