package guard

import (
	"errors"
	"slices"

	"golang.org/x/sys/unix"

	"nullray/sandbox"
	"nullray/sandbox/sockets"
)

func (w *Watcher) addSockets(list *ruleList) {
	if !w.HideSockets {
		return
	}
	for _, f := range w.tree.folders {
		for _, path := range f.sockets {
			var stat unix.Stat_t
			own, _ := sockets.BoundUnix()
			if unix.Lstat(path, &stat) == nil && !w.policy.Allows(path, sandbox.Socket) && isServed(path) &&
				!slices.ContainsFunc(own, func(s sockets.Unix) bool { return s.IsFile(&stat) }) {
				list.add(Rule{Path: path, Kind: Hidden})
			}
		}
	}
}

func isServed(path string) bool {
	file, err := unix.Open(path, unix.O_PATH|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		return false
	}
	defer unix.Close(file)
	return IsServed(file)
}

// IsServed tells a live socket's file from a leftover. No server sees a datagram socket connect.
func IsServed(file int) bool {
	probe, err := unix.Socket(unix.AF_UNIX, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return true
	}
	defer unix.Close(probe)
	return !errors.Is(unix.Connect(probe, &unix.SockaddrUnix{Name: FDPath(file)}), unix.ECONNREFUSED)
}
