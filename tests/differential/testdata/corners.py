"""Limits, long paths and the life of a descriptor, which random calls do not reach."""
import errno, fcntl, os, resource, signal, subprocess


def attempt(what, work):
    try:
        print(what, work())
    except OSError as error:
        print(what, errno.errorcode[error.errno])


def write(name, text, mode=0o644):
    fd = os.open(name, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, mode)
    os.write(fd, text)
    os.close(fd)


def limited(kind, value, work):
    before = resource.getrlimit(kind)
    resource.setrlimit(kind, (value, before[1]))
    try:
        return work()
    finally:
        resource.setrlimit(kind, before)


def lock_and_close(flags):
    for _ in range(300):
        fd = os.open("kept", flags)
        fcntl.flock(fd, fcntl.LOCK_EX | fcntl.LOCK_NB)
        os.close(fd)


def write_and_run():
    for _ in range(20):
        write("script", b"#!/bin/sh\n", 0o755)
        subprocess.run(["./script"], check=True)


write("kept", b"content")
for flags in os.O_RDONLY, os.O_RDONLY | os.O_CREAT, os.O_RDWR:
    attempt("a lock goes with its descriptor", lambda: lock_and_close(flags))
attempt("a new script runs", write_and_run)

for flags in os.O_WRONLY, os.O_RDONLY:
    attempt("emptying with no descriptor left", lambda: limited(resource.RLIMIT_NOFILE, 3, lambda: os.open("kept", flags | os.O_TRUNC)))
attempt("creating with none left", lambda: limited(resource.RLIMIT_NOFILE, 3, lambda: write("new", b"")))
print(os.path.getsize("kept"), os.path.exists("new"))

signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGXFSZ])
signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
attempt("growing past the limit", lambda: limited(resource.RLIMIT_FSIZE, 10, lambda: os.truncate("kept", 11)))
print(signal.sigpending(), os.path.getsize("kept"))

os.symlink("kept", "link0")
for n in range(1, 41):
    os.symlink(f"link{n - 1}", f"link{n}")
for name in "link39", "link40", "./" * 1500 + "link1", "/proc/self/cwd/link1":
    attempt("through symlinks", lambda: os.chmod(name, 0o600))

write("large", b"x" * (9 << 20))
write("large", b"small")
print(os.path.getsize("large"))

top = os.open(".", os.O_PATH)
STEP, DEPTH = "n" * 200, 25
for _ in range(DEPTH):
    os.mkdir(STEP)
    os.chdir(STEP)
write("deep", b"first")
write("deep", b"second")
with open("deep", "r+") as file:
    os.fchmod(file.fileno(), 0o600)
    print(file.read())
os.rename("deep", "moved")
os.utime("moved", (1, 2))
print(oct(os.stat("moved").st_mode), os.stat("moved").st_mtime, os.listdir("."))
os.unlink("moved")
for _ in range(DEPTH):
    os.chdir("..")
    os.rmdir(STEP)
