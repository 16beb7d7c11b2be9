package safefile

import (
	"context"
	"errors"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// Lock is flock with a wait that ctx can end, which the kernel's own is not. It then gives EWOULDBLOCK.
func Lock(ctx context.Context, file *os.File, how int) error {
	for {
		err := unix.Flock(int(file.Fd()), how|unix.LOCK_NB)
		if !errors.Is(err, unix.EWOULDBLOCK) || ctx.Err() != nil {
			return err
		}
		time.Sleep(time.Millisecond)
	}
}
