package egress

import (
	"os"
	"slices"
	"strconv"
	"strings"

	"nullray/profiles"
)

// LoopbackPorts gives the ports of the host's loopback that are granted, each with
// its origin. Of a grant of all of them, it gives those that have a listener now.
func (g *Gate) LoopbackPorts() map[uint16]string {
	var candidates []uint16
	all := g.Net == profiles.NetLocal || g.Net == profiles.NetFull
	for _, grant := range g.Standing() {
		if grant.Name == profiles.Localhost {
			candidates, all = append(candidates, grant.Port), all || grant.Port == 0
		}
	}
	if all {
		candidates = append(candidates, listeningPorts()...)
	}
	ports := map[uint16]string{}
	for _, port := range candidates {
		if by, allowed, _ := g.judge(profiles.Host{Name: profiles.Localhost, Port: port}); allowed && port != 0 {
			ports[port] = by
		}
	}
	return ports
}

// listeningPorts are the TCP ports on which something listens in this network namespace.
func listeningPorts() (ports []uint16) {
	const stateListen = "0A"
	for _, table := range [...]string{"/proc/net/tcp", "/proc/net/tcp6"} {
		data, _ := os.ReadFile(table) // tcp6 is absent without IPv6
		for line := range strings.Lines(string(data)) {
			fields := strings.Fields(line)
			if len(fields) < 4 || fields[3] != stateListen {
				continue
			}
			_, hex, _ := strings.Cut(fields[1], ":")
			if port, err := strconv.ParseUint(hex, 16, 16); err == nil && !slices.Contains(ports, uint16(port)) {
				ports = append(ports, uint16(port))
			}
		}
	}
	return ports
}
