"""Random calls on absolute paths in a temporary folder, which is the second argument and must not exist."""
import ctypes, errno, os, random, shutil, socket, stat, subprocess, sys

libc = ctypes.CDLL(None, use_errno=True)
draw, top = random.Random(int(sys.argv[1])), sys.argv[2]
pick, sockets = draw.choice, []


def path():
    names = [pick("abc") for _ in range(pick([1, 1, 1, 2]))]
    return pick([top] * 5 + ["/" + top.replace("/", "/./", 1)]) + "/" + "/".join(names) + pick([""] * 9 + ["/", "/."])


def kind(info): return oct(info.st_mode), info.st_nlink, stat.S_ISREG(info.st_mode) and info.st_size


def write(name):
    with open(name, "w") as file:
        file.write('#!/bin/sh\necho "$1"')
    os.chmod(name, pick([0o755, 0o755, 0o644]))


def read(name):
    with open(name) as file:
        return file.read()


def enter(name):
    os.chdir(name)
    return sorted(os.listdir())


def locate(name):
    fd = os.open(name, os.O_PATH | pick([0, os.O_NOFOLLOW, os.O_DIRECTORY]))
    found = kind(os.fstat(fd)), fd
    os.close(fd)
    return found


def listen(name):
    server = socket.socket(socket.AF_UNIX)
    server.bind(name)
    server.listen(128)
    sockets.append(server)


def connect(name):
    with socket.socket(socket.AF_UNIX) as client:
        client.connect(name)


def checked(result): return errno.errorcode[ctypes.get_errno()] if result < 0 else "succeeds"


watches = libc.inotify_init()
CALLS = {
    "write": write, "read": read, "enter": enter, "locate": locate, "listen": listen, "connect": connect,
    "mkdir": os.mkdir, "rmdir": os.rmdir, "unlink": os.unlink, "readlink": os.readlink, "listxattr": os.listxattr,
    "stat": lambda name: kind(os.stat(name)),
    "lstat": lambda name: kind(os.lstat(name)),
    "statfs": lambda name: os.statvfs(name).f_namemax,
    "stat to nowhere": lambda name: checked(libc.stat(name.encode(), 8)),
    "access": lambda name: checked(libc.access(name.encode(), pick([os.F_OK, os.X_OK, 64]))),
    "list": lambda name: sorted(os.listdir(name)),
    "rename": lambda name: os.rename(name, path()),
    "symlink": lambda name: os.symlink(pick(["a", top + "/b"]), name),
    "setxattr": lambda name: os.setxattr(name, "user.a", b"value"),
    "getxattr": lambda name: os.getxattr(name, "user.a"),
    "watch": lambda name: checked(libc.inotify_add_watch(watches, name.encode(), 2)),
    "run": lambda name: subprocess.run([name, "argument"], capture_output=True).stdout,
}

os.umask(0o22)
for _ in range(12):
    os.mkdir(top)
    try:
        for _ in range(50):
            call, name = pick([*CALLS, "write", "mkdir"]), path()
            try:
                print(call, name, CALLS[call](name))
            except OSError as error:
                print(call, name, errno.errorcode[error.errno])
    finally:
        shutil.rmtree(top)
