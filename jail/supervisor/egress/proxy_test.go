package egress

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"os"
	"strings"
	"testing"
	"time"

	"nullray/jail/protocol"
	"nullray/jail/proxy"
	"nullray/jail/wire"
	"nullray/profiles/setting"
)

func listen(t *testing.T) net.Listener {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	return listener
}

// proxyOf runs the proxy's code in this process.
func proxyOf(g *Firewall) *Proxy {
	return &Proxy{Firewall: g, Start: func(requests wire.Mux) (*wire.Conn, error) {
		near, far, err := wire.Pair()
		if err != nil {
			return nil, err
		}
		go func() { _ = proxy.Serve(far) }()
		return wire.Open(near, requests)
	}}
}

func serve(t *testing.T, g *Firewall) string {
	listener := listen(t)
	go proxyOf(g).Serve(t.Context(), listener, setting.Host{})
	return listener.Addr().String()
}

func dial(t *testing.T, address string) *net.TCPConn {
	conn, err := net.Dial("tcp", address)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = conn.Close() })
	_ = conn.SetDeadline(time.Now().Add(time.Minute))
	return conn.(*net.TCPConn)
}

func exchange(t *testing.T, address, request string) string {
	conn := dial(t, address)
	_, _ = io.WriteString(conn, request)
	reply, _ := io.ReadAll(conn)
	return string(reply)
}

// origin is a server that a.example resolves to, and the firewall that grants it.
func origin(t *testing.T, handler http.HandlerFunc) (name string, g *Firewall) {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	name = strings.Replace(server.Listener.Addr().String(), "127.0.0.1", "a.example", 1)
	g = firewallWith(setting.NetAsk, name+" "+server.Listener.Addr().String())
	g.lookUp = func(context.Context, string, string) ([]netip.Addr, error) { return loopback()[:1], nil }
	return name, g
}

func TestEachRequestOnAConnectionIsJudged(t *testing.T) {
	name, g := origin(t, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		_, _ = fmt.Fprintf(w, "saw %s %s %s [%s]", r.Host, r.RequestURI, body, r.Header.Get("Proxy-Authorization")+r.Header.Get("X-Forwarded-For"))
	})
	reply := exchange(t, serve(t, g),
		"POST http://"+name+"/a%2Fb?x=1;y HTTP/1.1\r\nHost: other.example\r\nProxy-Authorization: x\r\nContent-Length: 2\r\n\r\nhi"+
			"GET http://other.example/ HTTP/1.1\r\nHost: "+name+"\r\nConnection: close\r\n\r\n")
	for _, want := range []string{"saw " + name + " /a%2Fb?x=1;y hi []", "403 Forbidden", "add other.example:80 to NULLRAY_SANDBOX_HOSTS"} {
		if !strings.Contains(reply, want) {
			t.Errorf("no %q in %s", want, reply)
		}
	}
}

func TestMalformedRequests(t *testing.T) {
	listening := serve(t, firewallWith(setting.NetAsk, "*.example"))
	for _, line := range []string{"GET /", "TRACE http://a.example/", "GET ftp://a.example/", "CONNECT a.example", "CONNECT *.example:443", "CONNECT a.example:0", "CONNECT :443", "nonsense"} {
		if reply := exchange(t, listening, line+" HTTP/1.1\r\nHost: a\r\nConnection: close\r\n\r\n"); !strings.HasPrefix(reply, "HTTP/1.1 400") {
			t.Errorf("%s: %s", line, reply)
		}
	}
}

// echoAtEnd answers only once the client has closed its half.
func echoAtEnd(t *testing.T) string {
	listener := listen(t)
	go func() {
		if conn, err := listener.Accept(); err == nil {
			data, _ := io.ReadAll(conn)
			_, _ = conn.Write(data)
			_ = conn.Close()
		}
	}()
	return listener.Addr().String()
}

func TestATunnelKeepsEarlyBytesAndHalfCloses(t *testing.T) {
	server := echoAtEnd(t)
	conn := dial(t, serve(t, firewallWith(setting.NetAsk, server)))
	_, _ = io.WriteString(conn, "CONNECT "+server+" HTTP/1.0\r\n\r\nearly")
	_ = conn.CloseWrite()
	if reply, _ := io.ReadAll(conn); !strings.HasSuffix(string(reply), "established\r\n\r\nearly") {
		t.Errorf("%q", reply)
	}
}

func TestTunnelsEndWithTheCell(t *testing.T) {
	server, listener := echoAtEnd(t), listen(t)
	ctx, end := context.WithCancel(t.Context())
	go proxyOf(firewallWith(setting.NetAsk, server)).Serve(ctx, listener, setting.Host{})
	conn := dial(t, listener.Addr().String())
	_, _ = io.WriteString(conn, "CONNECT "+server+" HTTP/1.0\r\n\r\n")
	reader := bufio.NewReader(conn)
	_, _ = reader.ReadString('\n')
	end()
	if _, err := io.ReadAll(reader); err != nil {
		t.Error(err)
	}
}

func TestChainingToTheUsersProxy(t *testing.T) {
	upstream := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		conn, _, _ := http.NewResponseController(w).Hijack()
		defer conn.Close()
		_, _ = fmt.Fprintf(conn, "HTTP/1.0 200 OK\r\n\r\nupstream saw %s %s", r.RequestURI, r.Header.Get("Proxy-Authorization"))
	}))
	defer upstream.Close()
	name, g := origin(t, func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "direct") })
	standing := append(g.Standing(), setting.HostGrant{Rule: setting.Rule{Host: host("b.example")}})
	g.Standing = func() []setting.HostGrant { return standing }
	address := (&url.URL{Scheme: "http", User: url.UserPassword("u", "p"), Host: upstream.Listener.Addr().String()}).String()
	g.Upstream = UserProxy(func(name string) string {
		return map[string]string{"HTTPS_PROXY": address, "http_proxy": address, "NO_PROXY": "a.example"}[name]
	})
	listening := serve(t, g)
	for line, want := range map[string]string{
		"CONNECT b.example:443": "upstream saw b.example:443 Basic dTpw",
		"GET http://b.example/": "upstream saw http://b.example/ Basic dTpw",
		"GET http://" + name:    "direct",
		"CONNECT c.example:443": "403 nullray denied c.example:443",
	} {
		if reply := exchange(t, listening, line+" HTTP/1.0\r\n\r\n"); !strings.Contains(reply, want) {
			t.Errorf("%s: %s", line, reply)
		}
	}
}

func TestOtherUsersCannotBorrowTheProxy(t *testing.T) {
	for uid, served := range map[int]bool{os.Geteuid(): true, os.Geteuid() + 1: false} {
		listener := listen(t)
		go proxyOf(firewallWith(setting.NetAsk, "")).Serve(t.Context(), OnlyFor(uid, listener), setting.Host{})
		if reply := exchange(t, listener.Addr().String(), "GET / HTTP/1.0\r\n\r\n"); (reply != "") != served {
			t.Errorf("a proxy for user %d answered %q", uid, reply)
		}
	}
}

func TestChainingToASOCKSProxy(t *testing.T) {
	upstream := listen(t)
	go func() {
		conn, err := upstream.Accept()
		if err != nil {
			return
		}
		defer conn.Close()
		greeting, request := make([]byte, 3), make([]byte, 5+len("b.example")+2)
		_, _ = io.ReadFull(conn, greeting)
		_, _ = conn.Write([]byte{5, 0})
		_, _ = io.ReadFull(conn, request)
		_, _ = conn.Write(append([]byte{5, 0, 0, 1, 0, 0, 0, 0, 0, 0}, request[5:]...))
	}()
	g := firewallWith(setting.NetAsk, "b.example")
	g.Upstream = UserProxy(func(name string) string {
		return map[string]string{"ALL_PROXY": "socks5://" + upstream.Addr().String()}[name]
	})
	if reply := exchange(t, serve(t, g), "CONNECT b.example:80 HTTP/1.0\r\n\r\n"); !strings.HasSuffix(reply, "b.example\x00P") {
		t.Errorf("%q", reply)
	}
}

func TestTheProxysWordOnAHostIsNotTaken(t *testing.T) {
	g := firewallWith(setting.NetAsk, "*.example")
	for _, name := range []string{"a.test\r\nHost: b.example", "a.test/.example", "*.example", "a.test:1#.example"} {
		if _, err := g.judgeOutbound(t.Context(), protocol.Outbound{To: setting.Host{Name: name, Port: 80}}); err == nil {
			t.Errorf("%q was admitted", name)
		}
	}
}

func TestAConnectionThatIsNoBareSocketIsJoinedToOne(t *testing.T) {
	near, far := net.Pipe()
	file, err := asFile(t.Context(), near)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	go func() { _, _ = io.WriteString(far, "through"); _ = far.Close() }()
	if got, _ := io.ReadAll(file); string(got) != "through" {
		t.Errorf("%q", got)
	}
}

// Whatever the proxy names, the user's own proxy sees one request, for the host that was judged.
func FuzzOpening(f *testing.F) {
	for _, seed := range [][2]string{{"GET", "/a?b"}, {"trace", "/"}, {"GET", "@b.example/"}, {"GET http://b.example/", "/"}, {"GET", "/ HTTP/1.1\r\n\r\nGET /"}} {
		f.Add(seed[0], seed[1])
	}
	way := route{to: host("a.example:80"), via: &url.URL{User: url.UserPassword("u", "p")}, forwarded: true}
	f.Fuzz(func(t *testing.T, method, target string) {
		opening, err := way.opening(protocol.Outbound{Method: method, Target: target})
		if err != nil {
			return
		}
		if strings.Count(opening, "\n") != 4 {
			t.Fatalf("%q", opening)
		}
		r, err := http.ReadRequest(bufio.NewReader(strings.NewReader(opening + "\r\n")))
		if err == nil && (r.Host != "a.example" || !r.Close || strings.EqualFold(r.Method, http.MethodTrace)) {
			t.Errorf("%q", opening)
		}
	})
}

func FuzzAwaitTunnel(f *testing.F) {
	f.Add("HTTP/1.1 200 OK\r\nA: b\r\n\r\nSSH-2.0\n\n")
	f.Add("HTTP/1.0 407 no\n\n")
	f.Fuzz(func(t *testing.T, answer string) {
		rest := strings.NewReader(answer)
		if awaitTunnel(rest) != nil {
			return
		}
		head := answer[:len(answer)-rest.Len()-1]
		if !strings.HasPrefix(head, "HTTP/") || strings.Contains(head, "\n\n") || strings.Contains(head, "\n\r\n") {
			t.Errorf("%q was taken for the head", head)
		}
	})
}
