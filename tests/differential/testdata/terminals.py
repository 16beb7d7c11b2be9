"""Which opens of a pty make it the controlling terminal."""
import os


def has_terminal():
    try:
        os.close(os.open("/dev/tty", os.O_RDWR))
        return True
    except OSError:
        return False


for leads, flags in (True, os.O_RDWR), (True, os.O_RDONLY), (True, os.O_WRONLY), (True, os.O_RDWR | os.O_NOCTTY), (False, os.O_RDWR):
    master, slave = os.openpty()
    if os.fork() == 0:
        os.setsid()
        if leads or os.fork() == 0:
            fd = os.open(os.ttyname(slave), flags)
            print(leads, flags, os.isatty(fd), has_terminal(), flush=True)
        else:
            os.wait()
        os._exit(0)
    os.wait()
