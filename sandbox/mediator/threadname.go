package mediator

import (
	"fmt"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// namedThread gives the thread in the path by which pthread_setname_np names another.
func namedThread(path string) (thread int, ok bool) {
	rest, inOwn := strings.CutPrefix(path, "/proc/self/task/")
	number, isName := strings.CutSuffix(rest, "/comm")
	if !inOwn || !isName {
		return 0, false
	}
	thread, err := strconv.Atoi(number)
	return thread, err == nil
}

// openThreadName opens the one file in /proc that commands may write. The kernel takes that write only from the thread's own process.
func (c *call) openThreadName(thread int, o opening) error {
	path := fmt.Sprintf("%s/%d/task/%d/comm", c.m.WritableProc, c.process(), thread)
	fd, err := c.keep(unix.Open(path, o.flags&unix.O_ACCMODE|unix.O_CLOEXEC, 0))
	if err != nil {
		return err
	}
	return c.give(fd, o.has(unix.O_CLOEXEC))
}
