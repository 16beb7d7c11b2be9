package cgroup

import (
	"os"
	"slices"
	"strconv"
	"strings"
)

// Breach names a cap that was hit.
type Breach string

// The caps that end processes.
const (
	Memory Breach = "memory"
	Pids   Breach = "process"
	Disk   Breach = "disk"
)

// Counts is how often each cap has been hit.
type Counts struct{ Memory, Pids, Disk int }

// Since names a cap that c has counted and before had not.
func (c Counts) Since(before Counts) Breach {
	switch {
	case c.Disk > before.Disk:
		return Disk
	case c.Pids > before.Pids:
		return Pids
	case c.Memory > before.Memory:
		return Memory
	}
	return ""
}

// ReadEvents reads the counts from the Files of a Group.
func ReadEvents(files []*os.File) Counts {
	counter := func(file *os.File, name string) int {
		var buffer [512]byte
		n, _ := file.ReadAt(buffer[:], 0)
		fields := strings.Fields(string(buffer[:n]))
		if at := slices.Index(fields, name); at >= 0 && at+1 < len(fields) {
			count, _ := strconv.Atoi(fields[at+1])
			return count
		}
		return 0
	}
	return Counts{Memory: counter(files[0], "oom_kill"), Pids: counter(files[1], "max")}
}
