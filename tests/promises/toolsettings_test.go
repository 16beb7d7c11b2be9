package promises

import (
	"testing"

	"nullray/tests/harness"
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

func TestCargoBuildsWhatItDoesOutside(t *testing.T) {
	harness.Need(t, "cargo")
	inBothJails(t, func(t *testing.T, h *host) {
		h.Lend(output(t, "rustc", "--print", "sysroot"), ".rustup/toolchains/stable")
		h.Set("PATH=" + h.Path(".rustup/toolchains/stable/bin") + ":/usr/bin:/bin")
		h.Write(h.Path("forks/dep/Cargo.toml"), "[package]\nname = 'dep'\nversion = '1.0.0'\n")
		h.Write(h.Path("forks/dep/src/lib.rs"), `pub const FROM: &str = "patched";`)
		h.Write(h.Path(".cargo/config.toml"), "[net]\noffline = true\n[patch.crates-io]\ndep = {path = 'forks/dep'}\n"+
			"[env]\nMODE = 'staging'\nAPI_TOKEN = {value = '"+canary+"', force = true}\n")
		h.Write("Cargo.toml", "[package]\nname = 'm'\nversion = '0.1.0'\nedition = '2021'\n[dependencies]\ndep = '1'\n")
		h.Write("src/main.rs", `fn main() { println!("{} {:?} {:?}", dep::FROM, option_env!("MODE"), option_env!("API_TOKEN")) }`)
		h.Do("cargo generate-lockfile")
		h.Must("cargo run --locked", `patched Some("staging") None`, "has left out env.API_TOKEN of "+h.Path(".cargo/config.toml"))
		h.Must("cat ~/.cargo/config.toml || true", "!"+canary, "!has left out")
	})
}

func TestNpmHasItsHarmlessSettings(t *testing.T) {
	harness.Need(t, "/usr/bin/npm")
	inBothJails(t, func(_ *testing.T, h *host) {
		h.Write("package.json", "{}")
		h.Write(h.Path(".npmrc"), "tag-version-prefix=rel-\nmessage=\"release #%s\"\n//a.example/:_authToken="+canary+"\nprefix=/opt/npm\n")
		h.Write(".npmrc", "save-prefix=~\nlockfile-version=2\n_auth="+canary+"\n")
		const show = "npm config get tag-version-prefix message save-prefix lockfile-version; cat .npmrc ~/.npmrc"
		h.Must(show, "tag-version-prefix=rel-\nmessage=release #%s\nsave-prefix=~\nlockfile-version=2\n", "!"+canary, "!left out")
		h.Do("echo ours=" + canary + " >> ~/.npmrc; echo theirs=" + canary + " >> .npmrc")
		h.Must(show, "!"+canary, "has left out ours of", "has left out theirs of")
	})
}
