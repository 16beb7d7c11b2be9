package egress

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strings"
	"time"

	"nullray/profiles/setting"
)

const (
	dialTimeout = 30 * time.Second
	// headStart is how long one address is tried alone, as in RFC 8305.
	headStart = 250 * time.Millisecond
)

// Destination reads the host:port that a client names. A pattern is none.
func Destination(hostPort string) (setting.Host, error) {
	to, err := setting.ParseHost(hostPort)
	if err != nil || to.Port == 0 || strings.ContainsAny(hostPort, "*/") {
		return setting.Host{}, fmt.Errorf("%.300q is not a host and port", hostPort)
	}
	return to, nil
}

// Dial connects to a destination that the gate allows, through the user's own
// proxy if that applies.
func (g *Gate) Dial(ctx context.Context, to setting.Host) (net.Conn, error) {
	if err := g.Check(ctx, to); err != nil {
		return nil, err
	}
	switch upstream, err := g.Upstream.choose("https", to); {
	case err != nil:
		return nil, err
	case upstream != nil:
		return tunnelThrough(ctx, upstream, to)
	}
	return g.dialDirect(ctx, to)
}

// dialDirect dials the very addresses that it has judged, so that a name cannot
// change its answer in between.
func (g *Gate) dialDirect(ctx context.Context, to setting.Host) (net.Conn, error) {
	addresses, err := g.addresses(ctx, to)
	if err != nil {
		return nil, err
	}
	return dialFirst(ctx, addresses, to.Port)
}

func loopback() []netip.Addr {
	return []netip.Addr{netip.AddrFrom4([4]byte{127, 0, 0, 1}), netip.IPv6Loopback()}
}

// addresses gives those of an allowed destination that may be dialled. A name
// reaches a private address only if that address is granted too.
func (g *Gate) addresses(ctx context.Context, to setting.Host) ([]netip.Addr, error) {
	if address, err := netip.ParseAddr(to.Name); err == nil {
		return []netip.Addr{address}, nil
	} else if to.Name == setting.Localhost {
		return loopback(), nil
	}
	found, err := g.resolve(ctx, to.Name)
	if err != nil {
		return nil, err
	}
	own := ownAddresses()
	if outside := keep(found, func(address netip.Addr) bool { return zoneOf(address, own) == public }); len(outside) > 0 {
		return outside, nil
	}
	asHost := func(address netip.Addr) setting.Host {
		host, _ := setting.ParseHost(netip.AddrPortFrom(address.WithZone(""), to.Port).String())
		return host
	}
	inside := keep(found, func(address netip.Addr) bool {
		_, allowed, _ := g.judge(asHost(address))
		return allowed
	})
	if len(inside) == 0 {
		inside = found[:1]
	}
	if err := g.check(ctx, asHost(inside[0]), to.Name+" resolves to this private address"); err != nil {
		return nil, err
	}
	return inside, nil
}

func keep(addresses []netip.Addr, wanted func(netip.Addr) bool) []netip.Addr {
	return slices.DeleteFunc(slices.Clone(addresses), func(address netip.Addr) bool { return !wanted(address) })
}

func (g *Gate) resolve(ctx context.Context, name string) ([]netip.Addr, error) {
	if strings.HasSuffix(name, "."+setting.Localhost) {
		return loopback(), nil // RFC 6761
	}
	lookUp := g.lookUp
	if lookUp == nil {
		lookUp = net.DefaultResolver.LookupNetIP
	}
	found, err := lookUp(ctx, "ip", name)
	if len(found) == 0 {
		return nil, cmp.Or(err, errors.New(name+" has no address"))
	}
	return found, nil
}

func ownAddresses() (own []netip.Addr) {
	assigned, _ := net.InterfaceAddrs()
	for _, address := range assigned {
		if prefix, err := netip.ParsePrefix(address.String()); err == nil {
			own = append(own, prefix.Addr())
		}
	}
	return own
}

// dialFirst starts on the next address when one fails or is slow, and keeps the first to answer.
func dialFirst(ctx context.Context, addresses []netip.Addr, port uint16) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	won, failed, over := make(chan net.Conn), make(chan error, len(addresses)), make(chan struct{})
	defer close(over)
	try := func(address netip.Addr) {
		conn, err := new(net.Dialer).DialContext(ctx, "tcp", netip.AddrPortFrom(address.Unmap(), port).String())
		if err != nil {
			failed <- err
			return
		}
		select {
		case won <- conn:
		case <-over:
			_ = conn.Close()
		}
	}
	var firstErr error
	for started, failures := 0, 0; failures < len(addresses); {
		var next <-chan time.Time
		if started < len(addresses) {
			go try(addresses[started])
			started, next = started+1, time.After(headStart)
		}
		select {
		case conn := <-won:
			return conn, nil
		case err := <-failed:
			firstErr, failures = cmp.Or(firstErr, err), failures+1
		case <-next:
		}
	}
	return nil, firstErr
}
