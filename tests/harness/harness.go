// Package harness gives end-to-end tests the built binary and a home of their own.
package harness

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

// RepositoryRoot is the folder that holds go.mod.
var RepositoryRoot = sync.OnceValue(func() string {
	dir, _ := os.Getwd()
	for ; dir != "/"; dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			break
		}
	}
	return dir
})

var build = sync.OnceValues(func() (string, error) {
	if built := os.Getenv("TEST_BINARY"); built != "" {
		return built, nil
	}
	// Test packages run side by side, and one build serves them all.
	lock, err := os.Open(RepositoryRoot())
	if err != nil {
		return "", err
	}
	defer lock.Close()
	if err := unix.Flock(int(lock.Fd()), unix.LOCK_EX); err != nil {
		return "", err
	}
	cmd := exec.Command("make", "--silent", "-C", RepositoryRoot())
	if out, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("%w\n%s", err, out)
	}
	return filepath.Join(RepositoryRoot(), "bin/nullray"), nil
})

// Build gives the binary: $TEST_BINARY, or bin/nullray brought up to date.
func Build() (string, error) { return build() }

// Binary is Build for a test.
func Binary(t testing.TB) string {
	t.Helper()
	binary, err := Build()
	if err != nil {
		t.Fatal("build nullray:", err)
	}
	// Reading it makes go test run again when the binary changes.
	if _, err := os.Stat(binary); err != nil {
		t.Fatal(err)
	}
	return binary
}

// Environment is a clean environment with the given home, in which this machine's
// toolchains work and no provider is found or probed for.
func Environment(home string) []string {
	env := []string{"HOME=" + home, "PATH=" + os.Getenv("PATH"), "LANG=C.UTF-8", "TERM=xterm", "NULLRAY_LOCAL_PROBE=0"}
	if os.Getenv("TEST_RACE") != "" {
		// The race detector links the C library, whose threads a Go program cannot lock down.
		env = append(env, "NULLRAY_SANDBOX=off", "GORACE=atexit_sleep_ms=0")
	}
	realHome, _ := os.UserHomeDir()
	for name, usual := range map[string]string{"PYENV_ROOT": ".pyenv", "RUSTUP_HOME": ".rustup"} {
		if dir := os.Getenv(name); dir != "" {
			env = append(env, name+"="+dir)
		} else if _, err := os.Stat(filepath.Join(realHome, usual)); err == nil {
			env = append(env, name+"="+filepath.Join(realHome, usual))
		}
	}
	return env
}

// Seed starts the tests that draw at random. It is $RAPID_SEED, which package rapid reads too.
func Seed() uint64 {
	seed, _ := strconv.ParseUint(os.Getenv("RAPID_SEED"), 10, 64)
	return seed
}

// GoCaches are the variables that give a cell this machine's Go caches, to read.
var GoCaches = sync.OnceValue(func() []string {
	out, _ := exec.Command("go", "env", "GOMODCACHE", "GOCACHE").Output()
	modules, builds, _ := strings.Cut(strings.TrimSpace(string(out)), "\n")
	return []string{"GOMODCACHE=" + modules, "GOCACHE=" + builds, "GOFLAGS=-trimpath", "CGO_ENABLED=0", "GOARCH=" + runtime.GOARCH}
})

// Home is a user's home with a git identity, and an empty workspace in it.
type Home struct {
	T         testing.TB
	Dir       string
	Workspace string
	Env       []string
}

// GitIdentity is the .gitconfig of a test's home.
const GitIdentity = "[user]\n\tname = Test User\n\temail = test@example.com\n[init]\n\tdefaultBranch = main\n"

// NewHome makes a Home that is removed with the test.
func NewHome(t testing.TB) *Home {
	t.Helper()
	dir := TempDir(t)
	h := &Home{T: t, Dir: dir, Workspace: filepath.Join(dir, "project"), Env: Environment(dir)}
	if err := errors.Join(os.Mkdir(h.Workspace, 0o755), os.WriteFile(filepath.Join(dir, ".gitconfig"), []byte(GitIdentity), 0o644)); err != nil {
		t.Fatal(err)
	}
	return h
}

// TempDir is t.TempDir with a short path that other users can enter, and a
// clean-up that read-only folders do not stop.
func TempDir(t testing.TB) string {
	t.Helper()
	dir, err := os.MkdirTemp("", "nrt") //nolint:usetesting // see above
	if err == nil {
		err = os.Chmod(dir, 0o755)
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if os.RemoveAll(dir) != nil {
			_ = exec.Command("chmod", "-R", "u+rwX", dir).Run()
			_ = os.RemoveAll(dir)
		}
	})
	return dir
}

// Write makes a file, with its folders. A relative path is in the workspace.
func (h *Home) Write(path, content string) {
	h.T.Helper()
	if !filepath.IsAbs(path) {
		path = filepath.Join(h.Workspace, path)
	}
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(content), 0o644)); err != nil {
		h.T.Fatal(err)
	}
}

// Command is nullray with these arguments, in the workspace and with no terminal.
func (h *Home) Command(args ...string) *exec.Cmd {
	cmd := exec.CommandContext(h.T.Context(), Binary(h.T), args...)
	cmd.Dir, cmd.Env, cmd.WaitDelay = h.Workspace, h.Env, 5*time.Second
	cmd.SysProcAttr = &unix.SysProcAttr{Setsid: true}
	return cmd
}

// Need skips a test whose programs are missing. In CI it fails instead.
func Need(t testing.TB, programs ...string) {
	t.Helper()
	for _, program := range programs {
		if _, err := exec.LookPath(program); err != nil {
			Skip(t, program+" is not installed")
		}
	}
}

// Skip skips a test and says why. In CI it fails instead.
func Skip(t testing.TB, why string) {
	t.Helper()
	if os.Getenv("CI") != "" {
		t.Fatal("no test may skip in CI: " + why)
	}
	t.Skip(why)
}

// Eventually waits until condition holds.
func Eventually(t testing.TB, what string, condition func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !condition(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("timed out waiting until " + what)
		}
	}
}

// InBothSetUps runs a test with namespaces and without. It is given the NAME=value that chooses.
func InBothSetUps(t *testing.T, test func(t *testing.T, variable string)) {
	t.Parallel()
	for name, value := range map[string]string{"namespaces": "1", "mediator": "0"} {
		t.Run(name, func(t *testing.T) { test(t, "NULLRAY_SANDBOX_NAMESPACES="+value) })
	}
}
