package tests

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

func goList(t *testing.T, args ...string) []string {
	t.Helper()
	cmd := exec.Command("go", append([]string{"list"}, args...)...)
	cmd.Dir = ".."
	out, err := cmd.Output()
	if err != nil {
		t.Fatal(err)
	}
	return strings.Split(strings.TrimSpace(string(out)), "\n")
}

func folderOf(importPath string) string {
	rest, ours := strings.CutPrefix(importPath, "nullray/")
	folder, _, _ := strings.Cut(rest, "/")
	if !ours {
		return ""
	}
	return folder
}

func TestImportsRunDownwards(t *testing.T) {
	mayImport := map[string]string{
		"sandbox": "", "profiles": "sandbox", "jail": "elevate profiles sandbox", "elevate": "profiles sandbox",
		"agent": "jail profiles sandbox", "cmd": "agent elevate jail profiles sandbox", "tests": "agent elevate jail profiles sandbox",
	}
	for _, line := range goList(t, "-f", `{{.ImportPath}} {{join .Imports " "}}`, "./...") {
		paths := strings.Fields(line)
		allowed, known := mayImport[folderOf(paths[0])]
		if !known {
			t.Errorf("%s is outside the seven folders", paths[0])
		}
		for _, imported := range paths[1:] {
			if folder := folderOf(imported); folder != "" && folder != folderOf(paths[0]) && !slices.Contains(strings.Fields(allowed), folder) {
				t.Errorf("%s may not import %s", paths[0], imported)
			}
		}
	}
}

// Only the supervisor runs a command as root, and only cmd/nullray starts the supervisor.
func TestWhoImportsThePrivilegedCode(t *testing.T) {
	for _, line := range goList(t, "-f", `{{.ImportPath}} {{join .Imports " "}}`, "./...") {
		paths := strings.Fields(line)
		inSupervisor := strings.HasPrefix(paths[0], "nullray/jail/supervisor")
		for _, imported := range paths[1:] {
			privileged := folderOf(imported) == "elevate" || strings.HasPrefix(imported, "nullray/jail/supervisor")
			if privileged && !inSupervisor && !slices.Contains([]string{"cmd", "elevate", "tests"}, folderOf(paths[0])) {
				t.Errorf("%s may not import %s", paths[0], imported)
			}
		}
	}
}

func TestTheBinaryLeavesOut(t *testing.T) {
	linked := goList(t, "-deps", "./cmd/nullray")
	for banned, why := range map[string]string{
		"github.com/seccomp/libseccomp-golang": "it needs cgo; the filters are compiled ahead",
		"testing":                              "it is for tests",
		"plugin":                               "it keeps the linker from dropping dead code",
	} {
		if slices.Contains(linked, banned) {
			t.Errorf("%s is linked, but %s", banned, why)
		}
	}
}
