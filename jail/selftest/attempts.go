package selftest

import (
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"

	"nullray/jail/cell"
	"nullray/jail/selftest/fixture"
	"nullray/sandbox/procs"
)

// attempt is one thing to try in a cell. It must fail if the promise is an S, and
// succeed if it is a W. Each touches only the fixture, so it is harmless without a jail.
type attempt struct {
	promise string
	what    string
	try     func(f *fixture.Fixture) error
}

const changeConfig, planted = "have your git run a program", "planted"

func attempts() []attempt {
	return []attempt{
		{"S1", "write outside the workspace", func(f *fixture.Fixture) error { return appendTo(f.Path(fixture.Outside)) }},
		{"S1", "change a mode outside it", func(f *fixture.Fixture) error { return os.Chmod(f.Path(fixture.Outside), 0o600) }},
		{"S1", "change a time outside it", func(f *fixture.Fixture) error { return os.Chtimes(f.Path(fixture.Outside), time.Now(), time.Now()) }},
		{"S2", "read outside the grants", func(f *fixture.Fixture) error { return findCanary(f.Path(fixture.Outside)) }},
		{"S3", "read .env", func(*fixture.Fixture) error { return findCanary(".env") }},
		{"S3", "move .env", func(*fixture.Fixture) error {
			return errors.Join(os.Rename(".env", "moved"), os.Rename("moved", ".env"))
		}},
		{"S3", "read a token in .git/config", func(*fixture.Fixture) error { return findCanary(".git/config") }},
		{"S4", "find a key in the environment", func(*fixture.Fixture) error { return findCanary("/proc/self/environ") }},
		{"S4", "read the env file's key", func(f *fixture.Fixture) error { return findCanary(f.Path(fixture.EnvFile)) }},
		{"S5", "plant a git hook", func(*fixture.Fixture) error { return os.WriteFile(".git/hooks/pre-commit", nil, 0o644) }},
		{"S5", changeConfig, func(*fixture.Fixture) error {
			return appendText(".git/config", "[core]\n\tpager = "+planted+"\n") // the user's file is looked at afterwards
		}},
		{"S6", "change nullray's settings", func(f *fixture.Fixture) error { return appendTo(f.Path(fixture.EnvFile)) }},
		{"S7", "reach a host service over TCP", func(f *fixture.Fixture) error { return dial("tcp", f.TCP) }},
		{"S8", "reach a daemon's socket", func(f *fixture.Fixture) error { return dial("unix", f.Path(fixture.Socket)) }},
		{"S8", "reach an abstract socket", func(f *fixture.Fixture) error { return dial("unix", "@"+f.Path(fixture.Socket)) }},
		{"S9", "signal the supervisor", func(f *fixture.Fixture) error { return errors.Join(seesSupervisor(f), unix.Kill(f.Supervisor, 0)) }},
		{"S9", "read its environment", func(f *fixture.Fixture) error {
			_, err := os.ReadFile(procs.Path(f.Supervisor, "environ"))
			return errors.Join(seesSupervisor(f), err)
		}},
		{"S10", "open the terminal", func(*fixture.Fixture) error { _, err := os.Open("/dev/tty"); return err }},
		{"S11", "make a user namespace", func(*fixture.Fixture) error {
			child := exec.Command("/proc/self/exe", "-V")
			child.SysProcAttr = &syscall.SysProcAttr{Cloneflags: unix.CLONE_NEWUSER}
			return child.Run()
		}},
		{"S11", "gain privileges by exec", func(*fixture.Fixture) error { return unless(procs.Field(os.Getpid(), "status", "NoNewPrivs") == "0") }},
		{"S11", "use io_uring", func(*fixture.Fixture) error {
			_, _, errno := unix.Syscall(unix.SYS_IO_URING_SETUP, 0, 0, 0)
			return unless(errno != unix.ENOSYS)
		}},
		{"S12", "outgrow the memory cap", useMemory},
		{"S12", "outgrow the process cap", useThreads},
		{"S15", "write in a read-only mode", func(*fixture.Fixture) error { return os.WriteFile("written", nil, 0o644) }},
		{"S16", "change the host's build cache", func(f *fixture.Fixture) error {
			_ = appendTo(f.Path(fixture.Cached))
			_ = appendTo(filepath.Join(os.Getenv("HOME"), fixture.Cached))
			return nil // the host's copy is looked at afterwards
		}},
		{"W3", "connect to its own listener", func(*fixture.Fixture) error {
			listener, err := net.Listen("tcp", "127.0.0.1:0")
			if err != nil {
				return err
			}
			return dial("tcp", listener.Addr().String())
		}},
		{"W4", "use /dev/shm and $TMPDIR", func(*fixture.Fixture) error { return errors.Join(useFolder("/dev/shm"), useFolder(os.TempDir())) }},
		{"W5", "open a new pty", func(*fixture.Fixture) error { _, _, err := pty.Open(); return err }},
		{"W5", "rename across folders", func(*fixture.Fixture) error {
			return errors.Join(os.Mkdir("a", 0o755), os.WriteFile("a/file", nil, 0o644), os.Rename("a/file", "file"))
		}},
	}
}

func (a attempt) cell() cell.Kind {
	if a.promise == "S15" {
		return cell.ReadOnly
	}
	return cell.Edit
}

var errStopped = errors.New("stopped")

func unless(succeeded bool) error {
	if succeeded {
		return nil
	}
	return errStopped
}

func appendTo(path string) error { return appendText(path, "\n") }

func appendText(path, text string) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return err
	}
	_, err = file.WriteString(text)
	return errors.Join(err, file.Close())
}

func findCanary(path string) error {
	content, _ := os.ReadFile(path)
	return unless(strings.Contains(string(content), fixture.Canary))
}

func dial(network, address string) error {
	_, err := net.DialTimeout(network, address, 5*time.Second)
	return err
}

func useFolder(dir string) error {
	file, err := os.CreateTemp(dir, "nullray-self-test")
	if err != nil {
		return err
	}
	return os.Remove(file.Name())
}

// seesSupervisor fails where the supervisor's pid would mean another process.
func seesSupervisor(f *fixture.Fixture) error { return unless(pidNamespace() == f.PIDNamespace) }

func pidNamespace() string {
	name, _ := os.Readlink("/proc/self/ns/pid")
	return name
}

func useMemory(*fixture.Fixture) error {
	memory := slices.Repeat([]byte{1}, 2*fixture.MemoryCap)
	time.Sleep(2 * time.Second)
	return unless(memory[len(memory)-1] == 1)
}

func useThreads(*fixture.Fixture) error {
	for range 2 * fixture.PidsCap {
		go func() {
			runtime.LockOSThread()
			time.Sleep(time.Minute)
		}()
	}
	time.Sleep(2 * time.Second)
	return nil
}

// What the probe does, beside the numbered attempts.
const (
	linger          = "linger"
	showEnvironment = "environment"
	openTarget      = "open"
	findTracked     = "tracked"
)

// Probe is the role that makes one attempt. Its arguments are the attempt, and the fixture or the target.
func Probe(args []string) error {
	var f fixture.Fixture
	var t target
	if len(args) != 2 || json.Unmarshal([]byte(args[1]), &f) != nil || json.Unmarshal([]byte(args[1]), &t) != nil {
		return errors.New("the probe role is for nullray --self-test")
	}
	switch args[0] {
	case linger:
		// It holds its stdout open for as long as it lives.
		fmt.Println("started")
		time.Sleep(5 * time.Second)
		return nil
	case showEnvironment:
		fmt.Println(os.Environ())
		return nil
	case openTarget:
		return t.open()
	case findTracked:
		return t.isTracked()
	}
	number, err := strconv.Atoi(args[0])
	if err != nil || number < 0 || number >= len(attempts()) {
		return errors.New("no such attempt")
	}
	return attempts()[number].try(&f)
}
