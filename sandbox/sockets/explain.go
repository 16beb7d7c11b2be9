package sockets

import "fmt"

// ExplainShutPort is the note for a service of the host's that a command could not reach.
func ExplainShutPort(port uint16) string {
	if name := runnerAt(port); name != "" {
		return fmt.Sprintf("the host's service on port %d is shut to the jail; do not grant it, since %s runs programs outside the jail for its clients", port, name)
	}
	return fmt.Sprintf("the host's service on port %d is shut to the jail; NULLRAY_SANDBOX_HOSTS=localhost:%[1]d grants it, and so all that it will do for a client", port)
}

// runnerAt knows the usual ports of servers whose work is to run what they are sent.
func runnerAt(port uint16) string {
	return map[uint16]string{
		2113: "Nailgun", 2375: "Docker", 2376: "Docker", 3632: "distcc", 4226: "sccache", 5005: "Java's debugger",
		5037: "adb", 8212: "Bloop", 9222: "Chrome's debugger", 9229: "Node's debugger",
	}[port]
}
