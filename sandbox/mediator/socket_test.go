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
		forms := []socketAddress{addressOf(unix.AF_INET6, "pp\x00\x00\x00\x00"+string(ip.AsSlice()))}
		if ip.Is4() {
			rest := "pp" + string(ip.AsSlice()) + "padding."
			forms = []socketAddress{addressOf(unix.AF_INET, rest), addressOf(unix.AF_UNSPEC, rest)}
		}
		for _, form := range forms {
			if to, err := form.destination(); (err == nil) != want || to.Addr() != ip.Unmap() {
				t.Errorf("%s: read as %v, %v", address, to, err)
			}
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
