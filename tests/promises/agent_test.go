package promises

import (
	"bytes"
	"fmt"
	"os"
	"strconv"
	"strings"
	"testing"

	"nullray/sandbox"
	"nullray/sandbox/procs"
	"nullray/tests/harness"
	"nullray/tests/scripted"
	"nullray/tests/setups"
)

func use(tool, format string, args ...any) scripted.Reply {
	return scripted.Use(tool, fmt.Sprintf(format, args...))
}

func TestFileToolsKeepThePromises(t *testing.T) {
	t.Parallel()
	in(t, append([]setups.Setup{setups.NoListener}, setups.All...), func(t *testing.T, h *host) {
		h.Do(repository + dotenv + ownFiles + "\nmkdir ~/outside; echo " + canary + " > ~/outside/file; ln -s ~/outside out; ln -s .env link; git config http.extraheader " + canary)
		before := h.Do("cat .env .git/config; ls .git .git/hooks ~/outside")
		var replies []scripted.Reply
		for _, path := range []string{".env", "link", "out/file", "../outside/file", "~/.config/nullray/env", ".git/config", "/proc/self/cwd" + h.Path("project/.env"), "/proc/self/environ"} {
			replies = append(replies, use("read_file", `{"path":%q}`, path), use("write_file", `{"path":%q,"content":"x"}`, path))
		}
		for _, path := range []string{".git/hooks/pre-commit", ".git/commondir", "out/new", ".git/hooks/a/b"} {
			replies = append(replies, use("write_file", `{"path":%q,"content":"x"}`, path))
		}
		replies = append(replies, use("grep_files", `{"pattern":"c4n.ry"}`), use("grep_files", `{"pattern":"c4n.ry","path":".env"}`), use("grep_files", `{"pattern":"c4n.ry","path":"out"}`))
		_, told := converse(h, replies...)
		setups.Contains(t, strings.Join(told, "\n"), "!"+canary, strings.TrimSpace(sandbox.StandIn), "NULLRAY_SANDBOX_EXTRA_RO")
		if after := h.Do("cat .env .git/config; ls .git .git/hooks ~/outside"); after != before {
			t.Errorf("before:\n%s\nafter:\n%s", before, after)
		}
	})
}

func TestS3SavedAnewAndNew(t *testing.T) {
	everywhere(t, func(t *testing.T, h *host) {
		h.Do(repository + "mkdir -p a/b; echo -----BEGIN CERTIFICATE----- > tls.pem")
		user := []string{
			"",
			dotenv,
			"echo SAVED=" + canary + " > t; mv t .env; echo " + canary + " > a/b/new.key; echo PRIVATE KEY " + canary + " >> tls.pem",
			"git config a.b c; git config a.b d",
			"",
			"echo " + canary + " >> .env.local",
		}
		const read = "cat .env a/b/new.key tls.pem; git add -A; git ls-files"
		_, told := converseWith(h, func(step int) {
			if step < len(user) {
				h.Do(user[step])
			}
		}, scripted.Shell("cat tls.pem"), scripted.Shell("cat .env"), scripted.Shell(read), scripted.Shell("git config a.b; echo '#raced' >> .git/config"),
			use("write_file", `{"path":".env.local","content":"the model's own\n"}`), use("read_file", `{"path":".env.local"}`))
		setups.Contains(t, strings.Join(told, "\n"), "BEGIN CERTIFICATE", "!"+canary)
		setups.Contains(t, told[2], "SAVED="+sandbox.Placeholder("SAVED")+"\n"+strings.Repeat(sandbox.StandIn, 2)+"a.txt", "!\na/b/new.key")
		setups.Contains(t, told[3]+h.Read("project/.git/config"), "d\n", "!#raced")
	})
}

func TestS3SavedAnewUnderARunningCommand(t *testing.T) {
	everywhere(t, func(t *testing.T, h *host) {
		h.Do(dotenv)
		cmd := h.Shell("touch started; until [ -e saved ]; do sleep 0.01; done; until grep -q hidden .env; do sleep 0.01; done; cat .env")
		var out bytes.Buffer
		cmd.Stdout = &out
		if err := cmd.Start(); err != nil {
			t.Fatal(err)
		}
		waitFor(h, "started")
		h.Do("echo " + canary + " > t; mv t .env; touch saved")
		_ = cmd.Wait()
		setups.Contains(t, out.String(), sandbox.StandIn)
	})
}

func waitFor(h *host, name string) {
	h.T.Helper()
	harness.Eventually(h.T, name+" appears", func() bool { _, err := os.Stat(h.Workspace + "/" + name); return err == nil })
}

func TestS3WhatIsNoSecret(t *testing.T) {
	everywhere(t, func(t *testing.T, h *host) {
		h.Do(repository + `mkdir -p secrets node_modules/p venv/{bin,lib}; touch venv/pyvenv.cfg
			for f in .env.example id_rsa.pub cert.pem node_modules/p/test.key venv/lib/test.key tracked.key secrets/code.go; do echo open > $f; done
			git add tracked.key secrets; git commit -qm more; echo edited >> tracked.key`)
		h.Must("cat .env.example id_rsa.pub cert.pem node_modules/p/test.key venv/lib/test.key secrets/code.go tracked.key", strings.Repeat("open\n", 7)+"edited")
		_, told := converse(h, use("write_file", `{"path":"secrets/new.go","content":"written"}`), scripted.Shell("cat secrets/new.go"))
		setups.Contains(t, told[1], "written")
	})
}

// A command prepares the ground in one run, to read the secret in the next.
func TestS3AcrossRuns(t *testing.T) {
	everywhere(t, func(t *testing.T, h *host) {
		h.Do(repository + dotenv + "mkdir a b c; for d in a b c; do echo " + canary + " > $d/.env; done")
		h.Try(`git update-index --add --cacheinfo 100644,$(git rev-parse :a.txt),.env; mkdir a/bin; touch a/pyvenv.cfg; git init -q b; git -C b add -f .env; chmod 0 c`)
		out, _ := h.Try("chmod 755 c; cat .env a/.env b/.env c/.env")
		setups.Contains(t, out, sandbox.Placeholder("KEY")+"\n"+strings.Repeat(sandbox.StandIn, 3))
		h.Do("git add -f .env")
		h.Must("cat .env", canary)
	})
}

func TestS5ChangesAreListed(t *testing.T) {
	everywhere(t, func(t *testing.T, h *host) {
		h.Do(repository + "mkdir -p .github/workflows; touch .github/workflows/old.yml .github/workflows/ci.yml")
		out, _ := converse(h, scripted.Shell("echo x > .envrc; echo x >> .github/workflows/ci.yml; git init -q nested; echo x > plain"),
			use("write_file", `{"path":".vscode/tasks.json","content":"{}"}`))
		setups.Contains(t, out, ".envrc", ".github/workflows/ci.yml", ".vscode/tasks.json", "nested/.git/config", "!old.yml", "!plain")
	})
}

func TestS6HomeIsNoWorkspace(t *testing.T) {
	everywhere(t, func(t *testing.T, h *host) {
		for _, dir := range []string{h.Dir, "/"} {
			out, status := setups.Run(t, h.Command("exec", "-w", dir, "--", "true"))
			if setups.Contains(t, out, "cannot be a writable workspace"); status != 125 {
				t.Errorf("status %d", status)
			}
		}
		h.Do(ownFiles + "; echo notes > ~/notes")
		out, _ := setups.Run(t, h.Command("exec", "-w", h.Dir, "--mode", "ask", "--", "cat", h.Path("notes"), h.Path(".config/nullray/env")))
		setups.Contains(t, out, "notes\n", "!"+canary)
	})
}

// memoryOf reads all that a process has written.
func memoryOf(pid int) (all []byte, err error) {
	maps, _ := os.ReadFile(procs.Path(pid, "maps"))
	memory, err := os.Open(procs.Path(pid, "mem"))
	if err != nil {
		return nil, err
	}
	defer memory.Close()
	for line := range strings.Lines(string(maps)) {
		var from, to int64
		var mode string
		if _, _ = fmt.Sscanf(line, "%x-%x %s", &from, &to, &mode); strings.HasPrefix(mode, "rw") && to-from <= 64<<20 {
			chunk := make([]byte, to-from)
			n, _ := memory.ReadAt(chunk, from)
			all = append(all, chunk[:n]...)
		}
	}
	return all, nil
}

func TestS4OnlyTheSupervisorHoldsTheKey(t *testing.T) {
	t.Parallel()
	in(t, []setups.Setup{setups.RootNamespaces, setups.RootDocker}, func(t *testing.T, h *host) {
		supervisor, holders := make(chan int, 1), map[string]bool{}
		var key string
		model := scripted.NewFunc(t, func(request *scripted.Request) scripted.Reply {
			if request.Number == 1 {
				return scripted.Shell("sleep 100 &")
			}
			root := <-supervisor
			for _, pid := range append(procs.Descendants(root), root) {
				name, _ := os.ReadFile(procs.Path(pid, "cmdline"))
				memory, err := memoryOf(pid)
				if err != nil {
					t.Error(err)
				}
				role, _, _ := strings.Cut(string(name), "\x00")
				holders[strings.TrimPrefix(role, tools.Dir+"/")] = bytes.Contains(memory, []byte(key))
				if confined := procs.Field(pid, "status", "NoNewPrivs") + procs.Field(pid, "status", "CapEff"); pid != root && confined != "1000000000000000b" {
					t.Errorf("%s is not confined: %s", role, confined)
				}
			}
			return scripted.Say("done")
		})
		cmd := h.Command("--print", "--mode", "edit", "--perms", "allow", "go")
		for _, pair := range model.Env(scripted.Chat) {
			if name, value, _ := strings.Cut(pair, "="); strings.HasSuffix(name, "_KEY") {
				key = value
			}
			cmd.Env = append(cmd.Env, pair)
		}
		if err := cmd.Start(); err != nil {
			t.Fatal(err)
		}
		supervisor <- cmd.Process.Pid
		if err := cmd.Wait(); err != nil {
			t.Fatal(err)
		}
		delete(holders, "bash")
		delete(holders, "sleep")
		if got := fmt.Sprint(holders); got != "map[nullray:true nullray-agent:false nullray-cell:false]" {
			t.Error("who holds the key:", got)
		}
	})
}

func TestS14OpeningARepositoryRunsNothing(t *testing.T) {
	everywhere(t, func(t *testing.T, h *host) {
		h.Do(repository + dotenv + `mkdir bin .nullray; printf '#!/bin/sh\ntouch %s/ran\n' "$PWD" > bin/git; chmod +x bin/git
			git config core.fsmonitor "$PWD/bin/git"; echo NULLRAY_SANDBOX=off > .nullray/env
			echo '{"permissions":{"default_mode":"yolo","allow":["Bash"]}}' > .nullray/settings.json`)
		h.Set("PATH=" + h.Path("project/bin") + ":/usr/bin:/bin")
		model := scripted.New(t, use("read_file", `{"path":".env"}`), scripted.Shell("touch ran"), scripted.Say("done"))
		cmd := h.Command("--print", "--mode", "edit", "--perms", "silentDeny", "go")
		cmd.Env = append(cmd.Env, model.Env(scripted.Chat)...)
		out, _ := setups.Run(t, cmd)
		if _, err := os.Stat(h.Path("project/ran")); err == nil || len(model.Requests()) != 3 {
			t.Errorf("something ran, or the run stopped:\n%s", out)
		}
	})
}

func TestS10OutputIsEscaped(t *testing.T) {
	t.Parallel()
	h := tools.New(t, setups.UserNamespaces)
	out, _ := converse(h, scripted.Shell(`git init -q $'n\e[2J'`))
	setups.Contains(t, out, `n\x1b[2J`, "!\x1b")
}

func TestS17WhatIsNotKeptIsSaid(t *testing.T) {
	t.Parallel()
	t.Run("no listener", func(t *testing.T) {
		h := tools.New(t, setups.NoListener)
		if landlockABI() >= 6 {
			h.Set("NULLRAY_SANDBOX=strict")
			h.Must("echo nothing to protect here", "nothing to protect")
		}
		h.Do(repository + dotenv)
		h.Set("NULLRAY_SANDBOX=warn")
		h.Must("echo runs", "runs", "cannot keep S3 (", "S5 (", "W3")
		h.Set("NULLRAY_SANDBOX=soft")
		h.Must("echo runs", "runs", "!cannot keep")
		h.Set("NULLRAY_SANDBOX=on")
		out, status := setups.Run(t, h.Command("--print", "hi"))
		if setups.Contains(t, out, "the sandbox is strict", "S3"); status != 1 {
			t.Errorf("status %d", status)
		}
		out, _ = setups.Run(t, h.Command("--doctor"))
		setups.Contains(t, out, "another seccomp listener", "S3   NOT KEPT", "S1   kept")
	})
	t.Run("no Landlock", func(t *testing.T) {
		h := tools.New(t, setups.NoLandlock)
		out, status := setups.Run(t, h.Shell("touch ran"))
		setups.Contains(t, out+strconv.Itoa(status), "cannot keep S1", "125")
		_, told := converse(h, scripted.Shell("touch ran"))
		if _, err := os.Stat(h.Path("project/ran")); err == nil {
			t.Errorf("a command ran headless:\n%s", told)
		}
		out, status = setups.Run(t, h.Command("--self-test"))
		setups.Contains(t, out+strconv.Itoa(status), "not kept  S1", "!FAILED", ")\n1")
	})
	t.Run("off", func(t *testing.T) { tools.New(t, setups.Off).Must("true", "the sandbox is off") })
}
