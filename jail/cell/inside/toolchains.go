package inside

import (
	"strings"

	"nullray/jail/cell/signs"
	"nullray/sandbox/confine"
	"nullray/sandbox/harmless"
)

// explainTool is for a line in which a package manager reports what the jail has kept from it.
func explainTool(jail *confine.Cell, line string) string {
	lower := strings.ToLower(line)
	if signs.AnyIn(lower, signs.Python) {
		return "uv must not build an environment on a Python that only the jail has; ask the user to run uv python install outside"
	}
	if strings.Contains(line, "/"+harmless.Hidden) {
		return harmless.Hidden + " stands for a part of a registry's URL that could be a token; if it is none, ask the user for the whole URL, " +
			"and give it on the command line; otherwise ask the user to fetch the package outside"
	}
	if signs.AnyIn(lower, signs.Link) && strings.Contains(line, jail.Home()+"/go/pkg/mod/") {
		return "in this jail the user's Go modules are links, which go mod verify does not follow; they are not damaged"
	}
	for _, store := range jail.ReadOnlyStores() {
		if signs.AnyIn(lower, signs.Store) || signs.AnyIn(lower, signs.Write) && strings.Contains(line, store.Named) {
			return store.Name + " records where its store is, so it must use the user's own, " + store.Host + ", which this jail can only read; " +
				"it may have changed its lock file already, so look at git diff; " +
				"ask the user to fetch the package outside, or to set NULLRAY_TOOLCHAIN=1, with which commands can change the caches of all projects"
		}
	}
	return ""
}
