//go:build kernels

package promises

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"nullray/tests/setups"
)

// These run in the guests of tests/kernels, whose cgroup v2 tree they may change.
func TestS12DelegatedCgroup(t *testing.T) {
	for name, start := range map[string]string{
		"to nullray alone":  ".",
		"to a user's slice": "terminal.scope",
	} {
		t.Run(name, func(t *testing.T) {
			in(t, []setups.Setup{setups.UserNamespaces, setups.UserNoMounts}, func(t *testing.T, h *host) {
				delegated := filepath.Join("/sys/fs/cgroup", filepath.Base(h.Dir))
				script := `echo +memory +pids +cpu > /sys/fs/cgroup/cgroup.subtree_control; mkdir -p $0/$1; chown -R 65534 $0`
				if out, err := exec.Command("sh", "-ec", script, delegated, start).CombinedOutput(); err != nil {
					t.Fatalf("%v: %s", err, out)
				}
				group, err := os.Open(filepath.Join(delegated, start))
				if err != nil {
					t.Fatal(err)
				}
				defer group.Close()
				if start != "." {
					h.Do("echo +memory +pids > " + delegated + "/cgroup.subtree_control")
				}
				h.Set("NULLRAY_SANDBOX_MEMORY=100M", "NULLRAY_SANDBOX_PIDS=40")
				for want, cmd := range map[string]*exec.Cmd{"by cgroup v2": h.Command("--doctor"), "memory cap": h.Shell(memoryHog), "process cap": h.Shell(forkHog)} {
					cmd.SysProcAttr.UseCgroupFD, cmd.SysProcAttr.CgroupFD = true, int(group.Fd())
					out, _ := setups.Run(t, cmd)
					setups.Contains(t, out, want, "!survived")
				}
				if left := h.Do("ls " + delegated); strings.Contains(left, "nullray") {
					t.Error("cgroups are left:", left)
				}
			})
		})
	}
}
