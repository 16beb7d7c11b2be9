//go:build dist

package packages

import (
	"debug/elf"
	"path/filepath"
	"runtime"
	"testing"

	"nullray/tests/harness"
	"nullray/tests/setups"
)

func dist() string { return filepath.Join(harness.RepositoryRoot(), "dist") }

func TestEachArchitectureIsStaticAndTheSameInBothForms(t *testing.T) {
	setups.Contains(t, shell(t, dist(), "sha256sum -c SHA256SUMS"), "amd64.deb: OK", "arm64.deb: OK", "amd64.tar.gz: OK", "arm64.tar.gz: OK")
	for arch, machine := range map[string]elf.Machine{"amd64": elf.EM_X86_64, "arm64": elf.EM_AARCH64} {
		dir := t.TempDir()
		out := shell(t, dist(), `dpkg-deb -f *$1.deb; dpkg-deb -x *$1.deb "$2"; tar -C "$2" -xf *$1.tar.gz; cd "$2"; cmp usr/bin/nullray nullray-*/bin/nullray
			cat usr/share/doc/nullray/third-party-licenses`, arch, dir)
		setups.Contains(t, out, "Architecture: "+arch, "==== github.com/peterh/liner\n\nCopyright")
		binary, err := elf.Open(filepath.Join(dir, "usr/bin/nullray"))
		if err != nil {
			t.Fatal(err)
		}
		if binary.Machine != machine || binary.Section(".interp") != nil {
			t.Errorf("%s: not a static binary for %v", arch, machine)
		}
		_ = binary.Close()
	}
}

func TestDeb(t *testing.T) {
	const dpkg = `PATH=$PATH:/usr/sbin:/sbin dpkg --root "$1" --log /dev/null --force-not-root `
	root := harness.TempDir(t)
	shell(t, dist(), `mkdir -p "$1"/var/lib/dpkg/{updates,info}; `+dpkg+`--install *$2.deb`, root, runtime.GOARCH)
	checkInstalled(t, root+"/usr")
	shell(t, root, dpkg+`--purge nullray; test ! -e usr`, root)
}

func TestTarball(t *testing.T) {
	prefix := harness.TempDir(t)
	shell(t, dist(), `tar -C "$1" --strip-components 1 -xf *$2.tar.gz`, prefix, runtime.GOARCH)
	checkInstalled(t, prefix)
}

func TestClone(t *testing.T) {
	prefix := harness.TempDir(t)
	shell(t, t.TempDir(), `git clone -q --depth 1 "file://$1" clone; make -C clone install PREFIX="$2"; rm -rf clone`, harness.RepositoryRoot(), prefix)
	checkInstalled(t, prefix)
}
