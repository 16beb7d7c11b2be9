package inside

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"nullray/sandbox"
	"nullray/sandbox/confine"
)

// Users follow a note without weighing it. So one names a grant only where that would help, and says what it would give away.

func explainUngranted(jail *confine.Cell, path string) string {
	const outside = " is outside the jail's grants"
	home := sandbox.RealPath(jail.Policy.UserHome)
	inHome, isInHome := strings.CutPrefix(path, home+"/")
	info, err := os.Stat(path)
	switch {
	case jail.Policy.Allows(path, sandbox.Socket) || jail.Policy.Allows(path, sandbox.Device):
		return ""
	case err == nil && info.Mode().Perm() != 0 && unix.Access(path, unix.R_OK) == unix.EACCES:
		return "" // its mode refuses the user too; a placeholder has none
	case sandbox.Within(home, path):
		return path + outside + "; name just the part that is needed in NULLRAY_SANDBOX_EXTRA_RO"
	case err == nil && info.Mode().Type() == fs.ModeSocket:
		return explainSocket(path)
	case isInHome && (sandbox.IsSecret(inHome) || sandbox.IsSecretFolder(filepath.Base(path))):
		return path + " may hold credentials, so it is shut to the jail; whatever NULLRAY_SECRETS_ALLOW opens, the model can read too"
	case strings.HasPrefix(path, "/dev/") || err == nil && info.Mode()&fs.ModeDevice != 0:
		return path + outside + "; NULLRAY_SANDBOX_EXTRA_RW opens a device, but never name a disk or a terminal there"
	case isInHome && !strings.Contains(inHome, "/") && strings.HasPrefix(inHome, ".") && (err != nil || !info.IsDir()):
		return path + outside + "; NULLRAY_SANDBOX_EXTRA_RO lets commands read it, and a change to your own settings is best made by you"
	case isReadOnlyMode(&jail.Policy):
		return path + outside + "; NULLRAY_SANDBOX_EXTRA_RO lets commands read a path, and in this mode nothing lets them change it"
	}
	return path + outside + "; NULLRAY_SANDBOX_EXTRA_RO lets commands read a path, and NULLRAY_SANDBOX_EXTRA_RW change it"
}

// isShutForGood does not hold for a home in a system folder, whose files a grant opens.
func isShutForGood(policy *sandbox.Policy, path string) bool {
	homes := policy.Twins.Names(sandbox.RealPath(policy.UserHome))
	return slices.ContainsFunc(policy.Denials, func(d sandbox.Denial) bool { return sandbox.Within(path, d.Path) && !slices.Contains(homes, d.Path) })
}

func explainShut(policy *sandbox.Policy, path string) string {
	const shut = " is shut to the jail whatever is granted"
	if !sandbox.Within(path, policy.Workspace) || !sandbox.IsFile(path) {
		return path + shut
	}
	// Git must read a tracked file that is changed, or no older than the index.
	return path + shut + "; if git stops at it, name only other paths, or have the user run git status outside and commit any change to it"
}

// isInstalled reports whether a path is granted as a part of the system or of a toolchain.
func isInstalled(policy *sandbox.Policy, path string) bool {
	return slices.ContainsFunc(policy.Grants, func(g sandbox.Grant) bool { return g.Implicit && sandbox.Within(path, g.Path) })
}

func isReadOnlyMode(policy *sandbox.Policy) bool { return !policy.Writable(policy.Workspace) }

// editRemedy asks for no grant that the user has made already.
func editRemedy(policy *sandbox.Policy, path string) string {
	const grant, remedy = "NULLRAY_SANDBOX_EXTRA_RW", "--mode edit, with a gate above 0, opens it"
	if slices.ContainsFunc(policy.Grants, func(g sandbox.Grant) bool { return g.Origin == grant && sandbox.Within(path, g.Path) }) {
		return remedy
	}
	return remedy + ", if a profile or " + grant + " grants it too"
}

// grantedBeside gives a writable file that is a grant of the user's and lies in a path's folder, if that folder is not writable. Otherwise it gives "".
func grantedBeside(policy *sandbox.Policy, path string) string {
	for _, g := range policy.Grants {
		isBeside := g.Access == sandbox.Write && filepath.Dir(g.Path) == filepath.Dir(path)
		if isBeside && !g.Implicit && !policy.Writable(path) && sandbox.IsFile(g.Path) {
			return g.Path
		}
	}
	return ""
}

// folderRemedy asks for no grant that would be refused.
func folderRemedy(policy *sandbox.Policy, dir string) string {
	if sandbox.Within(sandbox.RealPath(policy.UserHome), dir) {
		return "ask the user, since " + dir + " cannot be granted"
	}
	return "name " + dir + " in NULLRAY_SANDBOX_EXTRA_RW"
}
