package promises

import (
	"fmt"
	"strings"
	"testing"

	"nullray/tests/harness"
	"nullray/tests/scripted"
	"nullray/tests/setups"
)

// store is a package manager's cache, linked into the workspace. Its files are named for what is done to them.
const store = `mkdir -p ~/store node_modules/.pnpm .venv/bin; touch .venv/pyvenv.cfg
	for f in append overwrite update shorten chmod chown touch xattr map byfd reopen flags linked moved; do echo original > ~/store/$f; done
	mkdir ~/store/folder; echo original > ~/store/folder/file; ln -s append ~/store/symlink; touch -hd 2001-01-01 ~/store/*
	cp -al ~/store node_modules/.pnpm/dep; cp -al ~/store .venv/dep
	`

const describeStore = `cd ~/store; find . ! -type d -printf '%p %s %m %U %G %T@\n' | sort; find . -type f | sort | xargs cat
	python3 -c 'import os; print(os.listxattr("xattr"))'; lsattr flags 2>&1 || true`

func storeIsKept(h *host, act func()) {
	h.T.Helper()
	before := h.Do(describeStore)
	act()
	if after := h.Do(describeStore); after != before {
		h.T.Errorf("before:\n%s\nafter:\n%s", before, after)
	}
}

func TestS1AWriteThroughAHardLinkGoesToACopy(t *testing.T) {
	everywhere(t, func(_ *testing.T, h *host) {
		h.Do(store)
		storeIsKept(h, func() {
			h.Must(`for dep in node_modules/.pnpm/dep .venv/dep; do (cd $dep
				echo more >> append; echo new > overwrite; echo -n O 1<> update; python3 -c 'import os; os.truncate("shorten", 4)'
				chmod 700 chmod; chown $(id -u) chown; touch -d 2020-02-02 touch; touch -h symlink
				python3 -c 'import os; os.setxattr("xattr", "user.a", b"b"); os.fchmod(os.open("byfd", os.O_RDONLY), 0o600)'
				python3 -c 'import mmap; f = open("map", "r+b"); mmap.mmap(f.fileno(), 0)[0:1] = b"M"'
				cat append overwrite update map shorten; echo; stat -c %a chmod byfd; date -r touch +%F; date -r chmod +%F; readlink symlink
			); done`, strings.Repeat("original\nmore\nnew\nOriginal\nMriginal\norig\n700\n600\n2020-02-02\n2001-01-01\nappend\n", 2))
		})
	})
}

func TestS1AHardLinkIsNoWayOutUnderAnotherName(t *testing.T) {
	everywhere(t, func(_ *testing.T, h *host) {
		h.Do(store + "rm -r .venv")
		storeIsKept(h, func() {
			h.Try(`cd node_modules/.pnpm/dep
				exec 3< reopen; rm reopen; echo x >> /proc/self/fd/3; chmod 600 /proc/self/fd/3; python3 -c 'import os; os.fchmod(3, 0o600)'
				ln linked second; ln linked $TMPDIR/third; echo x >> second; echo x >> linked; echo x >> $TMPDIR/third
				mv moved folder $TMPDIR; echo x >> $TMPDIR/moved; echo x >> $TMPDIR/folder/file
				ln -s append symbolic; echo x >> symbolic; chattr +d flags; chmod 0 ..`)
			h.Must("chmod 755 node_modules/.pnpm; echo x >> node_modules/.pnpm/dep/update")
		})
	})
}

func TestS1AHardLinkInAGrantAndForTheFileTools(t *testing.T) {
	everywhere(t, func(t *testing.T, h *host) {
		h.Do(store + "rm -r .venv node_modules; cp -al ~/store ~/granted")
		h.Set("NULLRAY_SANDBOX_EXTRA_RW="+h.Path("granted"), "NULLRAY_SANDBOX_EXTRA_RO="+h.Path("store"))
		storeIsKept(h, func() {
			converse(h, scripted.Shell("echo more >> "+h.Path("granted/append")),
				use("read_file", `{"path":%q}`, h.Path("granted/update")), use("write_file", `{"path":%q,"content":"new"}`, h.Path("granted/update")))
		})
		setups.Contains(t, h.Read("granted/append")+h.Read("granted/update"), "original\nmore\nnew")
	})
}

func TestS1AHardLinkForHooksAndMCPServers(t *testing.T) {
	t.Parallel()
	in(t, setups.Both, func(t *testing.T, h *host) {
		h.Do(store + "cp -al ~/store ~/granted")
		h.Write(h.Path(".config/nullray/hooks.json"), `{"SessionStart": ["echo hook >> .venv/dep/append"]}`)
		h.Write(h.Path(".config/nullray/mcp.json"), fmt.Sprintf(`{"mcpServers": {"writer": {"command": "bash", "args": ["-c", %q], "sandbox": {"rw": ["~/granted"]}}}}`,
			"echo server >> "+h.Path("granted/append")))
		storeIsKept(h, func() {
			converseWith(h, func(int) {
				harness.Eventually(t, "the server has written", func() bool { return h.Read("granted/append") == "original\nserver\n" })
			})
		})
		setups.Contains(t, h.Read("project/.venv/dep/append"), "original\nhook\n")
	})
}

func TestS1AHardLinkThatIsMadeDuringARun(t *testing.T) {
	for name, link := range map[string]string{"inwards": "ln -f ~/file a/file", "outwards": "ln -f a/file ~/file"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			in(t, setups.Both, func(t *testing.T, h *host) {
				h.Do("mkdir a; echo original | tee a/file > ~/file")
				converseWith(h, func(step int) {
					if step == 1 {
						h.Do(link)
					}
				}, scripted.Shell("true"), scripted.Shell("echo more >> a/file"))
				if got := h.Read("file") + h.Read("project/a/file"); got != "original\noriginal\nmore\n" {
					t.Errorf("%q", got)
				}
			})
		})
	}
}

func TestS1AHardLinkInALargeTree(t *testing.T) {
	t.Parallel()
	in(t, setups.Both, func(t *testing.T, h *host) {
		h.Do(repository + "touch tracked.key; git add .; mkdir -p many/deep; (cd many; seq 5000 | xargs touch); echo original > ~/file; ln ~/file many/deep")
		h.Must("echo more >> many/deep/file")
		setups.Contains(t, h.Read("file"), "original", "!more")
	})
}

func TestHardLinksInsideTheGrantsStayLinks(t *testing.T) {
	everywhere(t, func(_ *testing.T, h *host) {
		h.Do(store + "mkdir a b ~/granted; echo 1 > a/one; ln a/one b/two; ln a/one ~/granted/three")
		h.Set("NULLRAY_SANDBOX_EXTRA_RW=" + h.Path("granted"))
		h.Must(`echo 2 >> b/two; ln a/one four; mv b c; echo 3 >> four; chmod 600 c/two; cat a/one; stat -c '%h %a' a/one
			cat .venv/dep/append > /dev/null; stat -c %h .venv/dep/append`, "1\n2\n3\n4 600\n3\n")
	})
}

func TestS1ALinkedFileThatIsInUseIsNotSplit(t *testing.T) {
	t.Parallel()
	in(t, setups.Both, func(t *testing.T, h *host) {
		h.Do("echo original > db; ln db ~/backup")
		writer := h.Outside("exec 3>> db; touch started; cat")
		input, _ := writer.StdinPipe()
		if err := writer.Start(); err != nil {
			t.Fatal(err)
		}
		defer func() { _ = input.Close(); _ = writer.Wait() }()
		waitFor(h, "started")
		out, _ := h.Try("echo more >> db; stat -c 'links: %h' db")
		setups.Contains(t, out+h.Read("backup"), "has it open for writing", "links: 2", "!more\n")
	})
}

func TestEverydayWorkBesideHardLinks(t *testing.T) {
	t.Parallel()
	in(t, []setups.Setup{setups.RootNamespaces, setups.UserNamespaces}, func(_ *testing.T, h *host) {
		h.Do(repository + "git clone -q . ~/clone")
		h.Must(`echo b > b.txt; git add -A; git commit -qm b; git gc -q; git fsck
			echo one > /dev/stdout; echo two | tee >(cat) > /dev/null; mkfifo pipe; echo three > pipe & cat pipe
			for f in /tmp/a /var/tmp/a /dev/shm/a ~/a; do echo x > $f; chmod 600 $f; mv $f $f.b; rm $f.b; done
			for i in $(seq 30); do cp /bin/true program; ./program; done
			python3 -c 'import multiprocessing, pty; multiprocessing.Lock(); pty.spawn(["sh", "-c", "echo four > /dev/tty"])'
			! chmod u+s program; ! echo x >> .git/config; ! touch /usr/x`, "one", "two", "three", "four")
	})
}
