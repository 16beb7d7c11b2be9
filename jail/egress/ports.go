package egress

import "nullray/profiles/setting"

// LoopbackPorts gives the ports of the host's loopback that are granted, each with
// its origin. Of a grant of all of them, it gives those that have a listener now.
func (g *Gate) LoopbackPorts() map[uint16]string {
	var candidates []uint16
	all := g.Net == setting.NetLocal || g.Net == setting.NetFull
	for _, grant := range g.Standing() {
		if grant.Name == setting.Localhost {
			candidates, all = append(candidates, grant.Port), all || grant.Port == 0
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
		if by, allowed, _ := g.judge(setting.Host{Name: setting.Localhost, Port: port}); allowed && port != 0 {
			ports[port] = by
		}
	}
	return ports
}
