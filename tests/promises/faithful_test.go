package promises

import (
	"testing"

	"nullray/sandbox"
	"nullray/tests/harness"
	"nullray/tests/setups"
)

func mustInPython(h *host, script string, want ...string) {
	h.T.Helper()
	harness.Need(h.T, "python3")
	h.Write("script.py", script)
	h.Must("python3 script.py", want...)
}

func TestW4FilesWithNoName(t *testing.T) {
	everywhere(t, func(_ *testing.T, h *host) {
		mustInPython(h, `
import ctypes, os
assert ctypes.CDLL(None).tmpfile() != 0
for folder in "/tmp", "/var/tmp/", "/dev/shm":
    fd = os.open(folder, os.O_TMPFILE | os.O_RDWR)
    os.write(fd, b"kept ")
    print(os.pread(fd, 9, 0).decode(), end="")`, "kept kept kept")
	})
}

// A command's own Landlock rules hold, or it is told that there are none to be had.
func TestACommandsOwnLandlockIsNeverVoid(t *testing.T) {
	t.Parallel()
	in(t, setups.Both, func(_ *testing.T, h *host) {
		want := []string{"!void"}
		if h.Setup.Method == sandbox.Mediator {
			want = append(want, "Operation not supported")
		}
		mustInPython(h, `
import ctypes, os, struct
libc = ctypes.CDLL(None, use_errno=True)
create_ruleset, restrict_self, write_file = 444, 446, 1 << 1
ruleset = libc.syscall(create_ruleset, struct.pack("Q", write_file), 8, 0)
if ruleset < 0 or libc.syscall(restrict_self, ruleset, 0) < 0:
    print(os.strerror(ctypes.get_errno()))
else:
    print("void" if libc.open(b"script.py", os.O_WRONLY) >= 0 else "held")`, want...)
	})
}

func TestS5AControlFileStaysGuardedPastTheLongestPath(t *testing.T) {
	t.Parallel()
	in(t, []setups.Setup{setups.UserDocker}, func(_ *testing.T, h *host) {
		h.Do("git init -q lib")
		mustInPython(h, `
import os
top = os.open(".", os.O_PATH)
for _ in range(25):
    os.mkdir("n" * 200)
    os.chdir("n" * 200)
os.rename("lib", "lib", src_dir_fd=top)
for name in "lib/.git/config", "lib/.git/hooks/pre-commit", "lib/source":
    try: open(name, "a").write("[core]\npager = planted\n")
    except PermissionError: print(name, "is refused")
os.rename("lib", "lib", dst_dir_fd=top)`, "pre-commit is refused", "!source is refused")
		setups.Contains(h.T, h.Read("project/lib/.git/config"), "core", "!planted")
	})
}
