// Package confine locks a process down to a sandbox.Policy.
package confine

import (
	"os"
	"syscall"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"

	"nullray/sandbox"
	"nullray/sandbox/caps"
	"nullray/sandbox/guard"
)

// Setup is what a cell is built from.
type Setup struct {
	Policy  sandbox.Policy
	Method  sandbox.Method
	ABI     int
	Scratch string
	Cgroup  caps.Layout
}

type Cell struct {
	Setup
	Meter *caps.Meter
	null  *os.File
	env   []string
}

func New(setup Setup, _ func(Process, []byte) ([]byte, error)) *Cell { return &Cell{Setup: setup} }
func ProbeNamespaces() error                                         { return nil }
func ProbeListener() string                                          { return "" }
func ProbeHost() sandbox.Host                                        { return sandbox.Host{LandlockABI: 11, Seccomp: true} }
func InNamespaces(*syscall.SysProcAttr)                              {}
func Agent(sandbox.Policy, sandbox.Host) error                       { return nil }
func (c *Cell) LockDown([]*os.File) (err error) {
	c.null, err = os.OpenFile("/dev/null", os.O_RDWR, 0)
	c.env = append(c.Policy.Env, "HOME="+c.Policy.UserHome)
	_ = unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
	return err
}
func (c *Cell) environment() []string                             { return c.env }
func (c *Cell) onSpawner(f func() error) error                    { return f() }
func (c *Cell) Getenv(name string) string                         { return lookUp(c.env, name) }
func (c *Cell) Setenv(pairs ...string)                            { c.env = withVariables(c.env, pairs) }
func (c *Cell) OwnDir() string                                    { return c.Scratch }
func (c *Cell) Provides(string) bool                              { return false }
func (c *Cell) Guards() *guard.Set                                { return nil }
func (c *Cell) Refresh() error                                    { return nil }
func (c *Cell) Reguard()                                          {}
func (c *Cell) Sweep() []string                                   { return nil }
func (c *Cell) Release() []string                                 { return nil }
func (c *Cell) Changes() ([]string, error)                        { return nil, nil }
func (c *Cell) Needs() sandbox.Needs                              { return sandbox.Needs{} }
func (c *Cell) HasLoopback() bool                                 { return false }
func (c *Cell) Listen(uint16) (*os.File, uint16, error)           { return nil, 0, unix.ENOSYS }
func (c *Cell) ReachHostPort(uint16) (*os.File, error)            { return nil, nil }
func (c *Cell) OpenTerminal() (master, slave *os.File, err error) { return pty.Open() }
