"""Random socket calls, sound and unsound, on a few sockets that never block."""
import ctypes, errno, os, random, socket, struct, sys
from socket import AF_INET, AF_INET6, AF_UNIX, SOCK_DGRAM, SOCK_SEQPACKET, SOCK_STREAM, SOL_SOCKET

libc = ctypes.CDLL(None, use_errno=True)
draw = random.Random(int(sys.argv[1]))
pick = draw.choice
held, ports = [], []
NO_SIGNAL = socket.MSG_NOSIGNAL
KINDS = [(AF_INET, SOCK_STREAM), (AF_INET6, SOCK_STREAM)] if sys.argv[2] == "tcp" else \
    [(AF_UNIX, SOCK_STREAM), (AF_UNIX, SOCK_SEQPACKET), (AF_INET, SOCK_DGRAM), (AF_INET, SOCK_DGRAM), (AF_INET6, SOCK_DGRAM), (AF_UNIX, SOCK_DGRAM)]


def internet(family, port):
    if family == AF_INET:
        return struct.pack("=H", family) + struct.pack("!H4s8x", port, socket.inet_aton("127.0.0.1"))
    return struct.pack("=H", family) + struct.pack("!H4x16s4x", port, socket.inet_pton(family, "::1"))


def address(s, binding=False):
    """Gives a label and a sockaddr. A port is the kernel's choice, or that of one of the script's own sockets."""
    if s.family == AF_UNIX:
        name = pick([b"a", b"a", b"b", b"./b", b"missing/a", b"../file"])
        return name, struct.pack("=H", AF_UNIX) + name
    whose = None if binding and draw.random() < 0.8 else pick(held)
    port = whose.getsockname()[1] if whose and whose.family == s.family else 0
    # The mediator connects a stream only to a listener, so not to itself.
    if not binding and (not port or s.type == SOCK_STREAM and port == s.getsockname()[1]):
        return "nothing", b""
    raw = internet(s.family, port)
    if draw.random() < 0.05:
        return "short", raw[:pick([1, 8])]
    return f"of {whose.fileno()}" if whose else "own", raw


def answer(result):
    return errno.errorcode[ctypes.get_errno()] if result < 0 else result


def bind(s):
    label, raw = address(s, binding=True)
    return label, answer(libc.bind(s.fileno(), raw, len(raw)))


def connect(s):
    label, raw = address(s)
    return label, answer(libc.connect(s.fileno(), raw, len(raw)))


def sendto(s):
    label, raw = address(s)
    size = pick([0, 1, 5, 70000] if s.type == SOCK_DGRAM and label != "short" else [1, 5])
    if not raw:
        return label
    return label, size, answer(libc.sendto(s.fileno(), bytes(size), size, NO_SIGNAL, raw, len(raw)))


def sendmsg(s):
    return s.sendmsg([b"ab", b"", b"c"], [], NO_SIGNAL)


def listen(s): return s.listen(16)
def receive(s): return s.recv(99)
def pending_error(s): return s.getsockopt(SOL_SOCKET, socket.SO_ERROR)
def has_peer(s): return bool(s.getpeername())
def unlink(s): return os.unlink(pick("ab"))


def accept(s):
    held.append(s.accept()[0])
    held[-1].setblocking(False)
    return held[-1].fileno()


def renew(s):
    held.append(socket.socket(s.family, s.type | socket.SOCK_NONBLOCK))
    held.remove(s)
    s.close()
    return held[-1].fileno(), os.get_inheritable(held[-1].fileno()), os.get_blocking(held[-1].fileno())


def step():
    s, call = pick(held), pick([bind, bind, connect, connect, connect, sendto, sendto, sendmsg, listen, accept, receive, receive,
                                pending_error, has_peer, renew, unlink])
    number = s.fileno()
    try:
        result = call(s)
    except OSError as error:
        result = errno.errorcode[error.errno]
    print(call.__name__, number, "->", result)


with open("file", "w") as plain:
    for fd in plain.fileno(), 999:
        raw = internet(AF_INET, 0)
        print(answer(libc.bind(fd, raw, 16)), answer(libc.listen(fd, 1)), answer(libc.connect(fd, raw, 16)), answer(libc.sendto(fd, b"", 0, 0, raw, 16)))
for number in range(24):
    os.mkdir(str(number))
    os.chdir(str(number))
    family, kind = KINDS[number % len(KINDS)]
    print(family.name, kind.name)
    held = [socket.socket(family, kind | socket.SOCK_NONBLOCK) for _ in range(3)]
    for _ in range(40):
        step()
    for s in held:
        s.close()
    os.chdir("..")
