"""Checks of a cell's own sockets. Each argument names one."""
import array, ctypes, errno, fcntl, os, select, signal, socket, struct, sys, threading, time
from socket import AF_INET, AF_INET6, AF_UNIX, SOCK_DGRAM, SOL_SOCKET

HERE = "127.0.0.1"
libc = ctypes.CDLL(None, use_errno=True)


def fails(number, call, *args):
    try:
        call(*args)
    except OSError as error:
        assert error.errno == number, error
    else:
        raise AssertionError(f"{call} succeeded")


def udp(host=HERE, port=0):
    s = socket.socket(AF_INET6 if ":" in host else AF_INET, SOCK_DGRAM)
    s.bind((host, port))
    return s


def send_batch(s, port, texts):
    address = ctypes.create_string_buffer(struct.pack("=H", AF_INET) + struct.pack("!H4s8x", port, socket.inet_aton(HERE)))
    buffers = [ctypes.create_string_buffer(text, len(text)) for text in texts]
    parts = [(ctypes.c_size_t * 2)(ctypes.addressof(b), len(b)) for b in buffers]
    headers = (ctypes.c_size_t * 8 * len(texts))(*[(ctypes.addressof(address), 16, ctypes.addressof(p), 1) for p in parts])
    count = libc.sendmmsg(s.fileno(), headers, len(texts), 0)
    return [header[7] for header in headers[:max(count, 0)]]


def interfaces():
    assert (1, "lo") in socket.if_nameindex()
    answer = fcntl.ioctl(udp(""), 0x8915, struct.pack("40s", b"lo"))  # SIOCGIFADDR, as Java asks
    assert socket.inet_ntoa(answer[20:24]) == HERE


def datagrams():
    for bound, to in (HERE, HERE), ("", HERE), ("::1", "::1"), ("::", "::ffff:" + HERE):
        server = udp(bound)
        address, client = (to, server.getsockname()[1]), socket.socket(server.family, SOCK_DGRAM)
        client.sendto(b"one", address)
        text, sender = server.recvfrom(9)
        server.sendmsg([text, b"two"], [], 0, sender)
        assert client.recv(9) == b"onetwo"
        client.connect(address)
        os.write(client.fileno(), b"three")
        assert server.recv(9) == b"three"
    server, client = udp(), udp()
    port = server.getsockname()[1]
    assert send_batch(client, port, [b"a", b"bc"]) == [1, 2]
    assert [server.recv(9), server.recv(9)] == [b"a", b"bc"]
    client.connect(client.getsockname())
    client.connect((HERE, port))
    server.close()
    client.sendto(b"lost", (HERE, port))
    fails(errno.ECONNREFUSED, client.recv, 9)
    server = udp(HERE, port)
    client.send(b"again")
    assert server.recv(9) == b"again"


def refused_datagrams():
    s = udp()
    fails(errno.EPERM, s.sendto, b"x", s.getsockname())


def sendmsg_beside_connected():
    s, (left, right), (readable, writable) = udp(), socket.socketpair(), os.pipe()
    s.connect(s.getsockname())
    text = os.urandom(1 << 20)
    sender = threading.Thread(target=socket.send_fds, args=(left, [text], [writable]))
    sender.start()
    first, (passed,), _, _ = socket.recv_fds(right, 1, 1)
    assert first + right.recv(len(text) - 1, socket.MSG_WAITALL) == text
    sender.join()
    os.write(passed, b"x")
    assert os.read(readable, 1) == b"x"


class Alarm(Exception):
    pass


def full_backlog():
    def ring(*_):
        raise Alarm

    signal.signal(signal.SIGALRM, ring)
    for family, address in (AF_INET, (HERE, 0)), (AF_UNIX, "full.sock"):
        server = socket.socket(family)
        server.bind(address)
        server.listen(0)
        first, second = socket.socket(family), socket.socket(family)
        first.connect(server.getsockname())
        select.select([server], [], [])
        try:
            signal.setitimer(signal.ITIMER_REAL, 0.1)
            second.connect(server.getsockname())
            raise AssertionError("connected to a full backlog")
        except Alarm:
            pass
        third = socket.socket(family)
        third.setsockopt(SOL_SOCKET, socket.SO_SNDTIMEO, struct.pack("ll", 0, 40000))
        before = third.getsockopt(SOL_SOCKET, socket.SO_SNDTIMEO, 16)
        fails(errno.EINPROGRESS if family == AF_INET else errno.EAGAIN, third.connect, server.getsockname())
        assert third.getsockopt(SOL_SOCKET, socket.SO_SNDTIMEO, 16) == before


def closed_in_epoll(patience=0):
    for family in AF_INET, AF_UNIX:
        poll, s = select.epoll(), socket.socket(family)
        poll.register(s)
        s.close()
        deadline = time.monotonic() + patience
        while poll.poll(0):
            assert time.monotonic() < deadline, "an event of a closed socket"
            time.sleep(0.01)


def closed_in_epoll_soon():
    closed_in_epoll(patience=30)


def passed_socket():
    (left, right), s = socket.socketpair(), socket.socket()
    s.bind((HERE, 0))
    socket.send_fds(left, [b"x"], [s.detach()])
    time.sleep(0.1)  # for the mediator to take it for closed, if it would
    socket.socket().bind((HERE, 0))
    server = socket.socket(fileno=socket.recv_fds(right, 1, 1)[1][0])
    server.listen()
    socket.create_connection(server.getsockname()).send(b"y")
    assert server.accept()[0].recv(1) == b"y"


def peer_credentials():
    server, client = socket.socket(AF_UNIX), socket.socket(AF_UNIX)
    server.bind("peer.sock")
    server.listen()
    client.connect("peer.sock")
    for s in client, server.accept()[0]:
        assert array.array("i", s.getsockopt(SOL_SOCKET, socket.SO_PEERCRED, 12))[0] == os.getpid()


def fixed_path():
    name, server, client = "/tmp/" + os.urandom(8).hex(), socket.socket(AF_UNIX), socket.socket(AF_UNIX)
    server.bind(name)
    server.listen()
    client.connect(name)
    os.unlink(name)
    fails(errno.ENOENT, socket.socket(AF_UNIX).connect, name)


def unix_datagrams():
    first, second, client = (socket.socket(AF_UNIX, SOCK_DGRAM) for _ in range(3))
    for server, name in (first, "first.sock"), (second, "second.sock"):
        server.bind(name)
        client.connect(name)
        client.send(b"x")
        assert server.recv(1) == b"x"


if __name__ == "__main__":
    for name in sys.argv[1:]:
        globals()[name]()
    print("all hold")
