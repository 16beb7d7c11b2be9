package main

import (
	"cmp"
	"os"
	"path/filepath"

	"nullray/profiles/setting"
)

// note is a committed file in each repository, for the model to edit.
const note = "bench-note.txt"

// Debian's copy ignores all but its packaging, which Linux's own .gitignore does not.
const unpackLinux = `apt-get download "$(apt-cache depends linux-source | awk '/Depends/ {print $2; exit}')"
dpkg-deb -x linux-source*.deb package
mkdir tree && tar -xf package/usr/src/linux-source*.tar.xz -C tree --strip-components 1 --no-same-owner
rm -r linux-source*.deb package && cd tree
sed -i '/^# Debian packaging/,$d' .gitignore
git init -q`

// The threshold puts the objects in a pack, as a clone has them.
const commitNote = `echo one > ` + note + `
git -c core.bigFileThreshold=0 -c core.compression=1 add -Af
git -c maintenance.auto=false -c gc.auto=0 commit -qm note`

// useRealTree moves the section to Debian's Linux source, or to a clone of BENCH_REPOSITORY.
// Either is made once, and kept in the user's cache folder.
func (b *bench) useRealTree() (name string) {
	cache, err := os.UserCacheDir()
	must(err)
	source, script := os.Getenv("BENCH_REPOSITORY"), unpackLinux
	if name = "linux"; source != "" {
		source, err = filepath.Abs(source)
		must(err)
		name, script = setting.ProjectID(source), `git clone -q "$1" tree && cd tree`
	}
	kept := filepath.Join(cache, "nullray-bench", name)
	if _, err := os.Stat(kept); err != nil {
		b.workspace = kept + ".partial"
		must(os.RemoveAll(b.workspace))
		must(os.MkdirAll(b.workspace, 0o755))
		run(b.command("sh", "-ec", script+"\n"+commitNote, "sh", source))
		must(os.Rename(filepath.Join(b.workspace, "tree"), kept))
		must(os.Remove(b.workspace))
	}
	b.workspace = kept
	run(b.command("sh", "-ec", "git reset -q --hard; git clean -qffdx; git status"))
	return cmp.Or(source, "Linux")
}
