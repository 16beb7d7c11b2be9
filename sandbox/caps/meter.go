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
	"sync"

	"golang.org/x/sys/unix"

	"nullray/sandbox"
	"nullray/sandbox/cgroup"
	"nullray/sandbox/procs"
)

// Meter applies the caps from inside a cell's server.
type Meter struct {
	limits sandbox.Limits
	layout cgroup.Layout
	files  []*os.File

	mu      sync.Mutex
	counted cgroup.Counts // by the watchdog
	handled int           // refused forks that have been acted on

	// processors is the affinity mask that stands in for a cgroup's cap; empty if none does.
	processors unix.CPUSet

	space       sync.Mutex
	disks       []*disk
	filled      cgroup.Counts // breaches of the floor
	hostThreads int
}

// NewMeter takes over a Group's files, if there are any.
func NewMeter(limits sandbox.Limits, layout cgroup.Layout, files []*os.File) *Meter {
	m := &Meter{limits: limits, layout: layout, files: files}
	if limits.CPUs > 0 && !layout.CPU {
		m.processors = firstProcessors(int(math.Ceil(limits.CPUs)))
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
		cgroup.RemoveWhenEmpty(int(m.files[i].Fd()), m.layout.Name)
	}
}

// Count is taken before a command, for Since.
func (m *Meter) Count() cgroup.Counts {
	m.mu.Lock()
	counts := m.counted
	m.mu.Unlock()
	if m.inCgroup() {
		counts = cgroup.ReadEvents(m.files)
	}
	m.space.Lock()
	defer m.space.Unlock()
	counts.Memory, counts.Disk = counts.Memory+m.filled.Memory, m.filled.Disk
	return counts
}

// Since names a cap that has been hit since before was taken.
func (m *Meter) Since(before cgroup.Counts) cgroup.Breach {
	breach := m.Count().Since(before)
	if breach == cgroup.Pids {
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
		if cgroup.ReadEvents(m.files).Pids > m.handled {
			procs.Kill(self, procs.Any)
			m.handled = cgroup.ReadEvents(m.files).Pids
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
		m.counted.Pids++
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
		m.counted.Memory++
		_ = unix.Kill(all[0].PID, unix.SIGKILL)
		total -= all[0].Resident
	}
}
