package promises

import (
	"archive/zip"
	"bytes"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"nullray/tests/harness"
	"nullray/tests/setups"
)

// Each toolchain first downloads a dependency outside the jail, from a fixture that
// is then taken away, so that the cell has nothing but the host's cache.
func offline(t *testing.T, programs string, test func(t *testing.T, h *host)) {
	t.Helper()
	t.Parallel()
	harness.Need(t, strings.Fields(programs)...)
	in(t, []setups.Setup{setups.RootNamespaces, setups.UserNamespaces, setups.RootDocker, setups.UserDocker}, func(t *testing.T, h *host) {
		h.Do(dotenv)
		test(t, h)
	})
}

// unchanged runs work and checks that it left the host's folder as it was.
func unchanged(h *host, dir string, work func()) {
	h.T.Helper()
	list := "find " + dir + " -printf '%p %s %T@\n' | sort"
	before := h.Do(list)
	if work(); h.Do(list) != before {
		h.T.Errorf("%s changed on the host", dir)
	}
}

func output(t testing.TB, argv ...string) string {
	t.Helper()
	out, err := exec.Command(argv[0], argv[1:]...).Output()
	if err != nil {
		t.Fatal(argv, err)
	}
	return strings.TrimSpace(string(out))
}

var warmStandardLibrary sync.Once

func TestW2Go(t *testing.T) {
	offline(t, "go", func(t *testing.T, h *host) {
		var archive bytes.Buffer
		files := zip.NewWriter(&archive)
		for name, content := range map[string]string{"go.mod": "module example.com/dep\n", "dep.go": "package dep\n\nconst Answer = 42\n"} {
			file, _ := files.Create("example.com/dep@v1.0.0/" + name)
			_, _ = file.Write([]byte(content))
		}
		_ = files.Close()
		for extension, content := range map[string]string{"zip": archive.String(), "mod": "module example.com/dep\n", "info": `{"Version":"v1.0.0"}`} {
			h.Write(h.Path("proxy/example.com/dep/@v/v1.0.0."+extension), content)
		}
		h.Write("go.mod", "module m\n\ngo 1.22\n\nrequire example.com/dep v1.0.0\n")
		h.Write("m_test.go", "package m\n\nimport (\"testing\"; \"example.com/dep\")\n\nfunc TestDep(t *testing.T) { if dep.Answer != 42 { t.Fail() } }\n")
		h.Lend(output(t, "go", "env", "GOROOT"), "sdk/go")
		h.Set("PATH="+h.Path("sdk/go/bin")+":/usr/bin:/bin", "CGO_ENABLED=0", "GOFLAGS=-trimpath", "GOSUMDB=off", "GOTOOLCHAIN=local")
		h.Do("GOPROXY=file://$HOME/proxy go mod tidy; rm -r ~/proxy")

		// The standard library is compiled once, and each host gets a copy of that cache.
		warm := filepath.Join(tools.Dir, "go-build")
		warmStandardLibrary.Do(func() {
			h.Do("go test -vet=off -run NONE .")
			output(t, "cp", "-r", h.Path(".cache/go-build"), warm)
		})
		h.Do("mkdir -p ~/.cache; cp -rT " + warm + " ~/.cache/go-build")
		unchanged(h, "~/go ~/.cache/go-build", func() {
			h.Must("go test -vet=off -x . 2>&1", "ok  \tm", "! -p runtime ")
			h.Must("go test -vet=off .", "(cached)")
		})
	})
}

func TestW2Cargo(t *testing.T) {
	offline(t, "cargo", func(t *testing.T, h *host) {
		h.Lend(output(t, "rustc", "--print", "sysroot"), ".rustup/toolchains/stable")
		h.Set("PATH=" + h.Path(".rustup/toolchains/stable/bin") + ":/usr/bin:/bin")
		h.Write(h.Path("registry/dep-1.0.0/Cargo.toml"), "[package]\nname = \"dep\"\nversion = \"1.0.0\"\n")
		h.Write(h.Path("registry/dep-1.0.0/src/lib.rs"), "pub const ANSWER: i32 = 42;\n")
		registry := httptest.NewServer(http.FileServer(http.Dir(h.Path("registry"))))
		defer registry.Close()
		h.Write(h.Path("registry/config.json"), `{"dl":"`+registry.URL+`/{crate}.crate"}`)
		h.Write(".cargo/config.toml", "[registries.own]\nindex = \"sparse+"+registry.URL+"/\"\n")
		h.Write("Cargo.toml", "[package]\nname = \"m\"\nversion = \"0.1.0\"\nedition = \"2021\"\n[lib]\ndoctest = false\n[dependencies]\ndep = { version = \"1\", registry = \"own\" }\n")
		h.Write("src/lib.rs", "#[test]\nfn answer() { assert_eq!(dep::ANSWER, 42) }\n")
		h.Do(`(cd ~/registry; tar czf dep.crate dep-1.0.0; mkdir -p 3/d
			echo '{"name":"dep","vers":"1.0.0","deps":[],"features":{},"yanked":false,"cksum":"'$(sha256sum dep.crate | cut -c-64)'"}' > 3/d/dep); cargo fetch`)
		registry.Close()
		unchanged(h, "~/.cargo", func() {
			h.Must("cargo test", "1 passed")
			h.Must("cargo test", "1 passed", "!Compiling")
		})
	})
}

func TestW2Npm(t *testing.T) {
	offline(t, "/usr/bin/npm", func(_ *testing.T, h *host) {
		h.Write(h.Path("registry/package/package.json"), `{"name":"dep","version":"1.0.0"}`)
		h.Write(h.Path("registry/package/index.js"), "module.exports = 42\n")
		registry := httptest.NewServer(http.FileServer(http.Dir(h.Path("registry"))))
		defer registry.Close()
		h.Write("package.json", `{"name":"m","scripts":{"test":"node -p \"'answer ' + require('dep')\""}}`)
		h.Write("npm.sh", `exec npm --no-audit --no-fund --no-update-notifier "$@"`)
		h.Do("tar czf ~/registry/dep.tgz -C ~/registry package; sh npm.sh install " + registry.URL + "/dep.tgz; rm -r node_modules")
		registry.Close()
		unchanged(h, "~/.npm", func() { h.Must("sh npm.sh ci --offline; sh npm.sh test", "answer 42") })
	})
}

func TestW2Maven(t *testing.T) {
	offline(t, "/usr/bin/mvn", func(_ *testing.T, h *host) {
		const parent = "<groupId>com.example</groupId><artifactId>base</artifactId><version>1</version>"
		h.Write(h.Path(".m2/repository/com/example/base/1/base-1.pom"), "<project><modelVersion>4.0.0</modelVersion>"+parent+"<packaging>pom</packaging></project>")
		h.Write("pom.xml", "<project><modelVersion>4.0.0</modelVersion><parent>"+parent+"</parent><artifactId>m</artifactId></project>")
		unchanged(h, "~/.m2", func() { h.Must("mvn -B -o validate", "BUILD SUCCESS") })
	})
}

func TestW2PytestAndMake(t *testing.T) {
	offline(t, "/usr/bin/pytest-3 make gcc", func(_ *testing.T, h *host) {
		h.Write("Makefile", "answer: answer.c\n")
		h.Write("answer.c", "int main(void) { return 42; }\n")
		h.Write("test_answer.py", "import subprocess\ndef test_answer(tmp_path):\n    (tmp_path / 'f').touch()\n    assert subprocess.call('./answer') == 42\n")
		h.Must("make; make; pytest-3 -q", "is up to date", "1 passed")
	})
}

// The machine's own pyenv and rustup, with their shims, if it has them.
func TestW6VersionManagers(t *testing.T) {
	harness.Need(t, "python3", "cargo")
	harness.InBothSetUps(t, func(t *testing.T, setUp string) {
		h := harness.NewHome(t)
		h.Env = append(h.Env, setUp)
		out, _ := setups.Run(t, h.Command("exec", "--", "sh", "-c", "python3 -c 'import ssl, sys; print(sys.prefix)'; cargo --version"))
		setups.Contains(t, out, output(t, "python3", "-c", "import sys; print(sys.prefix)"), output(t, "cargo", "--version"))
		if _, err := os.Stat(filepath.Join(h.Dir, ".cargo")); err == nil {
			t.Error("cargo wrote to the real home")
		}
	})
}

func TestW2AnIndexInAVariableLosesItsToken(t *testing.T) {
	everywhere(t, func(_ *testing.T, h *host) {
		const token = "3f2504e0-4f89-41d3-9a0c-0305e82c3301"
		h.Set("PIP_INDEX_URL=https://me:pw@index.example/"+token+"/simple", "GOPROXY=https://go.example/mod?key="+token+",direct")
		h.Must("echo $PIP_INDEX_URL $GOPROXY", "https://index.example/hidden-by-nullray/simple https://go.example/mod,direct", "!"+token)
		h.Set("NULLRAY_SANDBOX_ENV=PIP_INDEX_URL")
		h.Must("echo $PIP_INDEX_URL", "https://me:pw@index.example/"+token+"/simple")
	})
}
