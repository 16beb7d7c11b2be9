package promises

import (
	"encoding/binary"
	"fmt"
	"os"
	"runtime"
	"testing"

	"golang.org/x/sys/unix"

	"nullray/tests/harness"
	"nullray/tests/setups"
)

// mountHung mounts a file system that answers no request, for the test's goroutine and what that starts. It gives where the requests arrive.
func mountHung(t *testing.T, dir string) (device int) {
	t.Helper()
	runtime.LockOSThread() // for good: the thread ends with the test
	device, err := unix.Open("/dev/fuse", unix.O_RDWR|unix.O_CLOEXEC, 0)
	if err != nil {
		t.Skip("there is no /dev/fuse to make a file system hang with")
	}
	if unix.Unshare(unix.CLONE_NEWNS) != nil || unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, "") != nil ||
		unix.Mount("hung", dir, "fuse", 0, fmt.Sprintf("fd=%d,rootmode=40755,user_id=0,group_id=0,allow_other", device)) != nil {
		harness.Skip(t, "a mount needs root")
	}
	// The answer to FUSE_INIT: its length, the request's id, and version 7.22.
	request, reply := make([]byte, 1<<17), make([]byte, 40)
	_, _ = unix.Read(device, request)
	copy(reply[8:], request[8:16])
	for at, value := range map[int]uint32{0: uint32(len(reply)), 16: 7, 20: 22} {
		binary.NativeEndian.PutUint32(reply[at:], value)
	}
	if _, err := unix.Write(device, reply); err != nil {
		t.Fatal(err)
	}
	return device
}

func TestAFileSystemThatHangsHoldsUpNoOtherCall(t *testing.T) {
	t.Parallel()
	in(t, []setups.Setup{setups.UserDocker, setups.RootNoMounts}, func(t *testing.T, h *host) {
		dir, err := os.MkdirTemp("", "hung") //nolint:usetesting // the user must be able to reach it
		if err != nil {
			t.Fatal(err)
		}
		h.Do("touch a")
		cmd := h.Shell(fmt.Sprintf(`echo > %[1]s/new & mv a %[1]s/moved & chmod 600 %[1]s/file &
			read; mkdir b; echo the others go on > b/c; mv b d; cat d/c`, dir))
		device := mountHung(t, dir)
		defer func() { _, _, _ = unix.Close(device), unix.Unmount(dir, unix.MNT_DETACH), os.Remove(dir) }()
		input, _ := cmd.StdinPipe()
		output, _ := cmd.StdoutPipe()
		if err := cmd.Start(); err != nil {
			t.Fatal(err)
		}
		_, _ = unix.Read(device, make([]byte, 1<<17))
		_, _ = input.Write([]byte("a call hangs\n"))
		said := make([]byte, 100)
		n, _ := output.Read(said)
		setups.Contains(t, string(said[:n]), "the others go on")
		_ = unix.Unmount(dir, unix.MNT_FORCE)
		_ = cmd.Wait()
	})
}
