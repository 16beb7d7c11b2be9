package egress

import (
	"nullray/profiles/setting"
	"nullray/sandbox/procs"
)

// Port is a granted port of the host's loopback.
type Port struct {
	Origin string
	// Opened says that its connections must go through the proxy.
	Opened bool
}

// LoopbackPorts gives those that are granted. Of a grant of all of them, it gives those that have a listener now.
func (f *Firewall) LoopbackPorts() map[uint16]Port {
	var candidates []uint16
	all := f.Net == setting.NetLocal || f.Net == setting.NetFull
	for _, grant := range f.Standing() {
		if grant.Host.Name == setting.Localhost {
			candidates = append(candidates, grant.Host.Port)
			all = all || grant.Host.Port == 0
		}
	}
	if all {
		for _, s := range procs.Sockets() {
			if s.Listening {
				candidates = append(candidates, s.Port)
			}
		}
	}
	ports := map[uint16]Port{}
	for _, port := range candidates {
		to := setting.Host{Name: setting.Localhost, Port: port}
		if standing := f.judge(to); standing.allowed && port != 0 {
			ports[port] = Port{Origin: standing.by, Opened: len(standing.rules)+len(f.secretsFor(to)) > 0 || f.Cautious != nil && f.Cautious()}
		}
	}
	return ports
}
