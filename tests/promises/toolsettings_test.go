package promises

import (
	"testing"

	"nullray/tests/setups"
)

func inBothJails(t *testing.T, test func(t *testing.T, h *host)) {
	t.Helper()
	t.Parallel()
	in(t, setups.Both, test)
}

func TestARegistrysPathLosesItsTokenAndKeepsItsName(t *testing.T) {
	inBothJails(t, func(t *testing.T, h *host) {
		const uuid = "3f2504e0-4f89-11d3-9a0c-0305e82c3301"
		const npmrc = "registry=https://a.example/" + uuid + "/npm/\n@own:registry=https://a.example/NpmGroup2024Internal/\n"
		h.Write(h.Path(".npmrc"), npmrc)
		h.Write(".npmrc", npmrc)
		for _, file := range []string{"~/.npmrc", ".npmrc"} {
			out, _ := h.Try("cat " + file + "; exit 1")
			setups.Contains(t, out, "!"+uuid, "/NpmGroup2024Internal/", "hidden-by-nullray stands for a part of a registry's URL")
		}
	})
}
