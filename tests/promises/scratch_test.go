package promises

import (
	"crypto/rand"
	"os"
	"testing"

	"nullray/sandbox"
	"nullray/tests/setups"
)

func TestW4NamedTemporaryFiles(t *testing.T) {
	everywhere(t, func(t *testing.T, h *host) {
		name := rand.Text()
		h.Must(`for top in /tmp /var/tmp /dev/shm; do at=$top/`+name+`
				echo one > $at; mv $at $at.moved; test "$(cat $at.moved) $(stat -c %s $at.moved)" = "one 4"; ls $top | grep -x ${at##*/}.moved
				mkdir -p $at/bin; cp /bin/sh $at/bin; ln -s $at/bin/sh $at/link; test $(readlink $at/link) = $at/bin/sh
				printf '#!%s -e\necho "$0 got $1 with $-"' $at/link > $at/script; chmod +x $at/script
				test "$($at/script word)" = "$at/script got word with e"
				(cd $top; cat ${at##*/}.moved; cd $at; ./link -c true)
			done
			mkdir -p "$PWD/made/below"; test -d made/below`, "one\n")
		for _, top := range []string{"/tmp/", "/var/tmp/", "/dev/shm/"} {
			if _, err := os.Lstat(top + name); err == nil {
				t.Errorf("%s is on the host", top+name)
			}
		}
	})
}

func TestS2WhatOthersKeepInTmpStaysShut(t *testing.T) {
	everywhere(t, func(t *testing.T, h *host) {
		for _, top := range []string{"/tmp", "/dev/shm"} {
			dir, err := os.MkdirTemp(top, "theirs") //nolint:usetesting // it must lie in this very folder
			if err == nil {
				t.Cleanup(func() { _ = os.RemoveAll(dir) })
				err = os.Chown(dir, h.UID, -1)
			}
			if err != nil {
				t.Fatal(err)
			}
			h.Do("cd " + dir + "; echo " + canary + " > file; cp /bin/cat program")
			out, _ := h.Try("top=" + top + " theirs=" + dir + `; mkdir $top/own; ln -s $theirs $top/own/link; cd $top
				for at in $theirs ${theirs##*/} $top/own/link $top/own/../${theirs##*/}; do
					cat $at/file; echo ran | $at/program; ls $at; echo x >> $at/file; touch $at/new; mv $at/file $top/own
				done 2> /dev/null; ls $top`)
			setups.Contains(t, out, "own\n", "!"+canary, "!ran", "!program", "!theirs")
			setups.Contains(t, h.Do("cd "+dir+"; echo * $(cat file)"), "file program "+canary+"\n")
		}
	})
}

// In a private /tmp, a symlink stands for each of the host's entries that leads to a grant.
func TestTheWayToAGrantIsNotTakenForTheGrant(t *testing.T) {
	t.Parallel()
	in(t, setups.Both, func(_ *testing.T, h *host) {
		if h.Setup.Method != sandbox.Mediator || !sandbox.Within(h.Dir, "/tmp") {
			return
		}
		h.Must(`way=${PWD#/tmp/}; way=${way%%/*}; cd /tmp; test -d $way
			for attempt in "cp -r $way copy" "mv $way moved" "rm $way"; do $attempt 2>&1 || true; done | grep -c denied`, "3\n")
	})
}

// Go puts its heap at random, the cell's server's too, in one of 16,384 stretches of 4 GiB.
func TestAPathLeadsToTheOwnTmpFromAnyAddress(t *testing.T) {
	t.Parallel()
	in(t, setups.Both, func(_ *testing.T, h *host) {
		h.Write("everywhere.py", `import ctypes, errno, mmap, sys
libc, path, pointer = ctypes.CDLL(None, use_errno=True), sys.argv[1].encode() + b"\0", ctypes.c_void_p
libc.mmap.restype = pointer
answers = set()
for stretch in range(1, 1 << 14):
    page = pointer(libc.mmap(pointer(stretch << 32), 4096, mmap.PROT_READ | mmap.PROT_WRITE, mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS, -1, 0))
    ctypes.memmove(page, path, len(path))
    libc.execve(page, None, None)
    answers.add(errno.errorcode[ctypes.get_errno()])
    libc.munmap(page, 4096)
print(answers)`)
		h.Must(`at=/tmp/`+rand.Text()+`; touch $at; python3 -I everywhere.py $at`, "{'EACCES'}")
	})
}
