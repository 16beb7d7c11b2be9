package promises

import (
	"os"
	"path/filepath"
	"testing"

	"golang.org/x/sys/unix"

	"nullray/tests/harness"
	"nullray/tests/scripted"
	"nullray/tests/setups"
)

var rootAndUser = []setups.Setup{setups.RootNamespaces, setups.UserNamespaces, setups.UserDocker}

// inEachRoot tries a home under /tmp, one elsewhere, and one whose grants have a second mount, which gets the root of an old kernel.
func inEachRoot(t *testing.T, test func(t *testing.T, h *host, home string)) {
	t.Parallel()
	for _, place := range []string{"temporary", "elsewhere", "mounted twice"} {
		t.Run(place, func(t *testing.T) {
			t.Parallel()
			in(t, rootAndUser, func(t *testing.T, h *host) {
				home := h.Dir
				if place != "temporary" {
					home = "/srv/home"
					h.Write(h.Path("srv/home/project/file"), "")
					h.Show("srv", "/srv")
					h.Set("HOME="+home, "NULLRAY_WORKSPACE="+home+"/project")
				}
				if place == "elsewhere" {
					h.Show("nothing", h.Path("srv"))
				}
				test(t, h, home)
			})
		})
	}
}

const refusals = `
import ctypes, errno, os, socket, sys
home, libc = sys.argv[1], ctypes.CDLL(None, use_errno=True)
def answers(what, act, *allowed):
    try: act(); got = "success"
    except OSError as e: got = errno.errorcode[e.errno]
    if got not in allowed: print("WRONG", what, got)
for path in "link", home + "/other/file":
    answers("stat " + path, lambda: os.stat(path), "success")
    answers("read " + path, lambda: open(path), "EACCES")
for path in home, home + "/other", "/", "/var":
    answers("list " + path, lambda: os.listdir(path), "EACCES")
for path in home + "/other/missing", home + "/missing", "/missing", "/dev/missing":
    answers("read " + path, lambda: open(path), "ENOENT")
for name, act in dict(write=lambda: open("link", "a"), chmod=lambda: os.chmod("link", 0), touch=lambda: os.utime("link"),
        setxattr=lambda: os.setxattr("link", "user.a", b""), getxattr=lambda: os.getxattr("link", "user.note"), remove=lambda: os.remove(home + "/other/file")).items():
    answers(name, act, "EACCES", "EROFS")
answers("connect", lambda: socket.socket(socket.AF_UNIX).connect(home + "/other/socket"), "EACCES", "ECONNREFUSED")
if os.getppid() == 1 and libc.inotify_add_watch(libc.inotify_init(), (home + "/other").encode(), 0x100) >= 0: print("WRONG inotify")
assert libc.inotify_add_watch(libc.inotify_init(), b".", 0x100) == 1
os.setxattr(".", "user.own", b"kept"); assert os.getxattr(".", "user.own") == b"kept"
print("tried")`

func TestW12RefusedNotAbsent(t *testing.T) {
	inEachRoot(t, func(t *testing.T, h *host, home string) {
		harness.Need(t, "python3")
		other := h.Path("other")
		if home != h.Dir {
			other = h.Path("srv/home/other")
		}
		h.Write(other+"/file", canary)
		_, visits := serve(t, "unix", other+"/socket")
		if err := unix.Setxattr(other+"/file", "user.note", []byte(canary), 0); err != nil {
			harness.Skip(t, "this file system has no xattrs")
		}
		h.Write(filepath.Dir(other)+"/project/try.py", refusals)
		h.Do("cd " + home + "/project; ln -s ../other/file link; echo " + canary + " > .env")
		h.Must("python3 try.py "+home+"; cat "+h.Path("srv/home/project/.env")+" || true", "tried", "!WRONG", "!"+canary)
		if visits.Load() > 0 {
			t.Error("the host's socket was reached")
		}
	})
}

func TestW12TheHostsTmpShowsWhatTheWorkspacePointsAt(t *testing.T) {
	t.Parallel()
	in(t, rootAndUser, func(t *testing.T, h *host) {
		elsewhere := func() string {
			dir := h.Do("mktemp -d -p /tmp | tr -d '\\n'")
			t.Cleanup(func() { _ = os.RemoveAll(dir) })
			return dir
		}
		worktree, target, unrelated := elsewhere(), elsewhere(), elsewhere()
		h.Do(repository + "echo " + canary + " > " + target + "/data; ln -s " + target + "/data link")
		_, told := converseWith(h, func(step int) {
			if step == 1 {
				h.Do("git worktree add -q " + worktree + "/later")
			}
		}, scripted.Shell("find . -xtype l -delete; cat link; ls /tmp"), scripted.Shell("git worktree prune; git gc -q && echo collected"))
		setups.Contains(t, told[0], "link: Permission denied", "!"+canary, "!"+filepath.Base(unrelated))
		setups.Contains(t, told[1], "collected")
		h.Do("test -L link; git -C " + worktree + "/later diff --exit-code HEAD")
	})
}

func TestW12TheJailsOwnHomeIsNotTakenForTheUsers(t *testing.T) {
	everywhere(t, func(t *testing.T, h *host) {
		const own, replaced = "in the jail's own home", "is only a link in the jail's own home"
		h.Do("mkdir ~/backup ~/site ~/tools; echo old | tee ~/notes ~/site/index ~/tools/lint draft; echo 'mkdir ~/reports' > make.sh")
		h.Must("mkdir -p ~/backup && mv draft ~/backup/", "~/backup", own)
		h.Must(`echo "alias x=y" >> "$HOME/.bashrc"`, "~/.bashrc", own)
		h.Must("sh make.sh", "~/reports", own)
		h.Must(`if [ -f "${HOME}/tools/lint" ]; then echo linted; fi`, "tools/lint is outside the jail's grants")
		h.Must("test ! -e ~/nothing; echo '~/backup' ~x", "!nullray:")

		h.Set("NULLRAY_SANDBOX_EXTRA_RW=~/backup,~/site,~/notes")
		h.Must("echo new > ~/backup/file", replaced, "backup.in-jail-")
		h.Must("echo newer >> ~/backup/file", "!nullray:")
		h.Must("sed -i s/old/new/ ~/notes", replaced, "notes.in-jail-")
		h.Must("rm -rf ~/site", replaced)
		h.Must("rm -rf ~/site && mkdir ~/site && echo new > ~/site/index", replaced, "site.in-jail-")
		h.Must("cat ~/notes ~/site/index; echo more > ~/site/other", "old\nold\n", "!nullray:")
		setups.Contains(t, h.Do("cat ~/backup/file ~/site/other; cat $(find $HOME -path '*.in-jail-*' -name draft)"), "new\nnewer\nmore\nold\n")
	})
}

func TestW12WhatExecMovesToTmpIsKept(t *testing.T) {
	everywhere(t, func(t *testing.T, h *host) {
		h.Do(`mkdir folder; for f in a b.log c.log 'd e' folder/f g h i; do echo "only $f" > "$f"; done; touch -d '1 second ago' *`)
		for _, script := range []string{"mv a /tmp/x", "mv *.log /tmp", `mv -f -- 'd e' "$TMPDIR"/`, "mkdir /var/tmp/y; mv -t /var/tmp/y folder",
			`find . -name h -exec mv {} "$(mktemp -d)" ';'`, "cd /dev/shm && mv $OLDPWD/i ."} {
			h.Must(script, "a copy is in")
		}
		h.Must("mv g /tmp/g; mv /tmp/g g; echo new > /tmp/h; mv /tmp/h /tmp/i", "!nullray:")
		kept := h.Do(`find $HOME -path '*/.moved-to-tmp/*' -type f -exec cat {} + | sort`)
		setups.Contains(t, kept, "only a\nonly b.log\nonly c.log\nonly d e\nonly folder/f\nonly h\nonly i\n")
	})
}
