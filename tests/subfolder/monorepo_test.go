package subfolder

import (
	"testing"

	"nullray/tests/harness"
	"nullray/tests/setups"
)

func TestAnInstallDoesNotStopHalfway(t *testing.T) {
	harness.Need(t, "/usr/bin/npm")
	inCore(t, setups.Both, func(t *testing.T, h *setups.Host) {
		h.Set("npm_config_offline=true")
		h.Do(`echo '{"name": "root", "workspaces": ["packages/*"]}' > package.json
			echo '{"name": "core", "version": "1.0.0", "scripts": {"test": "echo tested", "reset": "npm ci"}}' > packages/core/package.json
			npm install --no-audit; cd packages/core; mkdir -p node_modules/mine fixture; echo {} > fixture/package.json`)
		for _, line := range []string{"npm ci --offline", "npm run reset"} {
			out, _ := h.Try(line)
			setups.Contains(t, out, "npm was not run", "--workspace "+h.Workspace+"\n")
		}
		h.Must("ls node_modules; npm test; cd fixture; npm install --offline --no-audit", "mine", "tested", "up to date")
	})
}
