"""Calls that wait for another process, and signals that come meanwhile."""
import ctypes, errno, fcntl, os, signal, threading, time

libc = ctypes.CDLL(None, use_errno=True)


def say(what, result):
    print(what, errno.errorcode[ctypes.get_errno()] if result < 0 else "succeeds", flush=True)


def in_child(work):
    pid = os.fork()
    if pid == 0:
        work()
        os._exit(0)
    return pid


def with_alarms(work, restart=False):
    signal.signal(signal.SIGALRM, lambda *_: None)
    signal.siginterrupt(signal.SIGALRM, not restart)
    signal.setitimer(signal.ITIMER_REAL, 0.02, 0.02)
    result = work()
    signal.setitimer(signal.ITIMER_REAL, 0)
    return result


signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGIO])  # before there is a thread that could get it
os.mkfifo("fifo")
for flags in os.O_RDONLY, os.O_WRONLY:
    say("a FIFO with an alarm", with_alarms(lambda: libc.open(b"fifo", flags)))
say("nobody is left reading", libc.open(b"fifo", os.O_WRONLY | os.O_NONBLOCK))

reader = in_child(lambda: (time.sleep(0.1), os.open("fifo", os.O_RDONLY)))
say("a handler that restarts", with_alarms(lambda: libc.open(b"fifo", os.O_WRONLY), restart=True))
os.waitpid(reader, 0)

os.mkfifo("other")
bystander = threading.Thread(target=lambda: say("a thread that gets no signal", libc.open(b"other", os.O_WRONLY)))
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGALRM])
bystander.start()
signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGALRM])
os.mkfifo("third")
say("the thread that gets it", with_alarms(lambda: libc.open(b"third", os.O_WRONLY)))
os.open("other", os.O_RDONLY)
bystander.join()

# A lease's holder learns that another process waits, and meanwhile makes calls of its own.
for name, call in ("open", lambda: libc.open(b"leased", os.O_WRONLY)), ("truncate", lambda: libc.truncate(b"leased", ctypes.c_long(0))):
    lease = os.open("leased", os.O_RDONLY | os.O_CREAT, 0o644)
    fcntl.fcntl(lease, fcntl.F_SETLEASE, fcntl.F_RDLCK)
    waiter = in_child(lambda: (os.close(lease), say(name + " after the lease", call())))
    signal.sigwait([signal.SIGIO])
    os.mkdir("during " + name)
    print("the holder goes on", flush=True)
    os.close(lease)
    os.waitpid(waiter, 0)
