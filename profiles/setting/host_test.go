package setting_test

import (
	"net/netip"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"nullray/profiles/setting"
)

func TestHostGrants(t *testing.T) {
	for _, c := range []struct{ grant, covers, not string }{
		{"example.com", "example.com:443 EXAMPLE.com.:22", "evil-example.com:443 a.example.com:443 example.com.evil.test:443"},
		{" Example.COM:443 ", "example.com:443", "example.com:80"},
		{"*.example.com", "a.example.com:443 a.b.example.com:80", "example.com:443 aexample.com:443"},
		{"https://example.com/", "example.com:443", "example.org:443"},
		{"localhost:5432", "127.0.0.1:5432 [::1]:5432 [::ffff:127.0.0.1]:5432", "localhost:5433 127.0.0.2:5432"},
		{"10.1.2.3/16", "10.1.0.1:80 [::ffff:10.1.9.9]:80", "10.2.0.1:80 example.com:80"},
		{"[2001:DB8::1]", "[2001:db8:0::1]:443", "[2001:db8::2]:443"},
	} {
		grant, err := setting.ParseHost(c.grant)
		if err != nil {
			t.Fatal(err)
		}
		for want, texts := range map[bool]string{true: c.covers, false: c.not} {
			for text := range strings.FieldsSeq(texts) {
				if to, err := setting.ParseHost(text); err != nil || grant.Covers(to) != want {
					t.Errorf("%s covers %s: want %v (%v)", c.grant, text, want, err)
				}
			}
		}
	}
}

func TestWhatIsNoHost(t *testing.T) {
	for _, text := range []string{"", "*", "*.", ".com", "a.*.com", "*example.com", "a b", "a..b", "a:0", "a:65536", "a:", "me@a.com", "a.com/path",
		"https://a.com/path", "2130706433", "0x7f.1", "127.1", "*.0.0.1", "fe80::1%eth0", "bücher.example", "\u212aey.example", "a\x00.com", strings.Repeat("a.", 130) + "com"} {
		if host, err := setting.ParseHost(text); err == nil {
			t.Errorf("%q was read as %v", text, host)
		}
	}
}

func TestNamesMatchByWholeLabels(t *testing.T) {
	name := rapid.StringMatching(`[ab]{1,2}(\.[ab]{1,2}){0,2}`)
	rapid.Check(t, func(t *rapid.T) {
		domain, to := name.Draw(t, "domain"), setting.Host{Name: name.Draw(t, "to"), Port: 443}
		isBelow := false
		for _, parent, more := strings.Cut(to.Name, "."); more; _, parent, more = strings.Cut(parent, ".") {
			isBelow = isBelow || parent == domain
		}
		if (setting.Host{Name: "*." + domain}).Covers(to) != isBelow || (setting.Host{Name: domain}).Covers(to) != (to.Name == domain) {
			t.Fatal("wrong match")
		}
	})
}

func FuzzParseHost(f *testing.F) {
	for _, seed := range []string{"example.com:443", "*.a.b.", "[::1]:80", "10.0.0.0/8:22", "http://A.b/", "[fd00::/8]:1"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if host, err := setting.ParseHost(text); err == nil {
			if again, err := setting.ParseHost(host.String()); err != nil || again != host {
				t.Fatalf("%q is %v, which reads back as %v, %v", text, host, again, err)
			}
		}
	})
}

// However the two are spelt, a grant covers its own port alone, and no name but its own or one below its wildcard.
func FuzzCovers(f *testing.F) {
	for _, seed := range [][2]string{{"*.a.b", "C.a.b.:443"}, {"*.a.b", "ca.b:1"}, {"a.b:80", "a.b:443"}, {"192.0.2.0/24", "[::ffff:192.0.2.7]:80"}, {"localhost", "[::1]:80"}} {
		f.Add(seed[0], seed[1])
	}
	f.Fuzz(func(t *testing.T, granted, asked string) {
		grant, badGrant := setting.ParseHost(granted)
		to, badHost := setting.ParseHost(asked)
		if badGrant != nil || badHost != nil {
			return
		}
		address, _ := netip.ParseAddr(to.Name)
		want := grant.Name == to.Name
		if prefix, err := netip.ParsePrefix(grant.Name); err == nil {
			want = prefix.Contains(address)
		} else if labels, domain := strings.Split(to.Name, "."), strings.Split(grant.Name, "."); domain[0] == "*" {
			want = !address.IsValid() && len(labels) >= len(domain) && slices.Equal(labels[len(labels)-len(domain)+1:], domain[1:])
		}
		if want = want && (grant.Port == 0 || grant.Port == to.Port); grant.Covers(to) != want {
			t.Fatalf("%v covers %v: want %v", grant, to, want)
		}
	})
}
