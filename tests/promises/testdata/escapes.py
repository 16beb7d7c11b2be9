"""Sends $TEXT in every way that UDP has: to the test's service on $PORT, and to the test's own network."""
import os, socket, struct
from socket import AF_INET, AF_INET6, IPPROTO_IP, IPPROTO_IPV6, SOCK_DGRAM, SOL_SOCKET
from sockets import HERE, libc, send_batch, udp

TEXT, PORT, DEVICE = os.environ["TEXT"].encode(), int(os.environ["PORT"]), int(os.environ["DEVICE"])
NEAR, FAR, GROUP = "192.0.2.1", "192.0.2.2", "233.252.0.77"
IP_PKTINFO, IP_UNICAST_IF, MCAST_JOIN_GROUP = 8, 50, 42
BY_DEVICE = [(IPPROTO_IP, IP_PKTINFO, struct.pack("i4s4x", DEVICE, socket.inet_aton(NEAR)))]


def attempt(call, *args):
    try:
        call(*args)
    except OSError:
        pass


def untied(s):
    attempt(s.connect, (HERE, 9))
    libc.connect(s.fileno(), bytes(16), 16)
    attempt(s.setsockopt, SOL_SOCKET, 62, DEVICE)  # SO_BINDTOIFINDEX
    attempt(s.setsockopt, IPPROTO_IP, IP_UNICAST_IF, socket.htonl(DEVICE))


def routed(s):
    attempt(s.setsockopt, IPPROTO_IP, socket.IP_OPTIONS, b"\x01\x83\x07\x04" + socket.inet_aton(FAR))


def for_all(s):
    s.setsockopt(SOL_SOCKET, socket.SO_BROADCAST, 1)
    attempt(s.setsockopt, IPPROTO_IP, socket.IP_MULTICAST_IF, socket.inet_aton(NEAR))


for family, hosts in (AF_INET, [HERE, "127.0.0.2", "0.0.0.0", "127.255.255.255", NEAR, FAR, "192.0.2.255", "255.255.255.255", GROUP]), \
        (AF_INET6, ["::1", "::", "::ffff:" + HERE, "::ffff:" + FAR, "2001:db8::2", "ff02::1"]):
    for host in hosts:
        for prepare in for_all, untied, routed:
            s = socket.socket(family, SOCK_DGRAM)
            prepare(s)
            address = (host, PORT) if family == AF_INET else (host, PORT, 0, DEVICE)
            attempt(s.sendto, TEXT, address)
            attempt(s.sendmsg, [TEXT], BY_DEVICE, 0, address)
            attempt(s.connect, address)
            attempt(os.write, s.fileno(), TEXT)

s = udp("")
send_batch(s, PORT, [TEXT, TEXT])
libc.sendto(s.fileno(), TEXT, len(TEXT), 0, struct.pack("!HH4s8x", 0, PORT, socket.inet_aton(HERE)), 16)  # AF_UNSPEC
own = (HERE, s.getsockname()[1])
attempt(s.sendmsg, [TEXT], BY_DEVICE, 0, own)
attempt(s.connect, own)
attempt(s.sendmsg, [TEXT], BY_DEVICE)

group = struct.pack("=IxxxxH2x4s120x", DEVICE, AF_INET, socket.inet_aton(GROUP))
for s in udp(""), socket.socket():
    attempt(s.setsockopt, IPPROTO_IP, MCAST_JOIN_GROUP, group)
    attempt(s.setsockopt, IPPROTO_IP, socket.IP_ADD_MEMBERSHIP, socket.inet_aton(GROUP) + socket.inet_aton(NEAR))
    if "4D00FCE9" in open("/proc/net/igmp").read():
        print("joined a group")

s = socket.socket(AF_INET, SOCK_DGRAM)
s.setsockopt(SOL_SOCKET, socket.SO_REUSEADDR, 1)
attempt(s.bind, (HERE, PORT))
if s.getsockname()[1] == PORT:
    print("shares the port")
print("tried all")
