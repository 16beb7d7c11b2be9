package caps

import (
	"os"
	"syscall"

	"nullray/sandbox"
)

type Group struct{}
type Layout struct{}

func NewGroup(sandbox.Limits, *syscall.SysProcAttr) *Group { return nil }
func (g *Group) Remove()                                   {}
func (g *Group) Version() string                           { return "" }
func (g *Group) Breach() Breach                            { return "" }
func (g *Group) Layout() Layout                            { return Layout{} }
func (g *Group) Files() []*os.File                         { return nil }
