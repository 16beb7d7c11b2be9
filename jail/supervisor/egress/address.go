package egress

import (
	"net/netip"
	"slices"
	"sync"
)

// zone is how far inside an address lies. A granted name reaches only public ones.
type zone int

const (
	public zone = iota
	private
	// metadata services hand out cloud credentials, so no prompt and no range opens them.
	metadata
)

func prefixes(texts ...string) func() []netip.Prefix {
	return sync.OnceValue(func() (list []netip.Prefix) {
		for _, text := range texts {
			list = append(list, netip.MustParsePrefix(text))
		}
		return list
	})
}

var (
	metadataRanges = prefixes("169.254.0.0/16", "100.100.100.200/32", "168.63.129.16/32", "192.0.0.192/32", "fd00:ec2::/32", "fd20:ce::254/128")
	// Those that net/netip counts as global but that do not lead to the internet.
	specialRanges = prefixes("0.0.0.0/8", "100.64.0.0/10", "192.0.0.0/24", "198.18.0.0/15", "240.0.0.0/4", "::/96", "64:ff9b:1::/48", "2001::/32", "fec0::/10")
)

func within(address netip.Addr, ranges []netip.Prefix) bool {
	return slices.ContainsFunc(ranges, func(prefix netip.Prefix) bool { return prefix.Contains(address) })
}

// zoneOf judges an address. own holds this machine's addresses: its services are
// not public, whatever their address.
func zoneOf(address netip.Addr, own []netip.Addr) zone {
	address = carried(address.WithZone(""))
	switch {
	case within(address, metadataRanges()):
		return metadata
	case !address.IsGlobalUnicast(), address.IsPrivate(), within(address, specialRanges()), slices.Contains(own, address):
		return private
	}
	return public
}

// carried is the IPv4 address that a mapped, NAT64 or 6to4 address stands for.
func carried(address netip.Addr) netip.Addr {
	raw := address.As16()
	switch {
	case [12]byte(raw[:12]) == [12]byte{0, 0x64, 0xff, 0x9b}:
		return netip.AddrFrom4([4]byte(raw[12:]))
	case raw[0] == 0x20 && raw[1] == 0x02:
		return netip.AddrFrom4([4]byte(raw[2:6]))
	}
	return address.Unmap()
}
