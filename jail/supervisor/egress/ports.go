package egress

import "nullray/profiles/setting"

// LoopbackPorts gives the ports of the host's loopback that are granted, each with
// its origin. Of a grant of all of them, it gives those that have a listener now.
func (f *Firewall) LoopbackPorts() map[uint16]string {
	var candidates []uint16
	all := f.Net == setting.NetLocal || f.Net == setting.NetFull
	for _, grant := range f.Standing() {
		if grant.Name == setting.Localhost {
			candidates = append(candidates, grant.Port)
			all = all || grant.Port == 0
		}
	}
	if all {
		for _, s := range sockets() {
			if s.listening {
				candidates = append(candidates, s.port)
			}
		}
	}
	ports := map[uint16]string{}
	for _, port := range candidates {
		if by, allowed, _ := f.judge(setting.Host{Name: setting.Localhost, Port: port}); allowed && port != 0 {
			ports[port] = by
		}
	}
	return ports
}
