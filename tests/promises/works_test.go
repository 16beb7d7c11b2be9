package promises

import (
	"os"
	"strings"
	"testing"

	"nullray/tests/harness"
	"nullray/tests/scripted"
	"nullray/tests/setups"
)

const gitWork = `
echo b > b.txt; git status --short; git add -A; git commit -qm second
echo c >> a.txt; git stash -q -u; git stash pop -q; git commit -qam third
git switch -q -c side HEAD~2; echo d > d.txt; git add -A; git commit -qm side; git rebase -q -
git log --format='%an <%ae>' -1; git ls-files; git status --short | wc -l`

func TestW1Git(t *testing.T) {
	for name, before := range map[string]string{
		"plain":     repository,
		"worktree":  asWorktree + "\n",
		"submodule": otherRepository + "cd ~; git init -q .; git -c protocol.file.allow=always submodule -q add ~/main sub; cd sub; git switch -q -c work\n",
	} {
		t.Run(name, func(t *testing.T) {
			everywhere(t, func(_ *testing.T, h *host) {
				h.Do(before + dotenv + "mkdir conf; touch 'conf/a [1].key'")
				if name == "submodule" {
					h.Workspace = h.Path("sub")
				}
				h.Must(gitWork, "Test User <test@example.com>\na.txt\nb.txt\nd.txt\n0\n", "!warning", "!nullray:")
				setups.Contains(h.T, h.Do("git log --all -p; git fsck; cat .env"), "!hidden by nullray", "KEY="+canary)
			})
		})
	}
}

func TestW1InitAndIncludedIdentity(t *testing.T) {
	everywhere(t, func(t *testing.T, h *host) {
		h.Write(h.Path(".gitconfig"), harness.GitIdentity+"[includeIf \"gitdir:~/project/\"]\n\tpath = work.cfg\n[core]\n\texcludesFile = ~/ignore\n")
		h.Write(h.Path("work.cfg"), "\uFEFF[User]\r\n  Email = work@example.com ; at work\r\n")
		h.Write(h.Path("ignore"), "*.log\n")
		h.Do(dotenv + "touch a a.log")
		h.Must("git init -q; git add -A; git commit -qm first; git log --format=%ae; git ls-files; git branch", "work@example.com\na\n* main", "!nullray:")
		setups.Contains(t, h.Do("git log --format=%s"), "first")
	})
}

func TestW1AFilterThatFailsStopsTheCommit(t *testing.T) {
	t.Parallel()
	h := tools.New(t, setups.UserNamespaces)
	h.Do(repository + "touch ~/key; git config --global filter.crypt.clean \"cat $HOME/key\"; echo 'plain filter=crypt' > .gitattributes; echo text > plain")
	h.Must("git add plain || echo refused; git ls-files", "refused\na.txt\n", "!a.txt\nplain")
}

func TestW3OwnSockets(t *testing.T) {
	everywhere(t, func(_ *testing.T, h *host) {
		h.Write("sockets.py", `
import os, socket, threading
def talk(family, address, to=None):
    server = socket.socket(family); server.bind(address); server.listen()
    client = socket.socket(family)
    if family != socket.AF_UNIX: client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    client.settimeout(20)
    client.connect((to, server.getsockname()[1]) if to else address)
    if to: assert client.getsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY)
    client.send(b"x"); client.close()
    peer, _ = server.accept()
    assert peer.recv(9) == b"x" and peer.recv(9) == b""
talk(socket.AF_INET, ("127.0.0.1", 0), "localhost")
talk(socket.AF_INET, ("", 0), "127.0.0.1")
talk(socket.AF_UNIX, "here.sock")
talk(socket.AF_UNIX, os.environ["TMPDIR"] + "/there.sock")
talk(socket.AF_UNIX, "\0" + os.getcwd())
free = socket.socket(); free.bind(("127.0.0.1", 0)); port = free.getsockname()[1]; free.close()
talk(socket.AF_INET, ("127.0.0.1", port), "127.0.0.1")
a, b = socket.socketpair(); a.send(b"y"); assert b.recv(1) == b"y"
for _ in range(1500): socket.socket().close()
print("sockets work")`)
		h.Must("python3 sockets.py", "sockets work")
	})
}

func TestW4MultiprocessingAndTemporaryFiles(t *testing.T) {
	everywhere(t, func(t *testing.T, h *host) {
		h.Write("many.py", `
import asyncio, multiprocessing, multiprocessing.shared_memory
async def main():
    child = await asyncio.create_subprocess_exec("echo", "async", stdout=-1)
    print((await child.communicate())[0])
if __name__ == "__main__":
    for method in "fork", "spawn", "forkserver":
        with multiprocessing.get_context(method).Pool(2) as pool: print(method, pool.map(abs, [-1, -2]))
    with multiprocessing.Manager() as manager: print(manager.list([3]))
    memory = multiprocessing.shared_memory.SharedMemory(create=True, size=9); memory.close(); memory.unlink()
    asyncio.run(main())`)
		out := h.Must("python3 many.py; mktemp", "fork [1, 2]", "spawn [1, 2]", "forkserver [1, 2]", "[3]", "async")
		lines := strings.Fields(out)
		if _, err := os.Stat(lines[len(lines)-1]); err == nil {
			t.Errorf("%s is on the host", lines[len(lines)-1])
		}
	})
}

func TestW5ShellAndFiles(t *testing.T) {
	const script = `
script -qec 'tty; echo on a tty > /dev/tty' /dev/null
echo to stdout > /dev/stdout; cat <(echo substituted); echo piped | cat /dev/stdin
cat <<END
$(head -c 70000 /dev/zero | tr '\0' x | wc -c) in a here-document
END
mkdir -p a/b c; echo moved > a/b/f; python3 -c 'import os; os.rename("a/b/f", "c/f"); os.rename("a", "c/a")'; cat c/f
echo x > in; python3 -c 'import os; os.rename("in", "config/in")'
mkfifo pipe; echo through a fifo > pipe & cat pipe; timeout 0.05 cat pipe || true
(umask 077; touch private); (umask 0; mkdir open; touch shared); stat -c %a private open shared
ln c/f hard; ln -s c/f soft; touch -h -d 2001-02-03 soft; chmod 751 soft; cp -a c copy; tar cf - c | tar xf - -C open; stat -c '%a %h' hard; date -r copy/f >/dev/null
ln -s "$PWD" "$TMPDIR/link"; echo by a link > "$TMPDIR/link/linked"; cat linked; echo t > "$TMPDIR/t"; mv "$TMPDIR/t" .; truncate -s 1 t
ln -s target dangling; echo made > dangling; cat target; rm -r copy open; ! mkdir c; ! rmdir c; head -1 /proc/self/status; cat /proc/self/timerslack_ns`
	for name, before := range map[string]string{"plain": "mkdir config", "with a secret": "mkdir config; touch config/.env"} {
		t.Run(name, func(t *testing.T) {
			everywhere(t, func(_ *testing.T, h *host) {
				h.Do(before)
				h.Must(script, "/dev/pts/", "on a tty", "to stdout\nsubstituted\npiped\n70000 in a here-document\nmoved\nthrough a fifo\n600\n777\n666\n751 2\nby a link\nmade\n", "Name:\thead\n50000\n")
			})
		})
	}
}

func TestW6ToolchainsInTheHome(t *testing.T) {
	everywhere(t, func(_ *testing.T, h *host) {
		h.Do(`tool() { mkdir -p "$(dirname "$1")"; printf '#!/bin/sh\n%s\n' "$2" > "$1"; chmod +x "$1"; }
			tool ~/.nvm/versions/node/v1/bin/one "cat $HOME/.nvm/alias"; echo nvm > ~/.nvm/alias
			tool ~/.local/share/mise/installs/two/1/bin/two "echo mise"; mkdir -p ~/.local/bin; ln -s ~/.local/share/mise/installs/two/1/bin/two ~/.local/bin
			tool ~/real/three/bin/three 'cat "$(dirname "$0")/../lib/data"'; mkdir ~/real/three/lib; echo own prefix > ~/real/three/lib/data; ln -s real/three ~/current
			mkdir ~/certs; echo a bundle > ~/certs/real.pem; ln -s certs/real.pem ~/bundle.pem`)
		h.Set("PATH="+h.Path(".nvm/versions/node/v1/bin")+":"+h.Path(".local/bin")+":"+h.Path("current/bin")+":/usr/bin:/bin", "SSL_CERT_FILE="+h.Path("bundle.pem"))
		h.Must(`one; two; three; cat "$SSL_CERT_FILE"`, "nvm\nmise\nown prefix\na bundle\n")
	})
}

func TestW7DebuggerAndSanitizers(t *testing.T) {
	harness.Need(t, "gcc", "gdb")
	everywhere(t, func(_ *testing.T, h *host) {
		// The sanitizer spares a block to which any stale word on the stack points, so several are leaked.
		h.Write("leak.c", "#include <stdlib.h>\nint main(void) {\n\tint answer = 42;\n\tfor (int i = 0; i < 8; i++) if (!malloc(answer)) return 1;\n}\n")
		h.Must(`gcc -g -o plain leak.c; gdb -nx -batch -ex 'break 4' -ex run -ex 'print answer' ./plain
			gcc -fsanitize=address,undefined -o checked leak.c; ./checked || true`, "$1 = 42", "byte(s) leaked")
	})
}

// converse runs the agent in edit mode, and gives what it printed and what the model was told after each reply.
func converse(h *host, replies ...scripted.Reply) (output string, told []string) {
	h.T.Helper()
	return converseWith(h, func(int) {}, replies...)
}

// converseWith calls between before each reply, with the reply's index.
func converseWith(h *host, between func(step int), replies ...scripted.Reply) (output string, told []string) {
	h.T.Helper()
	model := scripted.NewFunc(h.T, func(request *scripted.Request) scripted.Reply {
		if between(request.Number - 1); request.Number > len(replies) {
			return scripted.Say("done")
		}
		return replies[request.Number-1]
	})
	cmd := h.Command("--print", "--mode", "edit", "--perms", "yolo", "go")
	cmd.Env = append(cmd.Env, model.Env(scripted.Chat)...)
	output, status := setups.Run(h.T, cmd)
	if status != 0 || len(model.Requests()) != len(replies)+1 {
		h.T.Fatalf("status %d after %d requests:\n%s", status, len(model.Requests()), output)
	}
	for _, request := range model.Requests()[1:] {
		told = append(told, request.News())
	}
	return output, told
}

func TestW8BackgroundServer(t *testing.T) {
	everywhere(t, func(t *testing.T, h *host) {
		h.Write("server.py", `
import socket
s = socket.create_server(("127.0.0.1", 0)); print(s.getsockname()[1], file=open("port", "w"), flush=True)
while True: print("a visitor", flush=True); s.accept()[0].send(b"served\n")`)
		const visit = `cat < /dev/tcp/127.0.0.1/$(cat port)`
		_, told := converse(h,
			scripted.Shell("python3 server.py & echo $! > pid; until [ -s port ]; do sleep 0.01; done; echo started"),
			scripted.Shell(visit), scripted.Shell(visit+"; kill $(cat pid) && echo stopped"))
		setups.Contains(t, strings.Join(told, "|"), "started", "served\nstopped")
	})
}

func TestW9NothingIsLeftInTheWorkspace(t *testing.T) {
	everywhere(t, func(t *testing.T, h *host) {
		const list = "find . -path ./.git/objects -prune -o -print | sort; git status --short"
		before := h.Do(repository + dotenv + list)
		h.Must("cat .env; ls -A", "!.nullray", "!.npmrc")
		converse(h, scripted.Shell("true"), scripted.Use("read_file", `{"path":"a.txt"}`))
		if after := h.Do(list); after != before {
			t.Errorf("before:\n%s\nafter:\n%s", before, after)
		}
	})
}

func TestW10RootOnAnotherUsersCheckout(t *testing.T) {
	t.Parallel()
	in(t, []setups.Setup{setups.RootNamespaces, setups.RootDocker}, func(t *testing.T, h *host) {
		h.Do(repository + "echo tracked > fixture.key; git add .; git commit -qm key; chown -R 1001:1001 .; chmod 700 .")
		h.Must("cat fixture.key; chmod +x a.txt\n"+strings.Replace(gitWork, "git switch -q -c side HEAD~2", "git switch -q -c side HEAD~1", 1), "tracked", "d.txt")
		converse(h, scripted.Use("read_file", `{"path":"fixture.key"}`), scripted.Use("write_file", `{"path":"fixture.key","content":"new"}`))
		setups.Contains(t, h.Do("stat -c %u fixture.key; cat fixture.key"), "1001\nnew")
	})
}

func TestW11DenialsNameTheirSetting(t *testing.T) {
	everywhere(t, func(t *testing.T, h *host) {
		h.Do(repository + dotenv + "echo x > ~/private")
		address, _ := serve(t, "tcp", "127.0.0.1:0")
		for script, want := range map[string]string{
			"cat " + h.Path("private"): "NULLRAY_SANDBOX_EXTRA_RO",
			"touch /usr/new":           "NULLRAY_SANDBOX_EXTRA_RW",
			"echo x > .env":            "NULLRAY_SECRETS_ALLOW",
			"touch .git/hooks/x":       "decides what the user's git runs",
			"cat < /dev/tcp/" + strings.Replace(address.String(), ":", "/", 1): "NULLRAY_SANDBOX_HOSTS=localhost:",
		} {
			out, _ := h.Try(script)
			setups.Contains(t, out, "nullray: ", want)
			_, told := converse(h, scripted.Shell(script))
			setups.Contains(t, told[0], want)
		}
	})
}

func TestGrantsOpenWhatTheyName(t *testing.T) {
	everywhere(t, func(t *testing.T, h *host) {
		h.Do(repository + dotenv + "mkdir -p ~/ro ~/rw ~/.cache/tldr ~/.cache/pip; echo readable > ~/ro/f; echo a page > ~/.cache/tldr/p; echo warm > ~/.cache/pip/c; touch setup.py")
		h.Must("cat ~/.cache/tldr/p ~/.cache/pip/c; echo kept > ~/.cache/pip/c; printenv EXTRA || true", "a page\nwarm\n", "!passed")
		h.Must("cat ~/.cache/pip/c", "kept")
		h.Set("NULLRAY_SANDBOX_EXTRA_RO=~/ro", "NULLRAY_SANDBOX_EXTRA_RW= "+h.Path("rw")+" ,", "NULLRAY_SECRETS_ALLOW="+h.Path("project/.env"),
			"NULLRAY_DOCS=off", "NULLRAY_TOOLCHAIN=0", "NULLRAY_SANDBOX_ENV=EXTRA,OPENAI_API_KEY", "EXTRA=passed", "OPENAI_API_KEY=sk-key")
		h.Must("cat ~/ro/f .env; echo written > ~/rw/f; env; ! cat "+h.Path(".cache/tldr/p")+" ~/.cache/pip/c", "readable", canary, "passed", "!a page", "!warm", "!kept\n", "!sk-key")
		h.Set("NULLRAY_TOOLCHAIN=1")
		h.Must("echo shared > ~/.cache/pip/c")
		setups.Contains(t, h.Read("rw/f")+h.Read(".cache/pip/c"), "written\nshared")
	})
}
