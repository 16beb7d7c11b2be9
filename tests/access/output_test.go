package access

import (
	"path/filepath"
	"testing"

	"nullray/tests/scripted"
)

func TestRootsOutputIsNotStoredWhereCommandsCanRead(t *testing.T) {
	m := newMachine(t, newSite(t))
	m.useTickets()
	m.issue("--", "seq", "3000")
	expect(t, m.headless(scripted.Shell("sudo seq 3000"))[0], "[artifact ", "ran outside the jail")
	if shared, _ := filepath.Glob(m.Workspace + "/.nullray/artifacts/*.txt"); shared != nil {
		t.Errorf("it is in %s", shared)
	}
}
