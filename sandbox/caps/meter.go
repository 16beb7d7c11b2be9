// Package caps limits a cell's memory, processes and processor time: by a cgroup
// where one can be made, and otherwise by rlimits and a watchdog. The watchdog also
// keeps a floor of free space.
package caps

import (
	"cmp"
	"errors"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"nullray/sandbox"
	"nullray/sandbox/procs"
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
type Counts struct{ memory, pids, disk int }

// Since names a cap that c has counted and before had not.
func (c Counts) Since(before Counts) Breach {
	switch {
	case c.disk > before.disk:
		return Disk
	case c.pids > before.pids:
		return Pids
	case c.memory > before.memory:
		return Memory
	}
	return ""
}

func readEvents(files []*os.File) Counts {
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
	return Counts{memory: counter(files[0], "oom_kill"), pids: counter(files[1], "max")}
}

// Meter applies the caps from inside a cell's server.
type Meter struct {
	limits sandbox.Limits
	layout Layout
	files  []*os.File

	mu      sync.Mutex
	counted Counts // by the watchdog
	handled int    // refused forks that have been acted on

	// processors is the affinity mask that stands in for a cgroup's cap; empty if none does.
	processors unix.CPUSet

	space       sync.Mutex
	disks       []*disk
	filled      Counts // breaches of the floor
	hostThreads int
}

// Handover is what a cell's server is told of its caps.
type Handover struct {
	Limits sandbox.Limits
	Layout Layout
}

// NewMeter takes over a Group's files, if there are any.
func NewMeter(h Handover, files []*os.File) *Meter {
	m := &Meter{limits: h.Limits, layout: h.Layout, files: files}
	if h.Limits.CPUs > 0 && !h.Layout.CPU {
		m.processors = firstProcessors(int(math.Ceil(h.Limits.CPUs)))
	}
	return m
}

// Processors gives the mask that commands must stay within, if the processor cap is one.
func (m *Meter) Processors() (mask unix.CPUSet, capped bool) {
	return m.processors, m.processors.Count() > 0
}

func (m *Meter) inCgroup() bool { return len(m.files) > 0 }

// Join puts the calling thread, and so all that it starts, under the caps.
func (m *Meter) Join() (err error) {
	for i := 3; m.layout.Version == 1 && i < len(m.files); i += 3 {
		_, writeErr := m.files[i].WriteString("0")
		err = errors.Join(err, writeErr)
	}
	if mask, capped := m.Processors(); capped {
		err = errors.Join(err, unix.SchedSetaffinity(0, &mask))
	}
	if m.limits.Pids > 0 && !m.inCgroup() {
		err = errors.Join(err, limitForks(m.limits.Pids))
	}
	return err
}

func firstProcessors(count int) (kept unix.CPUSet) {
	var allowed unix.CPUSet
	if unix.SchedGetaffinity(0, &allowed) != nil {
		allowed.Fill()
	}
	for cpu := 0; kept.Count() < min(count, allowed.Count()); cpu++ {
		if allowed.IsSet(cpu) {
			kept.Set(cpu)
		}
	}
	return kept
}

// limitForks holds a fork bomb until the watchdog looks. The rlimit counts all the
// user's threads, so it leaves room for those outside the cell.
func limitForks(pids int) error {
	var info unix.Sysinfo_t
	var limit unix.Rlimit
	if err := errors.Join(unix.Sysinfo(&info), unix.Getrlimit(unix.RLIMIT_NPROC, &limit)); err != nil {
		return err
	}
	const headroom = 1024
	most := min(limit.Cur, uint64(info.Procs)+uint64(pids)+headroom)
	return unix.Setrlimit(unix.RLIMIT_NPROC, &unix.Rlimit{Cur: most, Max: most})
}

// Leave takes the thread that joined out of the cgroup. It is for when the supervisor has died.
func (m *Meter) Leave() {
	for i := 2; i+2 < len(m.files); i += 3 {
		_, _ = m.files[i+2].WriteString("0")
	}
}

// Remove deletes the cgroup, after Leave.
func (m *Meter) Remove() {
	for i := 2; i < len(m.files); i += 3 {
		removeWhenEmpty(int(m.files[i].Fd()), m.layout.Name)
	}
}

// Count is taken before a command, for Since.
func (m *Meter) Count() Counts {
	m.mu.Lock()
	counts := m.counted
	m.mu.Unlock()
	if m.inCgroup() {
		counts = readEvents(m.files)
	}
	m.space.Lock()
	defer m.space.Unlock()
	counts.memory, counts.disk = counts.memory+m.filled.memory, m.filled.disk
	return counts
}

// Since names a cap that has been hit since before was taken.
func (m *Meter) Since(before Counts) Breach {
	breach := m.Count().Since(before)
	if breach == Pids {
		m.Enforce()
	}
	return breach
}

// Enforce is the watchdog's look. At the process cap every process is killed: the
// kernel would only refuse forks, and a fork bomb would keep the cell full for ever.
func (m *Meter) Enforce() {
	m.mu.Lock()
	defer m.mu.Unlock()
	self := os.Getpid()
	if m.inCgroup() {
		if readEvents(m.files).pids > m.handled {
			procs.Kill(self, procs.Any)
			m.handled = readEvents(m.files).pids
		}
		return
	}
	var all []procs.Process
	var threads int
	var resident int64
	for _, pid := range procs.Descendants(self) {
		if p, err := procs.Stat(pid); err == nil {
			all, threads, resident = append(all, p), threads+p.Threads, resident+p.Resident
		}
	}
	if m.limits.Pids > 0 && threads > m.limits.Pids {
		m.counted.pids++
		procs.Kill(self, procs.Any)
	} else if m.limits.Memory > 0 && resident > m.limits.Memory {
		m.killLargest(all)
	}
}

// killLargest counts shared pages once, which is slower, and kills until the rest fits.
func (m *Meter) killLargest(all []procs.Process) {
	var total int64
	for i, p := range all {
		if share, err := strconv.ParseInt(procs.Field(p.PID, "smaps_rollup", "Pss"), 10, 64); err == nil {
			all[i].Resident = share << 10
		}
		total += all[i].Resident
	}
	slices.SortFunc(all, func(a, b procs.Process) int { return cmp.Compare(b.Resident, a.Resident) })
	for ; total > m.limits.Memory && len(all) > 0; all = all[1:] {
		m.counted.memory++
		_ = unix.Kill(all[0].PID, unix.SIGKILL)
		total -= all[0].Resident
	}
}
