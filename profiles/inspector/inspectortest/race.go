//go:build race

package inspectortest

import "nullray/sandbox/inspect"

// The race detector links the C library, whose threads a Go program cannot lock down.
func init() { inspect.LeaveUnconfined() }
