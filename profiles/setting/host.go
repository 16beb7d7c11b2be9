package setting

import (
	"fmt"
	"net"
	"net/netip"
	"strconv"
	"strings"
)

// Localhost is the one name under which the host's loopback is granted and judged.
const Localhost = "localhost"

// Host is a destination, or a grant that covers some.
type Host struct {
	// Name is in lower case: a DNS name, "*." and a DNS name, an address, or a range.
	Name string
	Port uint16 // 0 is every port
}

// ParseHost reads host, host:port, *.domain, an address or a range such as
// 10.0.0.0/8. A pasted URL counts as its host.
func ParseHost(text string) (Host, error) {
	name := strings.TrimSpace(text)
	if strings.ContainsFunc(name, func(r rune) bool { return r > '~' }) {
		return Host{}, fmt.Errorf("%q is not ASCII; write an international name in its xn-- form", text)
	}
	name = strings.ToLower(name)
	if _, rest, isURL := strings.Cut(name, "://"); isURL {
		name = strings.TrimSuffix(rest, "/")
		if strings.Contains(name, "/") {
			return Host{}, fmt.Errorf("%q has a path; leave that out, or put a method first, as in GET example.com/docs", text)
		}
	}
	var host Host
	if bare, port, err := net.SplitHostPort(name); err == nil {
		number, err := strconv.ParseUint(port, 10, 16)
		if err != nil || number == 0 {
			return Host{}, fmt.Errorf("%q has no valid port; use one from 1 to 65535", text)
		}
		name, host.Port = bare, uint16(number)
	} else if strings.HasPrefix(name, "[") && strings.HasSuffix(name, "]") {
		name = name[1 : len(name)-1]
	}
	host.Name = canonicalName(name)
	if host.Name == "" {
		return Host{}, fmt.Errorf("%q is not a host; use example.com, example.com:443, *.example.com or localhost:5432", text)
	}
	return host, nil
}

// canonicalName gives each host one spelling, and "" for what is no host.
func canonicalName(name string) string {
	if address, err := netip.ParseAddr(name); err == nil && address.Zone() == "" {
		name = address.Unmap().String()
		if name == "127.0.0.1" || name == "::1" {
			return Localhost
		}
		return name
	}
	if prefix, err := netip.ParsePrefix(name); err == nil {
		return prefix.Masked().String()
	}
	name = strings.TrimSuffix(name, ".")
	if !isDNSName(strings.TrimPrefix(name, "*.")) {
		return ""
	}
	return name
}

func isDNSName(name string) bool {
	labels := strings.Split(name, ".")
	for _, label := range labels {
		if label == "" || len(label) > 63 || strings.Trim(label, "abcdefghijklmnopqrstuvwxyz0123456789-_") != "" {
			return false
		}
	}
	// Resolvers read 2130706433 and 0x7f.1 as addresses.
	last := labels[len(labels)-1]
	isNumber := strings.Trim(last, "0123456789") == "" || strings.HasPrefix(last, "0x")
	return len(name) <= 253 && !isNumber
}

func (h Host) String() string {
	if h.Port == 0 {
		return h.Name
	}
	return net.JoinHostPort(h.Name, strconv.Itoa(int(h.Port)))
}

// Covers reports whether the grant h lets a command reach to. Names match by
// whole labels, and *.example.com does not cover example.com itself.
func (h Host) Covers(to Host) bool {
	if h.Port != 0 && h.Port != to.Port {
		return false
	}
	if suffix, isWildcard := strings.CutPrefix(h.Name, "*"); isWildcard {
		return strings.HasSuffix(to.Name, suffix)
	}
	if prefix, err := netip.ParsePrefix(h.Name); err == nil {
		address, err := netip.ParseAddr(to.Name)
		return err == nil && prefix.Contains(address)
	}
	return h.Name == to.Name
}
