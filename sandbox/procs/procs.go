// Package procs finds and ends the descendants of a subreaper.
package procs

import (
	"bytes"
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// Process is what /proc/PID/stat says.
type Process struct {
	PID, Parent, Group, Session int
	State                       byte
	Terminal                    uint64
	Threads                     int
	Resident                    int64 // bytes
}

// Path is a file under /proc/PID.
func Path(pid int, name string) string { return "/proc/" + strconv.Itoa(pid) + "/" + name }

// Stat describes a process, or the thread with that id.
func Stat(pid int) (Process, error) {
	text, err := os.ReadFile(Path(pid, "stat"))
	if err != nil {
		return Process{}, err
	}
	// The program's name comes first, in parentheses, and may hold anything.
	fields := strings.Fields(string(text[bytes.LastIndexByte(text, ')')+1:]))
	if len(fields) < 22 {
		return Process{}, unix.ESRCH
	}
	number := func(i int) int { n, _ := strconv.Atoi(fields[i]); return n }
	return Process{PID: pid, State: fields[0][0], Parent: number(1), Group: number(2), Session: number(3),
		Terminal: uint64(number(4)), Threads: number(17), Resident: int64(number(21)) * int64(os.Getpagesize())}, nil
}

// Field gives the first word after "name:" in a file such as status or fdinfo/N.
func Field(pid int, file, name string) string {
	fd, err := unix.Open(Path(pid, file), unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return ""
	}
	defer unix.Close(fd)
	return FieldIn(fd, name)
}

// FieldIn is Field for a file that is open.
func FieldIn(fd int, name string) string {
	text := [8 << 10]byte{'\n'}
	n, _ := unix.Pread(fd, text[1:], 0)
	_, rest, _ := bytes.Cut(text[:1+max(n, 0)], []byte("\n"+name+":"))
	for word := range bytes.FieldsSeq(rest) {
		return string(word)
	}
	return ""
}

// Numbered lists the entries of a folder under /proc/PID, such as task or fd.
func Numbered(pid int, dir string) (numbers []int) {
	folder, err := os.Open(Path(pid, dir))
	if err != nil {
		return nil
	}
	defer folder.Close()
	names, _ := folder.Readdirnames(-1)
	return integers(names)
}

func integers(words []string) (numbers []int) {
	for _, word := range words {
		if n, err := strconv.Atoi(word); err == nil && n >= 0 {
			numbers = append(numbers, n)
		}
	}
	return numbers
}

// Children lists a process's children.
func Children(pid int) (children []int) {
	for _, thread := range Numbered(pid, "task") {
		text, _ := os.ReadFile(Path(pid, "task/"+strconv.Itoa(thread)+"/children"))
		children = append(children, integers(strings.Fields(string(text)))...)
	}
	return children
}

// Descendants lists all processes below pid, parents first.
func Descendants(pid int) []int {
	found := Children(pid)
	for i := 0; i < len(found); i++ {
		found = append(found, Children(found[i])...)
	}
	return found
}

// Freeze stops every descendant of root that chosen accepts, and lists them. It
// goes on until a pass finds no new one, so that nothing forks its way out.
func Freeze(root int, chosen func(Process) bool) (frozen []int) {
	seen := map[int]bool{}
	for more := true; more; {
		more = false
		for _, pid := range Descendants(root) {
			if seen[pid] {
				continue
			}
			if process, err := Stat(pid); err == nil && chosen(process) {
				_ = unix.Kill(pid, unix.SIGSTOP)
				seen[pid], more, frozen = true, true, append(frozen, pid)
			}
		}
	}
	return frozen
}

// Any chooses every process.
func Any(Process) bool { return true }

// Signal signals each process.
func Signal(pids []int, signal unix.Signal) {
	for _, pid := range pids {
		_ = unix.Kill(pid, signal)
	}
}

// Kill ends the descendants of root that chosen accepts, and says how many there were.
func Kill(root int, chosen func(Process) bool) int {
	ownSession, _ := unix.Getsid(0)
	frozen := Freeze(root, func(p Process) bool {
		doomed := chosen(p)
		// Stopping a whole group at once outruns a fork bomb. Another session holds only descendants.
		if doomed && p.Session != ownSession && p.Group > 1 {
			_ = unix.Kill(-p.Group, unix.SIGSTOP)
		}
		return doomed
	})
	Signal(frozen, unix.SIGKILL)
	return len(frozen)
}
