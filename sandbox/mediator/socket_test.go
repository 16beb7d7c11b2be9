package mediator

import (
	"encoding/binary"
	"net/netip"
	"slices"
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

func control(level, kind int32, data []byte) []byte {
	header := binary.NativeEndian.AppendUint64(nil, uint64(unix.CmsgLen(len(data))))
	header = binary.NativeEndian.AppendUint32(binary.NativeEndian.AppendUint32(header, uint32(level)), uint32(kind))
	return slices.Concat(header, data, make([]byte, unix.CmsgSpace(len(data))-unix.CmsgLen(len(data))))
}

func TestControlMessagesCannotChooseARoute(t *testing.T) {
	harmless := control(unix.SOL_IP, unix.IP_TOS, []byte{1})
	for i, c := range []struct {
		control []byte
		want    bool
	}{
		{nil, true},
		{unix.PktInfo4(&unix.Inet4Pktinfo{Ifindex: loopbackIndex}), true},
		{unix.PktInfo6(&unix.Inet6Pktinfo{}), true},
		{unix.PktInfo4(&unix.Inet4Pktinfo{Ifindex: 2}), false},
		{unix.PktInfo4(&unix.Inet4Pktinfo{Ifindex: -1}), false},
		{unix.PktInfo6(&unix.Inet6Pktinfo{Ifindex: 2}), false},
		{control(unix.SOL_IP, unix.IP_PKTINFO, nil), false},
		{control(unix.SOL_IP, unix.IP_RETOPTS, make([]byte, 8)), false},
		{control(unix.SOL_IPV6, unix.IPV6_RTHDR, make([]byte, 8)), false},
		{make([]byte, unix.SizeofCmsghdr), false},
	} {
		if err := checkRouting(slices.Concat(harmless, c.control)); (err == nil) != c.want {
			t.Errorf("row %d: %v", i, err)
		}
	}
}

func FuzzARefusedPortCannotBeReached(f *testing.F) {
	f.Add([]byte(addressOf(unix.AF_INET, "pp\x7f\x00\x00\x01padding.")))
	f.Fuzz(func(t *testing.T, raw []byte) {
		address := socketAddress(raw)
		_, _, _ = address.path(), address.device(), checkRouting(raw)
		if to, err := address.destination(); err == nil {
			if refused, err := address.withPortZero().destination(); err != nil || refused != netip.AddrPortFrom(to.Addr(), 0) {
				t.Errorf("%v became %v, %v", to, refused, err)
			}
		}
	})
}
