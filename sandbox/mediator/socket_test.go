package mediator

import (
	"net/netip"
	"testing"

	"golang.org/x/sys/unix"
)

func TestOnlyLoopbackIsLocal(t *testing.T) {
	for address, want := range map[string]bool{
		"127.0.0.1": true, "127.9.9.9": true, "0.0.0.0": true, "::1": true, "::": true, "::ffff:127.0.0.1": true,
		"10.0.0.1": false, "169.254.169.254": false, "::ffff:10.0.0.1": false, "fe80::1": false, "0.0.0.1": false, "::127.0.0.1": false,
	} {
		ip := netip.MustParseAddr(address)
		family, raw := unix.AF_INET6, append(make([]byte, 8), ip.AsSlice()...)
		if ip.Is4() {
			family, raw = unix.AF_INET, append(raw[4:], make([]byte, 8)...)
		}
		if to, _, ok := parseTCP(family, raw); !ok || isLocal(to.Addr()) != want {
			t.Errorf("%s: read as %v", address, to)
		}
	}
}

func FuzzSplitLosesNothing(f *testing.F) {
	f.Add("a//b/")
	f.Add("/")
	f.Fuzz(func(t *testing.T, path string) {
		if dir, name := split(path); dir+name != path || dir != "" && dir[len(dir)-1] != '/' {
			t.Errorf("%q, %q", dir, name)
		}
	})
}
