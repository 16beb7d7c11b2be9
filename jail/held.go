package jail

import (
	"context"
	"os"
	"os/signal"
	"runtime"
	"time"

	"golang.org/x/sys/unix"

	"nullray/jail/wire"
)

// Held tells the agent that every command has been stopped since a time. They go on
// when it answers, so it can first store what the user has saved meanwhile.
const Held = wire.Method[time.Time, wire.None]("agent.held")

// pauseForUser is Pause for a time in which the user may change files.
func (s *Supervisor) pauseForUser() (resume func()) {
	resumeCommands := s.Pause()
	since := time.Now()
	return func() {
		defer resumeCommands()
		if conn := s.toAgent.Load(); conn != nil {
			ctx, cancel := context.WithTimeout(context.Background(), 10*time.Second)
			defer cancel()
			_, _ = Held.Call(ctx, conn, since)
		}
	}
}

// StopCommandsWithJob makes Ctrl-Z stop the commands too, which are in sessions of their
// own. It is for a run whose terminal sends SIGTSTP; the REPL reads the key itself.
func (s *Supervisor) StopCommandsWithJob() {
	stops := make(chan os.Signal, 1)
	signal.Notify(stops, unix.SIGTSTP)
	go func() {
		runtime.LockOSThread() // a signal to this very thread takes effect before the call returns
		for range stops {
			resume := s.pauseForUser()
			_ = unix.Tgkill(unix.Getpid(), unix.Gettid(), unix.SIGSTOP)
			resume()
		}
	}()
}
