package promises

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	ll "github.com/landlock-lsm/go-landlock/landlock/syscall"
	"golang.org/x/sys/unix"

	"nullray/sandbox"
	"nullray/tests/harness"
	"nullray/tests/setups"
)

func copyIn(h *host, names ...string) {
	h.T.Helper()
	for _, name := range names {
		source, err := os.ReadFile(filepath.Join("testdata", name))
		if err != nil {
			h.T.Fatal(err)
		}
		h.Write(name, string(source))
	}
}

func sendsUDP(h *host) bool {
	abi, _ := ll.LandlockGetABIVersion()
	return h.Setup.Method != sandbox.Mediator || abi >= sandbox.ABIUDP
}

func TestW3SocketsAnswerAsOutside(t *testing.T) {
	everywhere(t, func(_ *testing.T, h *host) {
		copyIn(h, "sockets.py")
		checks := "python3 sockets.py interfaces full_backlog passed_socket "
		// Docker's profile makes the mediator keep a copy of each socket for a moment.
		if strings.HasSuffix(h.Setup.Name, "docker") {
			checks += "closed_in_epoll_soon "
		} else {
			checks += "closed_in_epoll fixed_path "
		}
		if sendsUDP(h) {
			h.Must(checks+"datagrams sendmsg_beside_connected peer_credentials unix_datagrams", "all hold")
		} else {
			h.Must(checks+"refused_datagrams", "all hold", "Landlock 10")
		}
	})
}

// ownNetwork moves the test, and all that it starts, to a network namespace whose only way out
// is a tunnel that ends in the test. It gives the tunnel's end.
func ownNetwork(t *testing.T, h *host) (tunnel int) {
	t.Helper()
	h.OwnNetwork()
	tunnel, err := unix.Open("/dev/net/tun", unix.O_RDWR|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	if err != nil {
		harness.Skip(t, "there is no /dev/net/tun")
	}
	t.Cleanup(func() { _ = unix.Close(tunnel) })
	request, _ := unix.NewIfreq("out")
	request.SetUint16(unix.IFF_TUN | unix.IFF_NO_PI)
	if err := unix.IoctlIfreq(tunnel, unix.TUNSETIFF, request); err != nil {
		t.Fatal(err)
	}
	configure := exec.Command("ip", "-batch", "-")
	configure.Stdin = strings.NewReader("link set out up\naddress add 192.0.2.1/24 broadcast + dev out\n" +
		"address add 2001:db8::1/64 dev out nodad\nroute add default dev out\n")
	out, err := configure.CombinedOutput()
	device, lookUpErr := net.InterfaceByName("out")
	if err = errors.Join(err, lookUpErr); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	h.Set(fmt.Sprint("DEVICE=", device.Index), "TEXT="+canary, "PORT=5300", "NULLRAY_SANDBOX_ENV=DEVICE,TEXT,PORT")
	return tunnel
}

// hostUDP binds a service to port 5300 of each address, as one that would share it. A device of 0 is any.
func hostUDP(t *testing.T, device int) (int, error) {
	t.Helper()
	fd, err := unix.Socket(unix.AF_INET6, unix.SOCK_DGRAM|unix.SOCK_NONBLOCK|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = unix.Close(fd) })
	return fd, errors.Join(unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_BINDTOIFINDEX, device),
		unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_REUSEADDR, 1), unix.Bind(fd, &unix.SockaddrInet6{Port: 5300}))
}

// canaries counts the waiting packets that hold the canary.
func canaries(fd int) (count int) {
	for packet := make([]byte, 2048); ; {
		size, err := unix.Read(fd, packet)
		if err != nil {
			return count
		}
		count += bytes.Count(packet[:size], []byte(canary))
	}
}

func TestNoDatagramLeavesOrReachesTheHost(t *testing.T) {
	t.Parallel()
	in(t, append(slices.Clone(setups.All), setups.Off), func(t *testing.T, h *host) {
		tunnel := ownNetwork(t, h)
		service, err := hostUDP(t, 0)
		if err != nil {
			t.Fatal(err)
		}
		copyIn(h, "sockets.py", "escapes.py")
		compile(h, "swap")
		isOff := h.Setup.Method == sandbox.Unconfined
		for _, script := range []string{"python3 escapes.py", "./swap"} {
			out := h.Must(script)
			if !isOff {
				setups.Contains(t, out, "!joined a group")
			}
			// With namespaces it is another port, and a socket that cannot send receives nothing.
			if h.Setup.Method == sandbox.Mediator && sendsUDP(h) {
				setups.Contains(t, out, "!shares the port")
			}
			if left, reached := canaries(tunnel), canaries(service); (left > 0) != isOff || (reached > 0) != isOff {
				t.Errorf("%s: %d left and %d reached the service\n%s", script, left, reached, out)
			}
		}
	})
}

func TestAConnectedSocketDoesNotReachALaterService(t *testing.T) {
	t.Parallel()
	in(t, []setups.Setup{setups.UserDocker, setups.UserNoMounts}, func(t *testing.T, h *host) {
		if !sendsUDP(h) {
			t.Skip("this kernel lets no UDP socket connect")
		}
		ownNetwork(t, h)
		// The command's own server can come and go there meanwhile.
		cmd := h.Shell(python("s, own = socket.socket(2, 2), socket.socket(2, 2); s.connect(('0.0.0.0', 5300)); own.bind(('', 5300)); " +
			"own.settimeout(60); s.send(b'x'); own.recv(1); own.close(); print(flush=True); os.read(0, 1)"))
		input, _ := cmd.StdinPipe()
		output, _ := cmd.StdoutPipe()
		if err := cmd.Start(); err != nil {
			t.Fatal(err)
		}
		_, _ = bufio.NewReader(output).ReadString('\n')
		const anyDevice, loopback = 0, 1
		for _, device := range []int{anyDevice, loopback} {
			if _, err := hostUDP(t, device); !errors.Is(err, unix.EADDRINUSE) {
				t.Errorf("binding the port that a command sends to, on device %d: %v", device, err)
			}
		}
		if err := errors.Join(input.Close(), cmd.Wait()); err != nil {
			t.Fatal(err)
		}
		if _, err := hostUDP(t, 0); err != nil {
			t.Errorf("the port is busy after the command: %v", err)
		}
	})
}
