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

	"nullray/jail/protocol"
	"nullray/profiles/setting"
)

const (
	dialTimeout = 30 * time.Second
	// headStart is how long one address is tried alone, as in RFC 8305.
	headStart = 250 * time.Millisecond
)

// Dial connects to a destination that the firewall allows, through the user's own proxy if that applies.
func (f *Firewall) Dial(ctx context.Context, out protocol.Outbound) (net.Conn, error) {
	way, err := f.admit(ctx, out)
	if err != nil {
		return nil, err
	}
	if way.via != nil {
		conn, err := way.dialUpstream(ctx, out)
		if err != nil {
			return nil, fmt.Errorf("the proxy %s in %s_PROXY: %w", way.via.Host, strings.ToUpper(schemeOf(out.Plain)), err)
		}
		return conn, nil
	}
	// The very addresses that were judged are dialled, so that a name cannot change its answer in between.
	addresses, err := f.addresses(ctx, way.to)
	if err != nil {
		return nil, err
	}
	return dialFirst(ctx, addresses, way.to.Port)
}

func loopback() []netip.Addr {
	return []netip.Addr{netip.AddrFrom4([4]byte{127, 0, 0, 1}), netip.IPv6Loopback()}
}

// addresses gives those of an allowed destination that may be dialled. A name
// reaches a private address only if that address is granted too.
func (f *Firewall) addresses(ctx context.Context, to setting.Host) ([]netip.Addr, error) {
	if address, err := netip.ParseAddr(to.Name); err == nil {
		return []netip.Addr{address}, nil
	}
	if to.Name == setting.Localhost {
		return loopback(), nil
	}
	found, err := f.resolve(ctx, to.Name)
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
		return f.judge(asHost(address)).allowed
	})
	if len(inside) == 0 {
		inside = found[:1]
	}
	if _, err := f.check(ctx, asHost(inside[0]), to.Name+" resolves to this private address"); err != nil {
		return nil, err
	}
	return inside, nil
}

func keep(addresses []netip.Addr, wanted func(netip.Addr) bool) []netip.Addr {
	return slices.DeleteFunc(slices.Clone(addresses), func(address netip.Addr) bool { return !wanted(address) })
}

func (f *Firewall) resolve(ctx context.Context, name string) ([]netip.Addr, error) {
	if strings.HasSuffix(name, "."+setting.Localhost) {
		return loopback(), nil // RFC 6761
	}
	lookUp := f.lookUp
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
			started++
			next = time.After(headStart)
		}
		select {
		case conn := <-won:
			return conn, nil
		case err := <-failed:
			firstErr = cmp.Or(firstErr, err)
			failures++
		case <-next:
		}
	}
	return nil, firstErr
}
