//go:build !amd64

package mediator

import "golang.org/x/sys/unix"

func (c *call) handleLegacy() error { return unix.ENOSYS }
