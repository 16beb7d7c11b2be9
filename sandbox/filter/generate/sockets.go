//go:build cgo

package main

import (
	"slices"

	seccomp "github.com/seccomp/libseccomp-golang"
	"golang.org/x/sys/unix"
)

// mediatedSockets are the calls that make a socket or name an address.
func mediatedSockets() []rule {
	noFastOpen := func(flags uint) seccomp.ScmpCondition { return masked(flags, unix.MSG_FASTOPEN, 0) }
	return slices.Concat(
		each(datagrams, func(kind uint64) rule { return notify("socketpair", masked(1, socketType, kind)) }),
		[]rule{
			notify("socket connect bind listen"),
			notify("sendto", noFastOpen(3), nonZero(4)),
			notify("sendmsg", noFastOpen(2)),
			notify("sendmmsg", noFastOpen(3)),
			notify("clone", masked(0, unix.CLONE_FILES|unix.CLONE_THREAD, unix.CLONE_FILES)),
		},
		// These choose another device than loopback, or another first hop than the destination.
		refuseOptions(unix.EPERM, unix.SOL_SOCKET, unix.SO_BINDTODEVICE, unix.SO_BINDTOIFINDEX),
		refuseOptions(unix.EPERM, unix.SOL_IP, unix.IP_OPTIONS, unix.IP_UNICAST_IF),
		refuseOptions(unix.EPERM, unix.SOL_IPV6, unix.IPV6_RTHDR, unix.IPV6_2292PKTOPTIONS, unix.IPV6_PKTINFO, unix.IPV6_UNICAST_IF, flowLabelManager),
		// Joining a multicast group announces its address on the network.
		refuseOptions(unix.ENODEV, unix.SOL_IP, unix.IP_ADD_MEMBERSHIP, unix.IP_ADD_SOURCE_MEMBERSHIP, unix.MCAST_JOIN_GROUP, unix.MCAST_JOIN_SOURCE_GROUP),
		refuseOptions(unix.ENODEV, unix.SOL_IPV6, unix.IPV6_JOIN_GROUP, unix.MCAST_JOIN_GROUP, unix.MCAST_JOIN_SOURCE_GROUP))
}

const flowLabelManager = 32 // IPV6_FLOWLABEL_MGR

func refuseOptions(errno unix.Errno, level uint64, options ...uint64) []rule {
	return each(options, func(option uint64) rule { return answer(errno, "setsockopt", is(1, level), is(2, option)) })
}
