// Package children tells a cell's server whether any command is left.
package children

import (
	"errors"

	"golang.org/x/sys/unix"
)

// Exist reports whether this process has any child, running or not yet reaped.
func Exist() bool {
	var info unix.Siginfo
	return !errors.Is(unix.Waitid(unix.P_ALL, 0, &info, unix.WEXITED|unix.WNOHANG|unix.WNOWAIT|unix.WALL, nil), unix.ECHILD)
}
