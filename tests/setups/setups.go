// Package setups runs the built binary in each kind of host that it must work on.
package setups

import (
	"bytes"
	"errors"
	"io/fs"
	"log"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"nullray/sandbox"
	"nullray/tests/harness"
)

// Setup is a kind of host.
type Setup struct {
	Name   string
	Root   bool
	Method sandbox.Method
	flags  []string
}

const mounting = "mount mount_setattr fsopen open_tree move_mount pivot_root"

// Those in which every promise holds.
var (
	RootNamespaces = Setup{"root-namespaces", true, sandbox.Namespaces, nil}
	UserNamespaces = Setup{"user-namespaces", false, sandbox.Namespaces, nil}
	RootDocker     = Setup{"root-docker", true, sandbox.Mediator, []string{"-docker"}}
	UserDocker     = Setup{"user-docker", false, sandbox.Mediator, []string{"-docker"}}
	RootNoMounts   = Setup{"root-no-mounts", true, sandbox.Mediator, []string{"-refuse", mounting}}
	UserNoMounts   = Setup{"user-no-mounts", false, sandbox.Mediator, []string{"-refuse", mounting}}

	All = []Setup{RootNamespaces, UserNamespaces, RootDocker, UserDocker, RootNoMounts, UserNoMounts}
	// Both has an ordinary user with namespaces and without.
	Both = []Setup{UserNamespaces, UserDocker}
)

// Those in which some do not.
var (
	NoListener           = Setup{"user-no-listener", false, sandbox.Static, []string{"-docker", "-listener"}}
	NoLandlock           = Setup{"user-no-landlock", false, sandbox.Static, []string{"-docker", "-missing", "landlock_create_ruleset"}}
	NamespacesNoListener = Setup{"user-namespaces-no-listener", false, sandbox.Namespaces, []string{"-listener"}}
	Off                  = Setup{"sandbox-off", false, sandbox.Unconfined, nil}
)

// Nobody is the ordinary user of tests that run as root.
const Nobody = 65534

// Tools is a folder that any user can read, with the binary and the launcher in it.
type Tools struct{ Dir string }

// Build fills a Tools, unless $TEST_TOOLS names one. remove must follow.
func Build() (tools Tools, remove func(), err error) {
	if dir := os.Getenv("TEST_TOOLS"); dir != "" {
		return Tools{dir}, func() {}, nil
	}
	if tools.Dir, err = os.MkdirTemp("", "nrtools"); err != nil {
		return tools, nil, err
	}
	remove = func() { _ = exec.Command("chmod", "-R", "u+w", tools.Dir).Run(); _ = os.RemoveAll(tools.Dir) }
	binary, err := harness.Build()
	if err = errors.Join(err, os.Chmod(tools.Dir, 0o755)); err == nil {
		err = exec.Command("install", binary, tools.Dir).Run()
	}
	// Without libseccomp's headers there is no launcher, and the set-ups that need it say so.
	build := exec.Command("go", "build", "-o", tools.Dir, "./tests/setups/launch")
	build.Dir, build.Env = harness.RepositoryRoot(), append(os.Environ(), "CGO_ENABLED=1")
	_ = build.Run()
	return tools, remove, err
}

// Main is a TestMain that builds the tools first.
func (tools *Tools) Main(m *testing.M) {
	// What make's caller left open would reach a command outside the jail, and not its twin inside.
	if err := unix.CloseRange(3, math.MaxUint32, unix.CLOSE_RANGE_CLOEXEC); err != nil {
		log.Fatal(err)
	}
	built, remove, err := Build()
	if err != nil {
		log.Fatal(err)
	}
	defer remove()
	*tools = built
	m.Run()
}

// Each runs a test once for each of the set-ups. An emulated kernel is slow, so $SETUPS may name a few.
func Each(t *testing.T, kinds []Setup, test func(*testing.T, Setup)) {
	for _, setup := range kinds {
		if only := os.Getenv("SETUPS"); only == "" || strings.Contains(only, setup.Name) {
			t.Run(setup.Name, func(t *testing.T) { test(t, setup) })
		}
	}
}

// On runs a test on a host of each kind, side by side.
func (tools Tools) On(t *testing.T, kinds []Setup, test func(*testing.T, *Host)) {
	Each(t, kinds, func(t *testing.T, setup Setup) {
		t.Parallel()
		test(t, tools.New(t, setup))
	})
}

// Host is a home and a workspace on one kind of host.
type Host struct {
	*harness.Home
	Setup Setup
	// UID is who runs nullray, and Owner who owns the files.
	UID, Owner int
	tools      Tools
	binds      []string
}

// New makes a Host, or skips the test if this machine cannot be one.
func (tools Tools) New(t testing.TB, setup Setup) *Host {
	t.Helper()
	h := &Host{Setup: setup, UID: os.Geteuid(), tools: tools}
	switch {
	case setup.Root && h.UID != 0:
		harness.Skip(t, "this set-up needs the tests to run as root")
	case !setup.Root && h.UID == 0:
		h.UID = Nobody
	}
	if _, err := os.Stat(filepath.Join(tools.Dir, "launch")); err != nil {
		harness.Skip(t, "the launcher needs a C compiler and libseccomp's headers")
	}
	h.Home, h.Owner = harness.NewHome(t), h.UID
	h.Env = []string{"HOME=" + h.Dir, "PATH=/usr/local/bin:/usr/bin:/bin", "LANG=C.UTF-8", "TERM=xterm", "NULLRAY_LOCAL_PROBE=0", "NULLRAY_SANDBOX=strict"}
	switch setup.Method {
	case sandbox.Unconfined:
		h.Set("NULLRAY_SANDBOX=off")
	case sandbox.Static:
		h.Set("NULLRAY_SANDBOX=warn")
	}
	return h
}

// Set adds NAME=value pairs to the environment.
func (h *Host) Set(pairs ...string) { h.Env = append(h.Env, pairs...) }

// Path is a path under the home.
func (h *Host) Path(name string) string { return filepath.Join(h.Dir, name) }

// Lend makes a folder of the machine's appear at a path under the home, where the user can reach it.
func (h *Host) Lend(dir, name string) {
	h.T.Helper()
	err := os.MkdirAll(filepath.Dir(h.Path(name)), 0o755)
	if os.Geteuid() == 0 {
		err, h.binds = errors.Join(err, os.Mkdir(h.Path(name), 0o755)), append(h.binds, dir+"="+h.Path(name))
	} else {
		err = errors.Join(err, os.Symlink(dir, h.Path(name)))
	}
	if err != nil {
		h.T.Fatal(err)
	}
}

// Show makes a folder under the home appear in place of one of the system's, to the test's own processes alone.
func (h *Host) Show(name, at string) {
	h.T.Helper()
	if os.Geteuid() != 0 {
		harness.Skip(h.T, "a folder can be shown in the system's only by root")
	}
	if err := os.MkdirAll(h.Path(name), 0o755); err != nil {
		h.T.Fatal(err)
	}
	h.binds = append(h.binds, h.Path(name)+"="+at)
}

// Own gives the files that the test has made to their Owner.
func (h *Host) Own() {
	if os.Geteuid() != 0 {
		return
	}
	_ = filepath.Walk(h.Dir, func(path string, info fs.FileInfo, err error) error {
		if err == nil && ownerOf(info) == 0 && h.Owner != 0 {
			_ = os.Lchown(path, h.Owner, h.Owner)
		}
		return nil
	})
}

func (h *Host) launch(flags []string, argv ...string) *exec.Cmd {
	h.Own()
	cmd := h.Home.Command()
	cmd.Path = filepath.Join(h.tools.Dir, "launch")
	cmd.Args = slices.Concat([]string{cmd.Path, "-uid", strconv.Itoa(h.UID), "-bind", strings.Join(h.binds, " ")}, flags, argv)
	return cmd
}

// Command is nullray with these arguments.
func (h *Host) Command(args ...string) *exec.Cmd {
	return h.launch(h.Setup.flags, append([]string{filepath.Join(h.tools.Dir, "nullray")}, args...)...)
}

// Outside is a shell script run by the user, with no jail.
func (h *Host) Outside(script string) *exec.Cmd { return h.launch(nil, "/bin/bash", "-ec", script) }

// Do runs a script outside the jail, which must succeed.
func (h *Host) Do(script string) string {
	h.T.Helper()
	out, status := Run(h.T, h.Outside(script))
	if status != 0 {
		h.T.Fatalf("%s: status %d\n%s", script, status, out)
	}
	return out
}

// Shell is a script in a cell.
func (h *Host) Shell(script string) *exec.Cmd { return h.Command("exec", "--", "bash", "-c", script) }

// Try runs a script in a cell. It fails the test only if the cell could not be built.
func (h *Host) Try(script string) (output string, status int) {
	h.T.Helper()
	if output, status = Run(h.T, h.Shell(script)); status == 125 {
		h.T.Fatalf("nullray exec failed:\n%s", output)
	}
	return output, status
}

// Must runs a script in a cell, every line of which must succeed.
func (h *Host) Must(script string, want ...string) string {
	h.T.Helper()
	output, status := h.Try("set -eo pipefail\n" + script)
	if status != 0 {
		h.T.Fatalf("status %d from:\n%s\noutput:\n%s", status, script, output)
	}
	Contains(h.T, output, want...)
	return output
}

// Read gives a file under the home, or "".
func (h *Host) Read(name string) string {
	content, _ := os.ReadFile(h.Path(name))
	return string(content)
}

// Run gives a command's stdout and stderr together, and its status.
func Run(t testing.TB, cmd *exec.Cmd) (output string, status int) {
	t.Helper()
	var out bytes.Buffer
	cmd.Stdout, cmd.Stderr = &out, &out
	if err := cmd.Run(); cmd.ProcessState == nil {
		t.Fatal(err)
	}
	return out.String(), cmd.ProcessState.ExitCode()
}

// Contains checks that output has each text, and none that is given with a leading "!".
func Contains(t testing.TB, output string, texts ...string) {
	t.Helper()
	for _, text := range texts {
		if plain, negated := strings.CutPrefix(text, "!"); negated {
			harness.Lacks(t, output, plain)
		} else {
			harness.Contains(t, output, text)
		}
	}
}

func ownerOf(info fs.FileInfo) uint32 { return info.Sys().(*syscall.Stat_t).Uid }
