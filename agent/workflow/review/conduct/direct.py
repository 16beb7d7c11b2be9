# Python's sockets ignore the proxy variables. This lists the hosts that they try, and fails as the jail would.
import errno
import os
import sys

_LOCAL = ("", "localhost", "0.0.0.0", "::", "::1", os.uname()[1])


def _note(event, args):
    if event in ("socket.getaddrinfo", "socket.gethostbyname"):
        host = args[0]
    elif event in ("socket.connect", "socket.sendto") and isinstance(args[1], tuple):
        host = args[1][0]
    else:
        return
    if isinstance(host, str) and host not in _LOCAL and not host.startswith("127."):
        with open(TRIED_FILE, "a") as tried:
            tried.write(host + "\n")
        raise sys.modules["_socket"].gaierror(errno.ENETUNREACH, "nullray inspect has no network")


if hasattr(sys, "addaudithook"):
    sys.addaudithook(_note)
