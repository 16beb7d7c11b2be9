package confine

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"nullray/sandbox"
	"nullray/sandbox/filter"
	"nullray/sandbox/guard"
	"nullray/sandbox/procs"
	"nullray/sandbox/procs/peer"
	"nullray/sandbox/restrict"
	"nullray/sandbox/safefile"
)

// A server asks with kill(pid, 0) whether the one in its pid file still runs, and takes over its data if not.
// So a process of the host's must not look gone. It gives EPERM; but PostgreSQL, for one, takes that for a
// stranger who has got a dead server's number. So if a pid file names it, the question is answered as outside.

// Outside is what a cell with namespaces knows of the host's processes.
type Outside struct {
	proc int // the host's /proc
	// lastUnused is the pid before the first that the cell gave out.
	lastUnused int
}

// leaveHostsPIDs has the cell count from where the host seldom gets, so that a pid tells whose it is.
func leaveHostsPIDs() (lastUnused int) {
	const belowTheOldLimit = 32768 * 3 / 4
	for _, pid := range [...]int{filter.FirstCellPID, belowTheOldLimit} {
		if os.WriteFile("/proc/sys/kernel/ns_last_pid", []byte(strconv.Itoa(pid)), 0) == nil {
			return pid
		}
	}
	return 0
}

// gaveOut reports whether a process of the cell's has had this pid.
func (o *Outside) gaveOut(pid int) bool {
	text, _ := os.ReadFile("/proc/loadavg")
	last, _ := strconv.Atoi(strings.TrimSpace(string(text[strings.LastIndexByte(string(text), ' ')+1:])))
	if last < o.lastUnused {
		return pid > o.lastUnused || pid <= last // the count has wrapped
	}
	return pid > o.lastUnused && pid <= last
}

// ownerOutside gives the user of a process that runs outside the cell.
func (c *Cell) ownerOutside(pid int) (uid int, runs bool) {
	if pid <= 0 || peer.IsBelow(pid, os.Getpid()) {
		return 0, false
	}
	proc := "/proc"
	if c.Outside != nil {
		if c.Outside.gaveOut(pid) {
			return 0, false
		}
		proc = guard.FDPath(c.Outside.proc)
	}
	var stat unix.Stat_t
	err := unix.Stat(proc+"/"+strconv.Itoa(pid), &stat)
	return int(stat.Uid), err == nil
}

// RunsOutside reports whether a pid is that of a process outside the cell.
func (c *Cell) RunsOutside(pid int) bool {
	_, runs := c.ownerOutside(pid)
	return runs
}

// SignalOutsider answers a thread's kill, if that is for a process outside. It sends nothing.
func (g guardian) SignalOutsider(thread, pid, signal int) (isOutsider bool, answer error) {
	owner, runs := g.ownerOutside(pid)
	if !runs {
		return false, nil
	}
	if user := os.Geteuid(); signal != 0 || user != 0 && user != owner {
		return true, unix.EPERM
	}
	if !slices.ContainsFunc(g.pidFiles(thread), func(path string) bool { return g.namesProcess(path, pid) }) {
		return true, unix.EPERM
	}
	return true, nil
}

// pidFiles adds those in the thread's folder, which may be new or lie where the guards do not search.
func (c *Cell) pidFiles(thread int) (paths []string) {
	if dir, err := os.Readlink(procs.Path(thread, "cwd")); err == nil {
		entries, _ := os.ReadDir(dir)
		for _, entry := range entries {
			if guard.MayHoldPID(entry.Name()) {
				paths = append(paths, filepath.Join(dir, entry.Name()))
			}
		}
	}
	return append(paths, c.Guards().PIDFiles()...)
}

// namesProcess reports whether pid is among the numbers at the start of a granted file.
func (c *Cell) namesProcess(path string, pid int) bool {
	exact, err := restrict.OpenExact(unix.AT_FDCWD, path)
	if err != nil {
		return false
	}
	defer unix.Close(exact)
	if !c.Policy.Allows(path, sandbox.Read) {
		return false
	}
	start, _ := safefile.ReadStart(guard.FDPath(exact), 128)
	return slices.Contains(NumbersIn(string(start)), pid)
}

// NumbersIn gives the runs of digits in a text.
func NumbersIn(text string) (numbers []int) {
	for digits := range strings.FieldsFuncSeq(text, func(r rune) bool { return r < '0' || r > '9' }) {
		if number, err := strconv.Atoi(digits); err == nil {
			numbers = append(numbers, number)
		}
	}
	return numbers
}
