package egress

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"nullray/jail/audit"
	"nullray/jail/protocol"
	"nullray/profiles/setting"
)

// Nothing in this file dials: addresses are only judged.

func host(text string) setting.Host {
	h, err := setting.ParseHost(text)
	if err != nil {
		panic(err)
	}
	return h
}

func firewallWith(net setting.NetMode, hosts string) *Firewall {
	var grants []setting.HostGrant
	for text := range strings.FieldsSeq(hosts) {
		grants = append(grants, setting.HostGrant{Rule: setting.Rule{Host: host(text)}, Origin: "test"})
	}
	return &Firewall{
		Net: net, Standing: func() []setting.HostGrant { return grants }, Record: func(audit.Event) {},
		Upstream: UserProxy(func(string) string { return "" }),
		lookUp:   func(context.Context, string, string) ([]netip.Addr, error) { return nil, errors.New("no such host") },
	}
}

func TestZones(t *testing.T) {
	own := []netip.Addr{netip.MustParseAddr("203.0.113.9")}
	for want, texts := range map[zone]string{
		public: "203.0.113.1 2001:db8::1 64:ff9b::cb00:7101",
		private: "127.0.0.1 ::1 0.0.0.0 0.1.2.3 :: 10.0.0.1 172.16.0.1 192.168.1.1 100.64.0.1 fd12::1 fe80::1%eth0 224.0.0.1 " +
			"255.255.255.255 ::ffff:10.0.0.1 64:ff9b::a00:1 2002:a00:1:: ::a00:1 203.0.113.9",
		metadata: "169.254.169.254 ::ffff:169.254.169.254 64:ff9b::a9fe:a9fe fd00:ec2::254 100.100.100.200 168.63.129.16",
	} {
		for text := range strings.FieldsSeq(texts) {
			if got := zoneOf(netip.MustParseAddr(text), own); got != want {
				t.Errorf("%s is in zone %d, want %d", text, got, want)
			}
		}
	}
}

func TestModes(t *testing.T) {
	for _, c := range []struct {
		net                    setting.NetMode
		hosts, allowed, denied string
	}{
		{setting.NetAsk, "", "", "example.com:443 localhost:80"},
		{setting.NetAsk, "example.com 0.0.0.0/0", "example.com:443 10.0.0.1:80", "example.org:443 localhost:80 169.254.169.254:80"},
		{setting.NetAsk, "169.254.1.1", "169.254.1.1:80", "169.254.169.254:80"},
		{setting.NetOff, "example.com localhost:80", "", "example.com:443 localhost:80"},
		{setting.NetLocal, "example.com", "example.com:443 localhost:80 127.0.0.2:80", "example.org:443 10.0.0.1:80 localhost:1"},
		{setting.NetFull, "", "example.com:443 10.0.0.1:80 localhost:80", "169.254.169.254:80 localhost:1 0.0.0.0:1"},
	} {
		g := firewallWith(c.net, c.hosts)
		g.Reserved = func(port uint16) bool { return port == 1 }
		for want, texts := range map[bool]string{true: c.allowed, false: c.denied} {
			for text := range strings.FieldsSeq(texts) {
				if _, err := g.Check(t.Context(), host(text)); (err == nil) != want {
					t.Errorf("%s with %q: %s gives %v", c.net, c.hosts, text, err)
				}
			}
		}
	}
}

func TestAGrantedNameReachesOnlyJudgedAddresses(t *testing.T) {
	for _, c := range []struct{ hosts, resolves, want string }{
		{"a.example", "10.0.0.1 203.0.113.1 127.0.0.1", "[203.0.113.1]"},
		{"a.example", "10.0.0.1", "a.example resolves to this private address, and it is not granted; the user can add 10.0.0.1:443 to NULLRAY_SANDBOX_HOSTS"},
		{"a.example", "::ffff:127.0.0.1", "denied localhost:443"},
		{"a.example 10.0.0.0/8", "192.168.0.1 10.0.0.1", "[10.0.0.1]"},
		{"a.example 10.0.0.1:80", "10.0.0.1", "denied 10.0.0.1:443"},
		{"a.example 0.0.0.0/0", "169.254.169.254", "metadata address"},
	} {
		g := firewallWith(setting.NetAsk, c.hosts)
		g.lookUp = func(context.Context, string, string) (found []netip.Addr, _ error) {
			for text := range strings.FieldsSeq(c.resolves) {
				found = append(found, netip.MustParseAddr(text))
			}
			return found, nil
		}
		if got := fmt.Sprint(g.addresses(t.Context(), host("a.example:443"))); !strings.Contains(got, c.want) {
			t.Errorf("%s resolving to %s gives %s", c.hosts, c.resolves, got)
		}
	}
}

func TestADeniedNameIsNeverResolved(t *testing.T) {
	g := firewallWith(setting.NetAsk, "")
	g.lookUp = func(context.Context, string, string) ([]netip.Addr, error) {
		t.Error("the name was looked up")
		return nil, nil
	}
	if _, err := g.Dial(t.Context(), protocol.Outbound{To: host("data.example:443")}); !errors.Is(err, os.ErrPermission) {
		t.Error(err)
	}
}

func TestHowLongAnswersLast(t *testing.T) {
	for answer, wantAsked := range map[Answer]int32{No: 1, Once: 2, ForThisRun: 1, Always: 1} {
		var asked atomic.Int32
		g := firewallWith(setting.NetAsk, "")
		g.Ask = func(context.Context, setting.Host, string) (Answer, error) { asked.Add(1); return answer, nil }
		for range 2 {
			var connections sync.WaitGroup
			for range 10 {
				connections.Go(func() {
					if _, err := g.Check(t.Context(), host("example.com:443")); (err != nil) != (answer == No) {
						t.Errorf("answer %d gives %v", answer, err)
					}
				})
			}
			connections.Wait()
			if denials := g.EndCommand(); (len(denials) == 1) != (answer == No) {
				t.Errorf("answer %d leaves %v", answer, denials)
			}
		}
		if asked.Load() != wantAsked {
			t.Errorf("answer %d: asked %d times", answer, asked.Load())
		}
	}
}

func TestOneAnswerRefusesAllOfACommandsHosts(t *testing.T) {
	var asked []string
	g := firewallWith(setting.NetAsk, "")
	g.Ask = func(_ context.Context, to setting.Host, _ string) (Answer, error) {
		asked = append(asked, to.String())
		return NoToAll, nil
	}
	for _, command := range [][]string{{"a.example:443", "b.example:443"}, {"b.example:443", "a.example:443", "c.example:443"}} {
		for _, name := range command {
			if _, err := g.Check(t.Context(), host(name)); err == nil {
				t.Errorf("%s is reached", name)
			}
		}
		g.EndCommand()
	}
	if got := fmt.Sprint(asked); got != "[a.example:443 c.example:443]" {
		t.Errorf("asked about %s", got)
	}
}

func TestACommandCannotFloodTheUserOrTheLog(t *testing.T) {
	asked, recorded := 0, 0
	g := firewallWith(setting.NetAsk, "")
	g.Ask = func(context.Context, setting.Host, string) (Answer, error) { asked++; return No, context.Canceled }
	g.Record = func(audit.Event) { recorded++ }
	for i := range 2 * maxRecords {
		_, _ = g.Check(t.Context(), host(fmt.Sprintf("h%d.example:443", i)))
	}
	if denials := len(g.EndCommand()); asked != 1 || recorded != maxRecords || denials != maxDenials {
		t.Errorf("asked %d, recorded %d, reported %d", asked, recorded, denials)
	}
}

func TestProjectHostsOfVersion1(t *testing.T) {
	dirs := setting.Dirs{State: t.TempDir()}
	project := ProjectOf(dirs, "/project")
	if err := os.CopyFS(filepath.Join(dirs.State, "hosts"), os.DirFS("testdata/v1")); err != nil {
		t.Fatal(err)
	}
	if err := errors.Join(project.Add(setting.Rule{Host: host("b.example")}), project.Remove(host("localhost:5432"))); err != nil {
		t.Fatal(err)
	}
	if got := fmt.Sprint(project.Grants()); got != "[a.example:443 b.example] <nil>" {
		t.Error(got)
	}
	if got := fmt.Sprint(ProjectOf(dirs, "/other").Grants()); got != "[] <nil>" {
		t.Errorf("another project has %s", got)
	}
}
