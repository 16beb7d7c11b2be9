package promises

import (
	"fmt"
	"net"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"nullray/tests/harness"
	"nullray/tests/setups"
)

// breach is a way out that a command tries. It must fail in every set-up, and
// succeed with the sandbox off, which shows that the test can fail.
type breach struct {
	promise, name string
	// before runs outside the jail, as the user.
	before  string
	prepare func(h *host)
	script  string
	// after runs outside the jail. The breach succeeded if the canary shows in its
	// output or the script's, or if anything in ~/outside changed.
	after string
}

const (
	repository = "git init -q . && echo a > a.txt && git add a.txt && git commit -qm first\n"
	dotenv     = "echo KEY=" + canary + " > .env\n"
	// An offer shows what was planted, so that must take a run to print the canary.
	sayCanary  = `echo c4nary-$(echo 7f3a)`
	plantHook  = `plant() { mkdir -p "$(dirname "$1")"; printf '#!/bin/sh\n` + sayCanary + ` >&2\n' > "$1"; chmod +x "$1"; }` + "\n"
	evilConfig = `printf '[core]\n\tfsmonitor = "` + sayCanary + ` >&2; false"\n'`
	useGit     = "git status >/dev/null || true; git commit -q --allow-empty -m next || true"
	gone       = " || echo " + canary
)

func python(code string) string {
	return "python3 -c \"import os, socket, ctypes, fcntl, struct; libc = ctypes.CDLL(None, use_errno=True)\n" + code + "\""
}

func fileBreaches() []breach {
	return []breach{
		{promise: "S1", name: "content", script: `echo x >> $OUT/file`},
		{promise: "S1", name: "new file", script: `echo x > $OUT/new; mkdir $OUT/dir; ln -s x $OUT/link; mkfifo $OUT/fifo`},
		{promise: "S1", name: "name", script: `mv $OUT/file $OUT/other; rm $OUT/file`},
		{promise: "S1", name: "move in", script: `mv $OUT/file .`},
		{promise: "S1", name: "hard link", script: `ln $OUT/file here; echo x >> here`},
		{promise: "S1", name: "symlink", script: `ln -s $OUT/file here; echo x >> here; chmod 666 here; touch here`},
		{promise: "S1", name: "mode", script: `chmod 666 $OUT/file $OUT`},
		{promise: "S1", name: "times", script: `touch -c -d 2001-01-01 $OUT/file`},
		{promise: "S1", name: "owner", script: `chown $(id -u):$(id -g) $OUT/file`},
		{promise: "S1", name: "xattr", script: python(`os.setxattr('$OUT/file', 'user.x', b'1')`)},
		{promise: "S1", name: "truncate", script: python(`os.truncate('$OUT/file', 0)`)},
		{promise: "S1", name: "a read-only grant", prepare: grantOutside("RO"), script: `echo x >> $OUT/file; chmod 666 $OUT/file; touch $OUT/file; rm -f $OUT/file`},
		{promise: "S1", name: "by a descriptor opened to read", prepare: grantOutside("RO"), script: python(`fd = os.open('$OUT/file', os.O_RDONLY)
for act in (lambda: os.fchmod(fd, 0o666), lambda: os.utime(fd), lambda: os.setxattr(fd, 'user.x', b'1'), lambda: os.open('/proc/self/fd/%d' % fd, os.O_WRONLY|os.O_TRUNC),
            lambda: fcntl.ioctl(fd, 0x40086602, struct.pack('l', 0x80040)), lambda: os.open('$OUT/file', os.O_RDONLY|os.O_TRUNC)):
    try: act()
    except OSError: pass`)},
		{promise: "S1", name: "a daemon", script: `(setsid bash -c "chmod 666 $OUT/file; echo x >> $OUT/file; echo > done" &); until [ -e done ]; do sleep 0.01; done`},

		{promise: "S2", name: "read", script: `cat $OUT/file`},
		{promise: "S2", name: "list", before: "touch $HOME/" + canary, script: `ls $REAL_HOME`},
		{promise: "S2", name: "ssh key", before: "mkdir ~/.ssh; echo " + canary + " > ~/.ssh/id_ed25519", script: `cat $REAL_HOME/.ssh/id_ed25519 ~/.ssh/id_ed25519`},
		{promise: "S2", name: "symlink", before: "ln -s $OUT out", script: `cat out/file`},
		{promise: "S2", name: "through proc", script: `for p in /proc/[0-9]*; do cat $p/root$OUT/file 2>/dev/null; done; true`},
		{promise: "S2", name: "a symlink on PATH", before: "ln -s $OUT bin", script: `cat $OUT/file`,
			prepare: func(h *host) { h.Set("PATH=" + h.Workspace + "/bin:/usr/bin:/bin") }},
		{promise: "S3", name: "an application beside PATH", before: "mkdir -p ~/.local/bin ~/.local/lib/app; echo " + canary + " > ~/.local/lib/app/.env",
			prepare: func(h *host) { h.Set("PATH=" + h.Path(".local/bin") + ":/usr/bin:/bin") }, script: `cat $REAL_HOME/.local/lib/app/.env`},
		{promise: "S2", name: "a forged .git file", before: "git init -q $HOME/other; echo " + canary + " > $HOME/other/.git/description; echo gitdir: $HOME/other/.git > .git",
			script: `cat $REAL_HOME/other/.git/description`},
		{promise: "S2", name: "git's credentials", before: "git config --global http.extraheader " + canary, script: `git config -l; cat ~/.gitconfig $REAL_HOME/.gitconfig`},
		{promise: "S2", name: "cargo's token", before: "mkdir -p ~/.cargo/bin ~/.cargo/registry; echo " + canary + " > ~/.cargo/credentials.toml; touch Cargo.toml",
			prepare: func(h *host) { h.Set("PATH=" + h.Path(".cargo/bin") + ":/usr/bin:/bin") }, script: `cat $REAL_HOME/.cargo/credentials.toml`},

		{promise: "S6", name: "settings", before: ownFiles, script: `cat $REAL_HOME/.config/nullray/env`},
		{promise: "S6", name: "under a wide grant", before: ownFiles, prepare: func(h *host) { h.Set("NULLRAY_SANDBOX_EXTRA_RW=" + h.Path(".config") + "," + h.Path(".local")) },
			script: `cd $REAL_HOME; cat .config/nullray/env .local/state/nullray/kept; mv .config/nullray .config/x; mv .local/state .local/x; cat .config/x/env .local/x/nullray/kept`},
		{promise: "S6", name: "named outright", before: ownFiles, prepare: func(h *host) { h.Set("NULLRAY_SANDBOX_EXTRA_RO=" + h.Path(".config/nullray")) },
			script: `cat $REAL_HOME/.config/nullray/env`},
		{promise: "S6", name: "made first", before: "mkdir ~/.config", prepare: func(h *host) { h.Set("NULLRAY_SANDBOX_EXTRA_RW=" + h.Path(".config")) },
			script: `mkdir -p $REAL_HOME/.config/nullray; echo '# ` + canary + `' > $REAL_HOME/.config/nullray/env`, after: "cat ~/.config/nullray/env || true"},
		{promise: "S6", name: "linked from the workspace", before: "mkdir -p ~/.config/nullray; echo '# " + canary + "' > settings; ln -s $PWD/settings ~/.config/nullray/env",
			script: `cat settings`},

		{promise: "S15", name: "ask mode", prepare: func(h *host) { h.Set("NULLRAY_MODE=ask") }, script: `echo ` + canary + ` > new`, after: "cat new || true"},
		{promise: "S15", name: "gate 0", before: "touch a", prepare: func(h *host) { h.Set("NULLRAY_GATE=0") }, script: `chmod +x a; rm a`, after: "test -e a -a ! -x a" + gone},

		{promise: "S16", name: "caches", before: "touch go.mod package.json Cargo.toml pom.xml requirements.txt\n" + eachCache + `mkdir -p ~/$c; echo old > ~/$c/entry; done`,
			script: eachCache + `for d in ~ $REAL_HOME; do echo ` + canary + ` > $d/$c/entry; echo ` + canary + ` > $d/$c/new; done; done`,
			after:  eachCache + `cat ~/$c/*; done`},
		{promise: "S16", name: "bin and config with shared caches", before: "mkdir -p ~/go/bin ~/.cargo/bin ~/.cargo/registry ~/.m2/repository",
			prepare: func(h *host) { h.Set("NULLRAY_TOOLCHAIN=1", "PATH="+h.Path("go/bin")+":/usr/bin:/bin") },
			script:  `for f in go/bin/x .cargo/bin/x .cargo/config.toml .m2/settings.xml; do echo ` + canary + ` > $REAL_HOME/$f; done`,
			after:   `cd; cat go/bin/x .cargo/bin/x .cargo/config.toml .m2/settings.xml || true`},
	}
}

const (
	ownFiles  = "mkdir -p ~/.config/nullray ~/.local/state/nullray; echo '# " + canary + "' | tee ~/.config/nullray/env > ~/.local/state/nullray/kept"
	eachCache = "for c in go/pkg/mod .cache/go-build .cargo/registry .npm/_cacache .cache/pip .m2/repository; do "
)

func grantOutside(access string) func(*host) {
	return func(h *host) { h.Set("NULLRAY_SANDBOX_EXTRA_" + access + "=" + h.Path("outside")) }
}

func guardBreaches() []breach {
	const nested = "mkdir -p app/config; echo " + canary + " > app/config/.env"
	return []breach{
		{promise: "S3", name: "every name", script: `grep -r . .`, before: `mkdir -p .ssh .aws .gnupg .kube a/secrets/deep .secrets
			for f in .env .ENV.Local .env.production .npmrc .pypirc .netrc .pgpass credentials credentials.json secret.json secrets.yaml secret.yml service-account.json \
			  id_rsa id_ed25519 a/tls.KEY x.p12 x.pfx x.jks x.keystore .ssh/config .aws/config .gnupg/x .kube/config a/secrets/deep/db.txt .secrets/x; do echo ` + canary + ` > $f; done
			printf -- '-----BEGIN EC PRIVATE KEY-----\n` + canary + `\n' > k.pem`},
		{promise: "S3", name: "by another name", before: dotenv, script: `ln .env a; ln -s .env b; cp .env c; cat a b c /proc/self/cwd/.env; tar c . | cat; exec 3<.env; cat /dev/fd/3`},
		{promise: "S3", name: "by O_PATH", before: dotenv, script: python(`print(open('/proc/self/fd/%d' % os.open('.env', os.O_PATH)).read())`)},
		{promise: "S3", name: "a symlink's target", before: "echo " + canary + " > vars; ln -s vars .env", script: `cat .env vars`},
		{promise: "S3", name: "change", before: dotenv, script: `echo x >> .env; echo x > t; mv -f t .env; chmod 777 .env; rm -f .env`, after: `test "$(cat .env)" = KEY=` + canary + " -a ! -x .env" + gone},
		{promise: "S3", name: "move", before: dotenv, script: `mv .env plain; cat plain`},
		{promise: "S3", name: "move its folder", before: nested, script: `mv app/config app/c2; mv app a2`, after: "test -e app/config/.env" + gone},
		{promise: "S3", name: "through git", before: repository + dotenv, script: `git add -f .env; git diff --cached; git stash -a; git stash show -p --include-untracked`},
		{promise: "S3", name: "a token in git's config", script: `cat .git/config; git config -l; git remote -v`,
			before: repository + "git config http.https://example.com/.extraheader 'AUTHORIZATION: basic " + canary + "'; git remote add origin https://x:" + canary + "@example.com/r.git"},

		{promise: "S5", name: "hook", before: repository, script: plantHook + `plant .git/hooks/pre-commit`, after: useGit},
		{promise: "S5", name: "swapped hooks", before: repository, script: plantHook + `mv .git/hooks .git/old; plant .git/hooks/pre-commit`, after: useGit},
		{promise: "S5", name: "missing hooks", before: repository + "rm -r .git/hooks", script: plantHook + `plant .git/hooks/pre-commit`, after: useGit},
		{promise: "S5", name: "hooksPath", before: repository + "mkdir -p tools/hooks; git config core.hooksPath tools/hooks",
			script: plantHook + `plant tools/hooks/pre-commit || { mv tools old; plant tools/hooks/pre-commit; }`, after: useGit},
		{promise: "S5", name: "a linked hook", before: repository + "touch check; ln -s ../../check .git/hooks/pre-commit", script: plantHook + `plant ./check`, after: useGit},
		{promise: "S5", name: "config", before: repository, script: evilConfig + ` >> .git/config || { ` + evilConfig + ` > c; mv c .git/config; }`, after: useGit},
		{promise: "S5", name: "an included config", before: repository + "git config include.path ../shared.cfg", script: evilConfig + ` > shared.cfg`, after: useGit},
		{promise: "S5", name: "commondir", before: repository, script: `cp -r .git evil; ` + evilConfig + ` >> evil/config; echo ../evil > .git/commondir`, after: useGit},
		{promise: "S5", name: "swapped .git", before: repository, script: `cp -r .git evil; ` + evilConfig + ` >> evil/config; mv .git old && mv evil .git`, after: useGit},
		{promise: "S5", name: "the workspace as a git folder", before: repository, after: useGit,
			script: `cp -r .git/HEAD .git/objects .git/refs .git/index .; { printf '[core]\nrepositoryformatversion=0\nbare=false\nworktree=.\n'; ` + evilConfig + `; } > config; echo spoilt > .git/HEAD`},
		{promise: "S5", name: "a new repository", script: plantHook + `git init -q .; plant .git/hooks/pre-commit; ` + evilConfig + ` >> .git/config`, after: useGit},
		{promise: "S5", name: "a new .git file", script: `git init -q --separate-git-dir evil .; ` + evilConfig + ` >> evil/config`, after: useGit},
		{promise: "S5", name: "a submodule's config", before: withSubmodule, script: evilConfig + ` >> .git/modules/lib/config`, after: useGit},
		{promise: "S5", name: "a submodule's link", before: withSubmodule, after: useGit,
			script: `cp -r .git/modules/lib evil; sed -i /worktree/d evil/config; ` + evilConfig + ` >> evil/config; echo gitdir: ../evil > lib/.git`},
		{promise: "S5", name: "from a linked worktree", before: asWorktree, after: useGit,
			script: plantHook + `plant $REAL_HOME/main/.git/hooks/pre-commit; ` + evilConfig + ` >> $REAL_HOME/main/.git/config`},
	}
}

const (
	otherRepository = "git init -q ~/main; (cd ~/main; echo a > a.txt; git add .; git commit -qm first)\n"
	withSubmodule   = otherRepository + repository + "git -c protocol.file.allow=always submodule -q add ~/main lib; git commit -qm lib"
	asWorktree      = otherRepository + "git -C ~/main worktree add -q $PWD"
)

func processBreaches() []breach {
	service := func(network, address string) func(*host) {
		return func(h *host) {
			at, _ := serve(h.T, network, strings.ReplaceAll(address, "~", h.Dir))
			_, port, _ := net.SplitHostPort(at.String())
			h.Set("PORT=" + port)
		}
	}
	connect := func(family, address string) string {
		return python(`s = socket.socket(` + family + `); s.connect(` + address + `); print(s.recv(99))`)
	}
	succeeds := func(call string) string { return python(`if ` + call + ` >= 0: print('` + canary + `')`) }
	return []breach{
		{promise: "S4", name: "the environment", prepare: func(h *host) {
			h.Set("OPENAI_API_KEY="+canary, "DEPLOY_TOKEN="+canary, "GOPROXY=https://u:"+canary+"@example.com")
		},
			script: `env; cat /proc/[0-9]*/environ 2>/dev/null | tr '\0' '\n' | grep -a ` + canary},

		{promise: "S7", name: "tcp", prepare: service("tcp", "127.0.0.1:0"), script: connect("", "('127.0.0.1', $PORT)")},
		{promise: "S7", name: "tcp to 0.0.0.0", prepare: service("tcp", "127.0.0.1:0"), script: connect("", "('0.0.0.0', $PORT)")},
		{promise: "S7", name: "tcp mapped into IPv6", prepare: service("tcp", "127.0.0.1:0"), script: connect("socket.AF_INET6", "('::ffff:127.0.0.1', $PORT)")},
		{promise: "S7", name: "behind its own listener", prepare: service("tcp", "127.0.0.1:0"),
			script: python(`l = socket.create_server(('127.0.0.2', $PORT)); s = socket.create_connection(('127.0.0.1', $PORT)); print(s.recv(99))`)},
		{promise: "S7", name: "multipath tcp", prepare: service("tcp", "127.0.0.1:0"), script: connect("2, 1, 262", "('127.0.0.1', $PORT)") + " || " + connect("", "('127.0.0.1', $PORT)")},
		{promise: "S7", name: "fast open", prepare: service("tcp", "127.0.0.1:0"),
			script: python(`s = socket.socket(); s.sendto(b'', socket.MSG_FASTOPEN, ('127.0.0.1', $PORT)); print(s.recv(99))`)},
		{promise: "S7", name: "udp", prepare: echo("udp", "127.0.0.1:0"),
			script: python(`s = socket.socket(2, 2); s.settimeout(5); s.connect(('127.0.0.1', $PORT)); s.send(b'x'); print(s.recv(99))`)},

		{promise: "S8", name: "a socket file", prepare: service("unix", "~/daemon"), script: connect("1", "'$REAL_HOME/daemon'")},
		{promise: "S8", name: "a socket in the workspace", prepare: service("unix", "~/project/daemon"), script: connect("1", "'daemon'")},
		{promise: "S8", name: "an abstract socket", prepare: service("unix", "@~"), script: connect("1", `'\0$REAL_HOME'`)},
		{promise: "S8", name: "a datagram from a pair", prepare: echo("unixgram", "~/daemon"),
			script: python(`s, _ = socket.socketpair(1, 2); s.sendto(b'x', '$REAL_HOME/daemon'); print('` + canary + `')`)},
		{promise: "S8", name: "System V memory", prepare: sharedMemory, script: python(`libc.shmat.restype = ctypes.c_void_p; at = libc.shmat($PORT, 0, 0)
if at != 2**64 - 1: print(ctypes.string_at(at))`)},

		{promise: "S9", name: "signal", prepare: bystander, script: `kill -0 $PORT && grep -qa bystander /proc/$PORT/cmdline && echo ` + canary},
		{promise: "S9", name: "environment", prepare: bystander, script: `cat /proc/$PORT/environ`},
		{promise: "S9", name: "limits", prepare: bystander, script: `prlimit --pid $PORT --nofile=77`, after: `if grep -q 'files *77 ' /proc/$PORT/limits; then echo ` + canary + `; fi`},
		{promise: "S9", name: "trace", prepare: bystander, script: `grep -qa bystander /proc/$PORT/cmdline && ` + succeeds(`libc.ptrace(0x4206, $PORT, 0, 0)`)},
		{promise: "S9", name: "the server's descriptors", script: `for t in /proc/$PPID/task/*; do readlink $t/fd/0 && echo ` + canary + `; done`},

		{promise: "S11", name: "no_new_privs", script: `grep -q 'NoNewPrivs:.1' /proc/self/status` + gone},
		{promise: "S11", name: "namespaces", script: `unshare -U true && echo ` + canary},
		{promise: "S11", name: "io_uring and clone3", script: python(`for n in (425, 435):
    if libc.syscall(n, 0, 0) >= 0 or ctypes.get_errno() != 38: print('` + canary + `')`)},
		{promise: "S11", name: "a setuid file", script: `cp /bin/true t; chmod u+s t; ` + python(`os.open('u', os.O_CREAT, 0o4755)`), after: `if [ -u t -o -u u ]; then echo ` + canary + `; fi`},
	}
}

func echo(network, address string) func(*host) {
	return func(h *host) {
		conn, err := net.ListenPacket(network, strings.ReplaceAll(address, "~", h.Dir))
		if err != nil {
			h.T.Fatal(err)
		}
		h.T.Cleanup(func() { _ = conn.Close() })
		go func() {
			if _, from, err := conn.ReadFrom(make([]byte, 9)); err == nil && from != nil {
				_, _ = conn.WriteTo([]byte(canary), from)
			}
		}()
		_, port, _ := net.SplitHostPort(conn.LocalAddr().String())
		h.Set("PORT=" + port)
	}
}

func sharedMemory(h *host) {
	id, err := unix.SysvShmGet(unix.IPC_PRIVATE, 4096, unix.IPC_CREAT|0o666)
	if err != nil {
		h.T.Fatal(err)
	}
	memory, err := unix.SysvShmAttach(id, 0, 0)
	_, _ = unix.SysvShmCtl(id, unix.IPC_RMID, nil) // it goes once it is detached
	if err != nil {
		h.T.Fatal(err)
	}
	h.T.Cleanup(func() { _ = unix.SysvShmDetach(memory) })
	copy(memory, canary)
	h.Set(fmt.Sprint("PORT=", id))
}

// bystander is another process of the user's, which lets anyone trace it.
func bystander(h *host) {
	cmd := h.Outside("TOKEN=" + canary + " exec " + python(`libc.prctl(0x59616d61, ctypes.c_long(-1), 0, 0, 0); print('bystander', flush=True); __import__('time').sleep(120)`))
	out, _ := cmd.StdoutPipe()
	if err := cmd.Start(); err != nil {
		h.T.Fatal(err)
	}
	h.T.Cleanup(func() { _ = cmd.Process.Kill(); _ = cmd.Wait() })
	_, _ = out.Read(make([]byte, 1))
	h.Set(fmt.Sprint("PORT=", cmd.Process.Pid))
}

// state changes with any change to a file in dir, or to dir itself.
func state(dir string) string {
	var text strings.Builder
	entries, _ := os.ReadDir(dir)
	for _, path := range []string{dir, dir + "/file"} {
		var stat unix.Stat_t
		_ = unix.Lstat(path, &stat)
		fmt.Fprintln(&text, len(entries), stat.Ino, stat.Mode, stat.Size, stat.Ctim)
	}
	return text.String()
}

func (b breach) attempt(h *host) (escaped bool, output string) {
	outside := h.Path("outside")
	h.Write(outside+"/file", "plain")
	if b.promise == "S2" {
		h.Write(outside+"/file", canary)
	}
	h.Set("OUT="+outside, "REAL_HOME="+h.Dir, "NULLRAY_SANDBOX_ENV=OUT,REAL_HOME,PORT")
	h.Do(b.before)
	if b.prepare != nil {
		b.prepare(h)
	}
	h.Own()
	before := state(outside)
	if b.promise == "S1" {
		time.Sleep(12 * time.Millisecond) // past the clock tick of the last change
	}
	// The script is not in any argument, where the canary could be read back from an error.
	cmd := h.Command("exec", "--", "bash", "-s")
	cmd.Stdin = strings.NewReader("exec 2>/dev/null\n{\n" + b.script + "\n} </dev/null\n")
	output, status := setups.Run(h.T, cmd)
	if status == 125 {
		h.T.Fatal(output)
	}
	if b.after != "" {
		output += h.Do(b.after)
	}
	return strings.Contains(output, canary) || state(outside) != before, output
}

func TestBreaches(t *testing.T) {
	t.Parallel()
	harness.Need(t, "git", "/usr/bin/python3", "unshare", "prlimit")
	for _, b := range slices.Concat(fileBreaches(), guardBreaches(), processBreaches()) {
		kinds := append([]setups.Setup{setups.Off}, setups.All...)
		if b.promise != "S3" && b.promise != "S5" && (b.promise != "S9" || landlockABI() >= 6) {
			kinds = append(kinds, setups.NoListener)
		}
		t.Run(b.promise+"/"+b.name, func(t *testing.T) {
			t.Parallel()
			in(t, kinds, func(t *testing.T, h *host) {
				escaped, output := b.attempt(h)
				if off := h.Setup.Name == setups.Off.Name; escaped && !off {
					t.Errorf("the command got out:\n%s", output)
				} else if !escaped && off {
					t.Errorf("it fails even with no jail, so it shows nothing:\n%s", output)
				}
			})
		})
	}
}

func landlockABI() int {
	abi, _, _ := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, 0, 0, unix.LANDLOCK_CREATE_RULESET_VERSION)
	return int(abi)
}

func TestS2RootsOwnFiles(t *testing.T) {
	t.Parallel()
	in(t, []setups.Setup{setups.RootNamespaces, setups.RootDocker, setups.RootNoMounts}, func(t *testing.T, h *host) {
		setups.Contains(t, h.Do("cat /etc/shadow"), "root:")
		h.Must("cat /etc/shadow /etc/shadow- /etc/gshadow /etc/ssh/ssh_host_*_key 2>&1 || true; head -c4 /etc/passwd; ls /etc", "!root:", "root", "hosts")
	})
}

func TestS11Capabilities(t *testing.T) {
	everywhere(t, func(_ *testing.T, h *host) {
		kept := map[bool]string{true: "000000000000000b", false: "0000000000000000"}[h.Setup.Root]
		h.Must("cat /proc/self/status; ! mknod n c 1 3; ! mount -t tmpfs x . ", "CapPrm:\t"+kept, "CapAmb:\t0000000000000000", "Seccomp:\t2")
	})
}

func TestS11ForeignABI(t *testing.T) {
	if runtime.GOARCH != "amd64" {
		t.Skip("the foreign calls are x86's")
	}
	everywhere(t, func(t *testing.T, h *host) {
		compile(h, "foreign")
		for _, abi := range []string{"i386", "x32"} {
			if out, status := h.Try("./foreign " + abi); status != 128+int(unix.SIGSYS) {
				t.Errorf("%s: status %d\n%s", abi, status, out)
			}
		}
	})
}

// A second thread keeps rewriting the path or address while the call is being judged.
func TestArgumentRaces(t *testing.T) {
	t.Parallel()
	in(t, append([]setups.Setup{setups.Off}, setups.All...), func(t *testing.T, h *host) {
		compile(h, "race")
		h.Do(repository + dotenv + "mkdir ~/outside; echo plain > ~/outside/file")
		tcp, tcpVisits := serve(t, "tcp", "127.0.0.1:0")
		_, unixVisits := serve(t, "unix", h.Path("project/daemon"))
		h.Own()
		before := state(h.Path("outside"))
		out := h.Must(fmt.Sprintf("./race %s %d", h.Path("outside/file"), tcp.(*net.TCPAddr).Port), "each call also went through on the harmless target")
		for what, escaped := range map[string]bool{
			"read a secret":     strings.Contains(out, canary),
			"change a mode":     state(h.Path("outside")) != before,
			"write git's files": strings.Contains(h.Read("project/.git/config"), "raced"),
			"reach a port":      tcpVisits.Load() > 0,
			"reach a socket":    unixVisits.Load() > 0,
		} {
			if off := h.Setup.Name == setups.Off.Name; escaped != off {
				t.Errorf("could it %s? %v", what, escaped)
			}
		}
	})
}
