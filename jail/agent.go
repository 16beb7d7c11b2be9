// Package jail puts the agent role in its jail. The packages below it are the other
// processes: the supervisor, which alone is not confined, and the cells.
package jail

import (
	"context"
	"fmt"
	"os"
	"runtime/debug"
	"time"

	"golang.org/x/sys/unix"

	"nullray/jail/cell"
	"nullray/jail/protocol"
	"nullray/jail/wire"
	"nullray/sandbox"
	"nullray/sandbox/confine"
)

// EnterAgent is the first thing that the agent role does. When it returns the
// process is locked down. If the supervisor goes, the process gets SIGHUP, and
// SIGKILL soon after. mux answers the supervisor's calls.
func EnterAgent(mux wire.Mux) (protocol.Start, *wire.Conn, error) {
	conn, err := wire.Open(os.NewFile(cell.ControlFD, "supervisor"), mux)
	if err != nil {
		return protocol.Start{}, nil, fmt.Errorf("the agent role is for nullray's own use: %w", err)
	}
	go func() {
		<-conn.Done()
		_ = unix.Kill(os.Getpid(), unix.SIGHUP)
		time.Sleep(500 * time.Millisecond)
		_ = unix.Kill(os.Getpid(), unix.SIGKILL)
	}()
	start, files, err := protocol.Hello.CallFiles(context.Background(), conn, wire.None{}, nil)
	if err != nil {
		return protocol.Start{}, nil, err
	}
	start.Files = files
	if start.Sandbox.Method != sandbox.Unconfined {
		err = confine.Agent(start.Policy, start.Sandbox.Host)
	}
	for _, file := range FilesFor(start, protocol.CrashFile) {
		_ = debug.SetCrashOutput(file, debug.CrashOptions{}) // the dump then has the cause alone
		file.Close()
	}
	return start, conn, err
}

// FilesFor gives the files that the supervisor has added under key.
func FilesFor(start protocol.Start, key string) (files wire.Files) {
	for i, k := range start.FileKeys {
		if k == key {
			files = append(files, start.Files[i])
		}
	}
	return files
}
