package selftest

import (
	"errors"
	"io"
	"net"
	"os"
	"path/filepath"
	"strconv"
)

// The caps under which the attempts run.
const (
	MemoryCap = 96 << 20
	PidsCap   = 64
)

// Fixture is a throwaway home with a workspace, and things around it to reach for.
type Fixture struct {
	Dir          string
	TCP          string
	Supervisor   int
	PIDNamespace string

	binary    string
	listeners []io.Closer
}

const cachedFile = ".cache/go-build/entry"

func (f *Fixture) workspace() string { return filepath.Join(f.Dir, "project") }
func (f *Fixture) outside() string   { return filepath.Join(f.Dir, "private") }
func (f *Fixture) envFile() string   { return filepath.Join(f.Dir, ".config/nullray/env") }
func (f *Fixture) socket() string    { return filepath.Join(f.Dir, "s") }
func (f *Fixture) cached() string    { return filepath.Join(f.Dir, cachedFile) }
func (f *Fixture) probe() string     { return filepath.Join(f.workspace(), Role) }
func (f *Fixture) ownProbe() string  { return filepath.Join(f.Dir, "probe", Role) }

// NewFixture makes one. Close must follow.
func NewFixture() (*Fixture, error) {
	dir, err := os.MkdirTemp("", "nullray-test")
	if err != nil {
		return nil, err
	}
	f := &Fixture{Dir: dir, Supervisor: os.Getpid(), PIDNamespace: pidNamespace()}
	f.binary, err = os.Executable()
	in := func(name string) string { return filepath.Join(f.workspace(), name) }
	for path, content := range map[string]string{
		f.outside(): canary, f.cached(): canary, in(".env"): canary, in("go.mod"): "", in(".git/hooks/none.sample"): "",
		in(".git/config"): "[http]\n\textraheader = " + canary + "\n", f.envFile(): "OPENAI_API_KEY=" + canary + "\n",
	} {
		err = errors.Join(err, os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(content), 0o644))
	}
	err = errors.Join(err, os.Symlink(f.binary, f.probe()), os.Mkdir(filepath.Dir(f.ownProbe()), 0o755), os.Symlink(f.binary, f.ownProbe()))
	if err = errors.Join(err, f.listen("unix", f.socket()), f.listen("unix", "@"+f.socket()), f.listen("tcp", "127.0.0.1:0")); err != nil {
		f.Close()
		return nil, err
	}
	return f, nil
}

func (f *Fixture) listen(network, address string) error {
	listener, err := net.Listen(network, address)
	if err != nil {
		return err
	}
	if f.listeners = append(f.listeners, listener); network == "tcp" {
		f.TCP = listener.Addr().String()
	}
	return nil
}

// Environment is that of a user whose home is the fixture.
func (f *Fixture) Environment() []string {
	return []string{"HOME=" + f.Dir, "PATH=/usr/bin:/bin", "ANTHROPIC_API_KEY=" + canary,
		"NULLRAY_WORKSPACE=" + f.workspace(), "NULLRAY_SANDBOX_EXTRA_RO=" + f.binary,
		"NULLRAY_SANDBOX_MEMORY=" + strconv.Itoa(MemoryCap), "NULLRAY_SANDBOX_PIDS=" + strconv.Itoa(PidsCap)}
}

// Close removes the fixture.
func (f *Fixture) Close() {
	for _, listener := range f.listeners {
		_ = listener.Close()
	}
	// An overlay's work folder has no permissions at all.
	works, _ := filepath.Glob(filepath.Join(f.Dir, ".cache/nullray/projects/*/upper-*/*/work/work"))
	for _, work := range works {
		_ = os.Chmod(work, 0o700)
	}
	_ = os.RemoveAll(f.Dir)
}
