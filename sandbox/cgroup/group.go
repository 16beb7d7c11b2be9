// Package cgroup makes and removes the cgroups that cap the cells.
package cgroup

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/containerd/cgroups/v3/cgroup1"
	"github.com/containerd/cgroups/v3/cgroup2"
	specs "github.com/opencontainers/runtime-spec/specs-go"
	"golang.org/x/sys/unix"

	"nullray/sandbox"
)

const (
	mountPoint = "/sys/fs/cgroup"
	namePrefix = "nullray-cell-"
	cpuPeriod  = 100_000
	// serverThreads is the share of a version 2 group's pids that the cell's server takes.
	serverThreads = 24
	// spawners is the share of a version 1 group's: the threads that start commands.
	spawners = 2
)

// Group is a cell's cgroup as the supervisor holds it. The nil Group is none.
type Group struct {
	layout Layout
	// dirs are locked, which tells a live group from one that a killed run left.
	dirs  []*os.File
	files []*os.File
}

// Layout tells a cell's server what the descriptors of a Group are: the memory and
// pids event files, then for each hierarchy its parent folder, and the files by
// which to join and to leave it.
type Layout struct {
	Name    string
	Version int
	CPU     bool
}

// NewGroup makes a cgroup for a cell, or gives nil where none can be made. A version 2
// group takes the whole server, which attributes are set to start in it: moving a
// process later costs milliseconds. In version 1 the thread that starts commands joins.
func NewGroup(limits sandbox.Limits, attributes *syscall.SysProcAttr) *Group {
	if limits.Memory == 0 && limits.Pids == 0 && limits.CPUs == 0 {
		return nil
	}
	g := &Group{layout: Layout{Name: namePrefix + rand.Text()[:10]}}
	var err error
	if home := unifiedHome(); home.parent != "" {
		err = g.createV2(home, limits)
		if err == nil {
			attributes.UseCgroupFD, attributes.CgroupFD = true, int(g.dirs[0].Fd())
		}
	} else {
		err = g.createV1(limits)
	}
	if err != nil {
		g.Remove()
		return nil
	}
	return g
}

// ownGroups maps each controller to this process's cgroup; "" is version 2.
var ownGroups = sync.OnceValue(func() map[string]string {
	groups := map[string]string{}
	text, _ := os.ReadFile("/proc/self/cgroup")
	for line := range strings.Lines(string(text)) {
		if fields := strings.SplitN(strings.TrimSpace(line), ":", 3); len(fields) == 3 {
			for controller := range strings.SplitSeq(fields[1], ",") {
				groups[controller] = fields[2]
			}
		}
	}
	return groups
})

func resources(limits sandbox.Limits, reservedPids int) *specs.LinuxResources {
	r := &specs.LinuxResources{}
	if limits.Memory > 0 {
		r.Memory = &specs.LinuxMemory{Limit: &limits.Memory}
	}
	if limits.Pids > 0 {
		r.Pids = &specs.LinuxPids{Limit: new(int64(limits.Pids + reservedPids))}
	}
	if limits.CPUs > 0 {
		r.CPU = &specs.LinuxCPU{Quota: new(max(1000, int64(limits.CPUs*cpuPeriod))), Period: new(uint64(cpuPeriod))}
	}
	return r
}

func (g *Group) createV1(limits sandbox.Limits) error {
	type controller interface {
		cgroup1.Subsystem
		Create(string, *specs.LinuxResources) error
		Path(string) string
	}
	controllers := []controller{cgroup1.NewMemory(mountPoint), cgroup1.NewPids(mountPoint)}
	g.layout.Version, g.layout.CPU = 1, limits.CPUs > 0
	if g.layout.CPU {
		controllers = append(controllers, cgroup1.NewCpu(mountPoint))
	}
	var hierarchies []string
	for _, c := range controllers {
		own, mounted := ownGroups()[string(c.Name())]
		if !mounted || unix.Access(filepath.Join(c.Path(own), "tasks"), unix.W_OK) != nil {
			return unix.EACCES
		}
		group := filepath.Join(own, g.layout.Name)
		if err := errors.Join(c.Create(group, resources(limits, spawners)), g.hold(c.Path(group))); err != nil {
			return err
		}
		hierarchies = append(hierarchies, c.Path(own), filepath.Join(c.Path(group), "tasks"), filepath.Join(c.Path(own), "tasks"))
	}
	memory, pids := g.dirs[0].Name(), g.dirs[1].Name()
	// Without this the cap would only push the command into swap.
	_ = os.WriteFile(filepath.Join(memory, "memory.swappiness"), []byte("0"), 0)
	return g.open(filepath.Join(memory, "memory.oom_control"), filepath.Join(pids, "pids.events"), hierarchies)
}

func (g *Group) createV2(home unified, limits sandbox.Limits) error {
	g.layout.Version, g.layout.CPU = 2, limits.CPUs > 0 && lists(home.parent, "cgroup.controllers", "cpu")
	if !g.layout.CPU {
		limits.CPUs = 0
	}
	dir := filepath.Join(home.parent, g.layout.Name)
	if _, err := cgroup2.NewManager(home.parent, "/"+g.layout.Name, cgroup2.ToResources(resources(limits, serverThreads))); err != nil {
		return err
	}
	if err := g.hold(dir); err != nil {
		return err
	}
	if limits.Memory > 0 {
		_ = os.WriteFile(filepath.Join(dir, "memory.swap.max"), []byte("0"), 0)
	}
	return g.open(filepath.Join(dir, "memory.events"), filepath.Join(dir, "pids.events"),
		[]string{home.parent, filepath.Join(dir, "cgroup.procs"), filepath.Join(home.own, "cgroup.procs")})
}

func (g *Group) hold(dir string) error {
	file, err := os.Open(dir)
	if err != nil {
		return err
	}
	g.dirs = append(g.dirs, file)
	return unix.Flock(int(file.Fd()), unix.LOCK_SH)
}

func (g *Group) open(memoryEvents, pidsEvents string, hierarchies []string) error {
	for i, path := range append([]string{memoryEvents, pidsEvents}, hierarchies...) {
		flags := unix.O_RDONLY
		if i >= 2 && (i-2)%3 != 0 {
			flags = unix.O_WRONLY
		}
		fd, err := unix.Open(path, flags|unix.O_CLOEXEC, 0)
		if err != nil {
			return err
		}
		g.files = append(g.files, os.NewFile(uintptr(fd), path))
	}
	return nil
}

// Layout describes Files.
func (g *Group) Layout() Layout {
	if g == nil {
		return Layout{}
	}
	return g.layout
}

// Files are the descriptors for the cell's server.
func (g *Group) Files() []*os.File {
	if g == nil {
		return nil
	}
	return g.files
}

// Parents are the folders from which a server removes the group, should the supervisor die.
func (g *Group) Parents() (dirs []string) {
	for i := 2; i < len(g.Files()); i += 3 {
		dirs = append(dirs, g.files[i].Name())
	}
	return dirs
}

// Breach names a cap that the group has hit.
func (g *Group) Breach() Breach {
	if g == nil {
		return ""
	}
	return ReadEvents(g.files).Since(Counts{})
}

// Remove deletes the group, whose processes have ended, and those that killed runs left.
func (g *Group) Remove() {
	if g == nil {
		return
	}
	for _, file := range g.files {
		_ = file.Close()
	}
	for _, dir := range g.dirs {
		RemoveWhenEmpty(unix.AT_FDCWD, dir.Name())
		_ = dir.Close()
		removeStale(filepath.Dir(dir.Name()))
	}
}

// RemoveWhenEmpty waits a little: a killed process leaves its group a moment later.
func RemoveWhenEmpty(dir int, name string) {
	for try := 0; errors.Is(unix.Unlinkat(dir, name, unix.AT_REMOVEDIR), unix.EBUSY) && try < 2000; try++ {
		time.Sleep(time.Millisecond)
	}
}

func removeStale(parent string) {
	names, _ := fs.Glob(os.DirFS(parent), namePrefix+"*")
	for _, name := range names {
		dir, err := os.Open(filepath.Join(parent, name))
		if err != nil {
			continue
		}
		// A group that was made a moment ago may not be locked yet.
		if info, err := dir.Stat(); err == nil && time.Since(info.ModTime()) > 2*time.Second && unix.Flock(int(dir.Fd()), unix.LOCK_EX|unix.LOCK_NB) == nil {
			_ = unix.Rmdir(dir.Name())
		}
		_ = dir.Close()
	}
}

func lists(dir, file string, words ...string) bool {
	text, _ := os.ReadFile(filepath.Join(dir, file))
	have := strings.Fields(string(text))
	return !slices.ContainsFunc(words, func(word string) bool { return !slices.Contains(have, word) })
}
