"""Random file calls, sound and unsound, on a few names. Every so often it prints the whole tree."""
import ctypes, errno, fcntl, os, random, stat, struct, sys

libc = ctypes.CDLL(None, use_errno=True)
draw = random.Random(int(sys.argv[1]))
pick = draw.choice
CWD, NOFOLLOW, REMOVEDIR, FOLLOW, EMPTY = -100, 0x100, 0x200, 0x400, 0x1000
NAMES = ["a", "b", "c", "d"]
held = []
# A name in a folder that cannot be searched counts as a link from outside, so a round has hard links or such folders.
linking = False


def path():
    if draw.random() < 0.06:
        return pick([b"", b".", b"n" * 256, b"a/" + b"n" * 256, b"/" * 4096, b"a/.", b"./b//", 8])
    parts = [pick(NAMES) for _ in range(pick([1, 1, 1, 1, 2, 2, 3]))]
    return ("/".join(parts) + pick([""] * 9 + ["/"])).encode()


def descriptor(): return pick(held * 3 + [999, CWD])
def folder(): return pick([CWD] * 4 + [descriptor()])
def mode(): return pick([0o777, 0o777, 0o755, 0o666, 0o640, 0o2767, 0o1777, 0o500]) | (stat.S_IXUSR if linking else 0)
def some(*flags): return sum(flag for flag in flags if draw.random() < 0.25)
def rarely(value): return value if draw.random() < 0.04 else 0
def attribute(): return pick([b"user.a", b"user.a", b"user.b", b"nothing.a"])


def open_flags():
    flags = pick([os.O_RDONLY, os.O_WRONLY, os.O_RDWR]) | pick([0, os.O_CREAT])
    flags |= some(os.O_EXCL, os.O_TRUNC, os.O_APPEND, os.O_NOFOLLOW, os.O_CLOEXEC)
    # So that no FIFO waits.
    return flags | os.O_NONBLOCK | rarely(os.O_DIRECTORY) | rarely(os.O_TMPFILE) | rarely(os.O_PATH)


def times():
    now, omit = (1 << 30) - 1, (1 << 30) - 2
    return pick([None, struct.pack("4q", 1, pick([5, now, omit]), draw.randrange(1000), pick([7, 7, now, omit]))])


def default_acl():
    owner, group, other = 1, 4, 32
    entries = b"".join(struct.pack("<HHi", tag, pick([7, 7, 5]), -1) for tag in (owner, group, other))
    return path(), b"system.posix_acl_default", struct.pack("<I", 2) + entries, 4 + len(entries), 0


CALLS = [
    *[("openat", lambda: (folder(), path(), open_flags(), mode()))] * 5,
    ("openat", lambda: (CWD, path(), os.O_DIRECTORY, 0)),
    *[("mkdirat", lambda: (folder(), path(), mode()))] * 2,
    ("mknodat", lambda: (folder(), path(), mode() | pick([0, stat.S_IFIFO, stat.S_IFREG, stat.S_IFDIR, stat.S_IFLNK]), 0)),
    ("symlinkat", lambda: (path() if draw.random() < 0.9 else b"", folder(), path())),
    ("linkat", lambda: (folder(), path(), folder(), path(), some(FOLLOW) | rarely(1))),
    *[("unlinkat", lambda: (folder(), path(), pick([0, 0, REMOVEDIR]) | rarely(1)))] * 3,
    *[("renameat2", lambda: (folder(), path(), folder(), path(), some(1, 2) | rarely(64)))] * 2,
    ("rmdir", lambda: (path(),)),
    ("truncate", lambda: (path(), ctypes.c_long(pick([0, 3, 100, -1])))),
    ("chmod", lambda: (path(), mode())),
    ("fchmod", lambda: (descriptor(), mode())),
    ("fchown", lambda: (descriptor(), -1, os.getgid())),
    ("fchownat", lambda: (folder(), path(), pick([-1, os.getuid()]), -1, some(NOFOLLOW, EMPTY) | rarely(1))),
    ("utimensat", lambda: (folder(), path(), times(), some(NOFOLLOW) | rarely(1))),
    ("futimens", lambda: (descriptor(), times())),
    ("setxattr", lambda: (path(), attribute(), b"value", 5, pick([0, 0, 1, 2]))),
    ("setxattr", default_acl),
    ("fsetxattr", lambda: (pick(held + [999]), attribute(), b"other", 5, 0)),
    ("lremovexattr", lambda: (path(), attribute())),
    ("write", lambda: (pick([fd for fd in held if stat.S_ISREG(os.fstat(fd).st_mode)] + [999]), b"text", 4)),
    ("flock", lambda: (descriptor(), fcntl.LOCK_EX | fcntl.LOCK_NB)),
    ("umask", lambda: (pick([0, 0o2, 0o22, 0o77]),)),
]


def describe(info):
    set_time = info.st_mtime_ns if info.st_mtime < 1000 else "now"
    size = info.st_size if stat.S_ISREG(info.st_mode) else ""
    return f"{info.st_mode:o} links={info.st_nlink} owner={info.st_uid} {size} {set_time}"


def show(name):
    try:
        info = os.lstat(name)
        print(" ", name, describe(info), sorted(os.listxattr(name, follow_symlinks=False)))
        for below in sorted(os.listdir(name)) if stat.S_ISDIR(info.st_mode) else []:
            show(name + "/" + below)
    except PermissionError:
        print(" ", name, "is shut")


def step():
    name, arguments = pick(CALLS)
    arguments = arguments()
    if name == "symlinkat" and isinstance(arguments[0], bytes) and arguments[0].startswith(b"/"):
        return
    if name == "linkat" and not linking:
        return
    result = getattr(libc, name)(*arguments)
    answer = errno.errorcode[ctypes.get_errno()] if result < 0 else result
    if name == "openat" and result >= 0:
        # The mediator has resolved the path already, so this flag may be missing.
        flags = fcntl.fcntl(result, fcntl.F_GETFL) & ~os.O_NOFOLLOW
        answer = f"{result} flags={flags:o} inherited={os.get_inheritable(result)} {describe(os.fstat(result))}"
        held.append(result)
        if len(held) > 4:
            os.close(held.pop(0))
    print(name, *(repr(argument)[:40] for argument in arguments), "->", answer)


top = os.open(".", os.O_PATH)
for number in range(40):
    if number == 20:
        linking = True
        while held:
            os.close(held.pop())
    os.umask(0o22)
    os.mkdir(str(number), dir_fd=top)
    os.fchdir(top)
    os.chdir(str(number))
    for _ in range(100):
        step()
    show(".")
