package providers

import (
	"fmt"
	"os"
	"regexp"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	"golang.org/x/sys/unix"

	"nullray/tests/scripted"
)

func TestScripts(t *testing.T) {
	scripted.RunScripts(t, map[string]scripted.Command{"dead": dead, "expand": expand, "header": header})
}

// dead sets a variable to an address that refuses connections: it is bound, and not listening.
func dead(ts *testscript.TestScript, _ bool, args []string) {
	fd, err := unix.Socket(unix.AF_INET, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	ts.Check(err)
	ts.Defer(func() { _ = unix.Close(fd) })
	ts.Check(unix.Bind(fd, &unix.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}}))
	address, err := unix.Getsockname(fd)
	ts.Check(err)
	ts.Setenv(args[0], fmt.Sprint("127.0.0.1:", address.(*unix.SockaddrInet4).Port))
}

// expand fills in the variables in a file.
func expand(ts *testscript.TestScript, _ bool, args []string) {
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), []byte(os.Expand(ts.ReadFile(args[0]), ts.Getenv)), 0o644))
}

// header matches a header of the last request.
func header(ts *testscript.TestScript, neg bool, args []string) {
	all := scripted.Of(ts).Requests()
	value := all[len(all)-1].Header.Get(args[0])
	if regexp.MustCompile(args[1]).MatchString(value) == neg {
		ts.Fatalf("%s is %q", args[0], value)
	}
}
