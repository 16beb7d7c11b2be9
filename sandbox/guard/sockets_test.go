package guard

import (
	"bufio"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"nullray/sandbox"
)

// Before Landlock 9 only a mount keeps commands from a daemon whose socket lies in a grant.
func TestADaemonsSocketInAGrantIsCovered(t *testing.T) {
	workspace, granted := t.TempDir(), t.TempDir()
	socket := filepath.Join(granted, "daemon.sock")
	// In a network namespace of its own, it is not among the cell's listeners.
	daemon := exec.Command("python3", "-c", "import socket, sys; s = socket.socket(socket.AF_UNIX); s.bind(sys.argv[1]); s.listen(); print(flush=True); input()", socket)
	daemon.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWUSER | syscall.CLONE_NEWNET}
	input, _ := daemon.StdinPipe()
	output, _ := daemon.StdoutPipe()
	if err := daemon.Start(); err != nil {
		t.Skip("this needs python3 and user namespaces:", err)
	}
	defer func() { _ = input.Close(); _ = daemon.Wait() }()
	if _, err := bufio.NewReader(output).ReadString('\n'); err != nil {
		t.Fatal(err)
	}
	w := NewWatcher(&sandbox.Policy{Workspace: workspace,
		Grants: []sandbox.Grant{{Path: workspace, Access: sandbox.Write}, {Path: granted, Access: sandbox.Read}}}, nil, nil)
	w.HideSockets = true
	if err := w.Scan(Site{}); err != nil {
		t.Fatal(err)
	}
	if rules, err := w.Refresh(); err != nil || rules.Hiding(Object{Path: socket}) == nil {
		t.Errorf("the socket is open: %v", err)
	}
}
