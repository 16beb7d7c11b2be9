package mediator

import (
	"encoding/binary"

	"golang.org/x/sys/unix"

	"nullray/sandbox/guard"
	"nullray/sandbox/procs/peer"
)

// allocate judges fallocate, which can fill a disk between two looks of the watchdog.
// Should the descriptor be swapped first, the watchdog is still there.
func (c *call) allocate() error {
	const frees = unix.FALLOC_FL_PUNCH_HOLE | unix.FALLOC_FL_COLLAPSE_RANGE | unix.FALLOC_FL_INSERT_RANGE
	offset, length := int64(c.args[2]), int64(c.args[3])
	fd, err := c.base(c.int(0), "")
	if err != nil || c.int(1)&frees != 0 {
		return errLetThrough
	}
	file, err := guard.Identify(fd)
	// The file may hold a part of the range already.
	if needed := min(length, offset+length-file.Stat.Blocks*512); err == nil && !c.m.Caps.Admit(file.Stat.Dev, needed) {
		return unix.ENOSPC
	}
	return errLetThrough
}

// setAffinity narrows the mask to the cell's processors, as a cpuset would.
func (c *call) setAffinity() error {
	thread := c.int(0)
	if thread == 0 {
		thread = int(c.thread)
	}
	allowed, capped := c.m.Caps.Processors()
	if !capped || !peer.IsBelow(thread, c.m.self) {
		return c.signalOne(thread)
	}
	mask, err := c.bytes(c.args[2], int(min(uint32(c.args[1]), uint32(binary.Size(allowed)))))
	if err != nil {
		return err
	}
	var wanted unix.CPUSet
	for cpu := range 8 * len(mask) {
		if mask[cpu/8]&(1<<(cpu%8)) != 0 && allowed.IsSet(cpu) {
			wanted.Set(cpu)
		}
	}
	return unix.SchedSetaffinity(thread, &wanted)
}

// setPriority judges setpriority and ioprio_set, which name a process, a group or a user.
// They number the three in that order, the first from process.
func (c *call) setPriority(process int) error {
	switch c.int(0) {
	case process:
		return c.signalOne(c.int(1))
	case process + 1:
		return c.signal(-max(c.int(1), 0))
	case process + 2:
		return unix.EPERM
	}
	return unix.EINVAL
}
