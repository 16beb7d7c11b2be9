package inside

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"nullray/jail/cell"
	"nullray/jail/cell/signs"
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
		return path + " is the socket of a program outside the jail; a profile's sockets can grant it, and so all that the program will do for a client"
	case isInHome && (sandbox.IsSecret(inHome) || sandbox.IsSecretFolder(filepath.Base(path))):
		return path + " may hold credentials, so it is shut to the jail; whatever NULLRAY_SECRETS_ALLOW opens, the model can read too"
	case strings.HasPrefix(path, "/dev/") || err == nil && info.Mode()&fs.ModeDevice != 0:
		return path + outside + "; NULLRAY_SANDBOX_EXTRA_RW opens a device, but never name a disk or a terminal there"
	case isInHome && !strings.Contains(inHome, "/") && strings.HasPrefix(inHome, ".") && (err != nil || !info.IsDir()):
		return path + outside + "; NULLRAY_SANDBOX_EXTRA_RO lets commands read it, and a change to your own settings is best made by you"
	}
	return path + outside + "; NULLRAY_SANDBOX_EXTRA_RO lets commands read a path, and NULLRAY_SANDBOX_EXTRA_RW change it"
}

// isInstalled reports whether a path is granted as a part of the system or of a toolchain.
func isInstalled(policy *sandbox.Policy, path string) bool {
	return slices.ContainsFunc(policy.Grants, func(g sandbox.Grant) bool { return g.Implicit && sandbox.Within(path, g.Path) })
}

// missedVariables picks those of the names that a failed command expands, or that it says it lacks.
func missedVariables(names []string, ending cell.Ending) (missed []string) {
	if ending.Status == 0 {
		return nil
	}
	lacking := []string{"unbound", "not set", "unset", "isn't set", "be set", "please set", "keyerror", "missing", "require", "undefined",
		"not defined", "not found", "notpresent", "empty", "environment", "env var", "variable"}
	var words []string
	for line := range strings.Lines(ending.Output) {
		if signs.AnyIn(strings.ToLower(line), lacking) {
			words = append(words, strings.FieldsFunc(line, endsName)...)
		}
	}
	for _, expansion := range strings.Split(strings.Join(ending.Argv, " "), "$")[1:] {
		name := strings.TrimPrefix(expansion, "{") + " "
		words = append(words, name[:strings.IndexFunc(name, endsName)])
	}
	for _, name := range names {
		if slices.Contains(words, name) {
			missed = append(missed, name)
		}
	}
	return missed
}

func endsName(r rune) bool {
	return r != '_' && (r < '0' || r > '9') && (r < 'A' || r > 'Z') && (r < 'a' || r > 'z')
}

func explainVariable(jail *confine.Cell, name string) string {
	const unset = " is set outside the jail, but not in it"
	switch {
	case jail.Getenv(name) != "" || slices.Contains([]string{"_", "PWD", "OLDPWD", "SHLVL", "HOSTNAME"}, name):
		return "" // the cell or its shell sets it
	case slices.Contains([]string{"SSH_AUTH_SOCK", "DISPLAY", "WAYLAND_DISPLAY", "DBUS_SESSION_BUS_ADDRESS", "DOCKER_HOST"}, name):
		return name + unset + ", since it names a service that is shut to the jail; run that command yourself"
	}
	return name + unset + "; NULLRAY_SANDBOX_ENV=" + name + " passes it, and lets the model read its value"
}
