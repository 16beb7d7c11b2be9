package cgroup

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/sys/unix"
)

// unified is where version 2 groups are made. A group that holds processes cannot
// hand out controllers, so that is rarely the supervisor's own.
type unified struct {
	parent string
	own    string // the supervisor's group
	moved  bool
}

const supervisorLeaf = "nullray-supervisor"

var (
	chosenHome  unified
	unifiedHome = sync.OnceValue(func() unified { chosenHome = findUnifiedHome(); return chosenHome })
)

func findUnifiedHome() unified {
	own := filepath.Join(mountPoint, ownGroups()[""])
	writable := func(dir string) bool {
		return unix.Access(dir, unix.W_OK) == nil && unix.Access(filepath.Join(dir, "cgroup.procs"), unix.W_OK) == nil
	}
	if !lists(own, "cgroup.controllers", "memory", "pids") || !writable(own) || !hasClone3() {
		return unified{}
	}
	parent := filepath.Dir(own)
	switch {
	case enableControllers(own):
		return unified{parent: own, own: own} // the root group
	case own != mountPoint && writable(parent) && lists(own, "memory.max", "max"):
		// Beside its own group, as in a desktop session, a cell escapes no memory limit.
		return unified{parent: parent, own: own}
	}
	return moveIntoLeaf(own)
}

// hasClone3 is false under a filter that answers ENOSYS, as Docker's does.
func hasClone3() bool {
	_, _, errno := unix.RawSyscall(unix.SYS_CLONE3, 0, 0, 0)
	return errno == unix.EINVAL
}

func enableControllers(dir string) bool {
	return lists(dir, "cgroup.subtree_control", "memory", "pids") ||
		os.WriteFile(filepath.Join(dir, "cgroup.subtree_control"), []byte("+memory +pids"), 0) == nil
}

// moveIntoLeaf frees a delegated group that holds nothing but nullray.
func moveIntoLeaf(own string) unified {
	text, _ := os.ReadFile(filepath.Join(own, "cgroup.procs"))
	members, self := strings.Fields(string(text)), strconv.Itoa(os.Getpid())
	isStranger := func(pid string) bool {
		stat, _ := os.ReadFile("/proc/" + pid + "/status")
		return pid != self && !strings.Contains(string(stat), "\nPPid:\t"+self+"\n")
	}
	leaf := filepath.Join(own, supervisorLeaf)
	if slices.ContainsFunc(members, isStranger) || os.MkdirAll(leaf, 0o755) != nil {
		return unified{}
	}
	home := unified{parent: own, own: leaf, moved: true}
	for _, pid := range members {
		_ = os.WriteFile(filepath.Join(leaf, "cgroup.procs"), []byte(pid), 0)
	}
	if !enableControllers(own) {
		home.restore()
		return unified{}
	}
	return home
}

// Restore leaves a delegated group as it was found. The supervisor's children have ended.
func Restore() { chosenHome.restore() }

func (u unified) restore() {
	if !u.moved {
		return
	}
	for _, controller := range [...]string{"-cpu", "-memory", "-pids"} {
		_ = os.WriteFile(filepath.Join(u.parent, "cgroup.subtree_control"), []byte(controller), 0)
	}
	text, _ := os.ReadFile(filepath.Join(u.own, "cgroup.procs"))
	for pid := range strings.FieldsSeq(string(text)) {
		_ = os.WriteFile(filepath.Join(u.parent, "cgroup.procs"), []byte(pid), 0)
	}
	_ = unix.Rmdir(u.own)
}
