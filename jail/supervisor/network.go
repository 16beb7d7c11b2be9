package supervisor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"os"
	"slices"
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

	reconfirming sync.Mutex // held throughout such a question

	state     sync.Mutex // for what follows
	hosts     []setting.HostGrant
	secrets   []profiles.Secret
	cells     []*connectedCell
	waysOut   map[string]bool   // see reconfirm; nil until a secret file is opened
	published map[uint16]uint16 // a cell's port to the host's
}

func (r *run) openNetwork() (err error) {
	settings := r.settings()
	mode := setting.Net.In(settings)
	if settings.Has(setting.Hosts.Entry) && mode == setting.NetOff {
		notice(setting.Hosts.Name + " grants nothing while " + setting.Net.Name + " is off")
	}
	r.project, r.published = egress.ProjectOf(settings.Dirs, r.workspace), map[uint16]uint16{}
	r.firewall = r.newFirewall(mode, r.standingHosts, r.boundSecrets)
	r.readFirewall = r.newFirewall(mode, func() []setting.HostGrant { return usableReadOnly(r.standingHosts()) }, r.readOnlySecrets)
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

func (r *run) newFirewall(net setting.NetMode, standing func() []setting.HostGrant, secrets func() []profiles.Secret) *egress.Firewall {
	return &egress.Firewall{
		Net: net, Standing: standing, Secrets: secrets, Record: r.log.Record, Upstream: egress.UserProxy(r.settings().Var), Reserved: r.isOwnPort,
		Bounds: r.settings().Bounds.Hosts(), Reconfirm: r.reconfirm, Cautious: r.isCautious,
	}
}

// loadHosts puts the grants and the secrets of the settings in force.
func (r *run) loadHosts() error {
	configured, err := profiles.HostGrants(r.settings())
	remembered, unreadable := r.project.Grants()
	secrets, unfound := profiles.Secrets(r.settings(), r.workspace)
	r.state.Lock()
	defer r.state.Unlock()
	if r.waysOut == nil && r.canAsk() && len(setting.SecretsAllow.In(r.settings())) > 0 {
		r.waysOut = map[string]bool{}
	}
	r.hosts, r.secrets = profiles.WithSecretHosts(slices.Concat(configured, remembered), secrets), secrets
	return cmp.Or(err, unreadable, unfound)
}

func (r *run) standingHosts() []setting.HostGrant {
	r.state.Lock()
	defer r.state.Unlock()
	return r.hosts
}

// usableReadOnly leaves out the profiles' hosts: a container daemon, a cluster or a database is there to be changed.
func usableReadOnly(hosts []setting.HostGrant) []setting.HostGrant {
	return slices.DeleteFunc(slices.Clone(hosts), func(grant setting.HostGrant) bool {
		return !slices.Contains([]string{setting.Hosts.Name, setting.SecretsUse.Name, egress.ProjectOrigin}, grant.Origin)
	})
}

// connect gives a new cell its proxy and its ports.
func (r *run) connect(c *liveCell, proxy *egress.Proxy) {
	r.recordPolicy(c, proxy.Firewall)
	if c.proxy == nil {
		return
	}
	life, end := context.WithCancel(context.Background())
	connected := &connectedCell{liveCell: c, Proxy: proxy, life: life, reached: map[uint16]bool{}}
	r.state.Lock()
	r.cells = append(r.cells, connected)
	r.state.Unlock()
	r.serveByProxy(connected, c.proxy, setting.Host{})
	r.openPorts(connected)
	go func() {
		r.tend(connected)
		end()
	}()
}

// serveByProxy hands a listener's connections to the cell's proxy. Without namespaces it is on
// the host's loopback, where no other user and no other cell may use it.
func (r *run) serveByProxy(c *connectedCell, listener net.Listener, to setting.Host) {
	if r.jails.plan.Method != sandbox.Namespaces {
		r.state.Lock()
		c.listening = append(c.listening, egress.PortOf(listener.Addr()))
		r.state.Unlock()
		listener = egress.OnlyFor(os.Geteuid(), listener)
	}
	go c.Serve(c.life, listener, to)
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
	*egress.Proxy
	life      context.Context
	listening []uint16 // the proxy's ports on the host's loopback; under the run's state lock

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
	for port, grant := range c.Firewall.LoopbackPorts() {
		if c.reached[port] {
			continue
		}
		method, detail := cell.ReachPort, "opened to plain TCP"
		if grant.Opened {
			method, detail = cell.DivertPort, "opened through the proxy"
		}
		// This fails while a command listens on that port itself; the next scan tries again.
		_, files, err := method.CallFiles(c.life, c.control, port, nil)
		listener, err := asListener(files, err)
		if err != nil {
			continue
		}
		c.reached[port] = true
		to := setting.Host{Name: setting.Localhost, Port: port}
		r.log.Record(audit.Event{Kind: audit.Host, Outcome: audit.Allowed, Subject: to.String(), By: grant.Origin, Detail: detail})
		switch {
		case listener == nil:
		case grant.Opened:
			r.serveByProxy(c, listener, to)
		default:
			go egress.Relay(c.life, listener, func(ctx context.Context) (net.Conn, error) { return c.Firewall.Dial(ctx, protocol.Outbound{To: to}) })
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
	return slices.ContainsFunc(r.cells, func(c *connectedCell) bool { return slices.Contains(c.listening, port) })
}

func (r *run) giveBell(_ context.Context, _ wire.None, given wire.Files) (wire.None, wire.Files, error) {
	given.Close()
	bell, err := r.firewall.Bell.Copy()
	return wire.None{}, wire.Files{bell}, err
}

func (r *run) endCommand(context.Context, wire.None) ([]protocol.Denial, error) {
	return slices.Concat(r.firewall.EndCommand(), r.readFirewall.EndCommand()), nil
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
