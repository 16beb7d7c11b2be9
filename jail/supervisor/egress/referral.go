package egress

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"net/url"
)

// CheckReferral judges a URL that a server of the user's has named, such as its sign-in service.
// It may lead no further in than the server lies itself. TLS keeps a name from changing its address afterwards.
func CheckReferral(ctx context.Context, server, to *url.URL) error {
	isLoopback := func(u *url.URL) bool {
		address, _ := netip.ParseAddr(u.Hostname())
		return address.IsLoopback() || u.Hostname() == "localhost"
	}
	switch {
	case to.Scheme == server.Scheme && to.Host == server.Host, isLoopback(server) && isLoopback(to):
		return nil
	case to.Scheme != "https":
		return fmt.Errorf("it names %.100q, without https", to.Host)
	case innermost(ctx, to.Hostname()) > min(private, innermost(ctx, server.Hostname())):
		return fmt.Errorf("it names %.100q, which is a private address", to.Host)
	}
	return nil
}

// innermost counts a name that only the user's proxy can resolve as public.
func innermost(ctx context.Context, host string) (z zone) {
	addresses, _ := net.DefaultResolver.LookupNetIP(ctx, "ip", host)
	for _, address := range addresses {
		z = max(z, zoneOf(address, ownAddresses()))
	}
	return z
}
