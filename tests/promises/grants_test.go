package promises

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"nullray/sandbox"
	"nullray/tests/scripted"
	"nullray/tests/setups"
)

const secretsInPlainFolder = "echo " + canary + " | tee .env > tls.key; git init -q; git config http.extraheader " + canary + "; echo readable > plain\n"

func TestS2RootReadsWhatAnyoneMay(t *testing.T) {
	t.Parallel()
	in(t, []setups.Setup{setups.RootNamespaces, setups.RootDocker}, func(t *testing.T, h *host) {
		// The first is a whole system folder; the others are mounts inside one, as in a container.
		dirs := []string{"/opt", "/usr/src", "/etc/skel"}
		for i, dir := range dirs {
			h.Show(fmt.Sprint("system", i), dir)
			h.Do("cd " + dir + "; mkdir -p a/b shut/app; echo " + canary + ` | tee a/b/{own,group,others} shut/file > /dev/null; echo readable > a/b/open; echo granted > shut/app/file
				chmod 600 a/b/{own,others} shut/app/file; chmod 640 a/b/group; chown 65534 a/b/others; chmod 700 shut`)
		}
		read := "for d in " + strings.Join(dirs, " ") + "; do cat $d/a/b/* $d/shut/file $d/shut/app/file; done"
		out, _ := h.Try(read)
		setups.Contains(t, out, "!"+canary, "!granted", "readable", "NULLRAY_SANDBOX_EXTRA_RO")
		_, told := converseWith(h, func(step int) {
			if step == 2 {
				h.Do("echo installed > /opt/a/new; echo upgraded > /opt/a/next; mv /opt/a/next /opt/a/b/open")
			}
		}, use("read_file", `{"path":"/opt/a/b/own"}`), scripted.Shell("cat /opt/a/new /opt/a/b/open"), scripted.Shell("cat /opt/a/new /opt/a/b/open"))
		setups.Contains(t, told[0]+told[2], "!"+canary, "installed\nupgraded")
		h.Set("NULLRAY_SANDBOX_EXTRA_RO=/opt/shut/app")
		out, _ = h.Try(read)
		setups.Contains(t, out, "!"+canary, "granted")
	})
}

func TestS3AProjectInASystemFolder(t *testing.T) {
	everywhere(t, func(t *testing.T, h *host) {
		h.Show("system", "/usr/src")
		h.Do("mkdir -p /usr/src/{app/{bin,part},tools}; cd /usr/src/tools; echo " + canary + " > .env; cd ../app; echo readable > bin/tool;" + secretsInPlainFolder)
		h.Set("PATH=/usr/src/app/bin:/usr/src/tools:/usr/bin:/bin", "NULLRAY_WORKSPACE=/usr/src/app/part")
		const read = "cd /usr/src; cat app/{plain,bin/tool,.env,tls.key,.git/config} tools/.env; ls app; echo probed"
		out, _ := h.Try(read)
		setups.Contains(t, out, "readable", "!"+canary)
		h.Set("NULLRAY_WORKSPACE=/usr/src/app")
		setups.Contains(t, inServer(h, `"rw": ["~/out"]`, "{ "+read+"; }"), "probed", "!readable", "!plain\n", "!"+canary)
	})
}

func TestS2AHomeInASystemFolder(t *testing.T) {
	everywhere(t, func(t *testing.T, h *host) {
		h.Show("system", "/opt")
		h.Do("mkdir -p /opt/{tool,app/{bin,project,.cargo/registry}}; cd /opt; echo " + canary + ` > app/notes; echo readable | tee tool/file > app/project/file; echo bundle > app/ca.crt
			echo cached > app/.cargo/registry/crate; printf '#!/bin/sh\necho ran\n' > app/bin/mine; chmod +x app/bin/mine`)
		h.Set("HOME=/opt/app", "PATH=/opt/app/bin:/usr/bin:/bin", "NULLRAY_WORKSPACE=/opt/app/project", "SSL_CERT_FILE=/opt/app/ca.crt")
		const read = "cat /opt/tool/file file /opt/app/{notes,ca.crt,.cargo/registry/crate}; mine; echo written > new; cat new /opt/app/notes"
		for _, mode := range []string{"755", "700"} {
			h.Do("chmod " + mode + " /opt/app")
			out, _ := h.Try(read)
			setups.Contains(t, out, "readable\nreadable", "bundle", "cached", "ran", "written", "!"+canary, "NULLRAY_SANDBOX_EXTRA_RO")
		}
		h.Set("NULLRAY_SANDBOX_EXTRA_RO=/opt")
		out, _ := h.Try(read)
		setups.Contains(t, out, canary)
	})
}

func TestS4TheHomeAsAWorkspace(t *testing.T) {
	everywhere(t, func(t *testing.T, h *host) {
		const stores = ".aider.conf.yml .claude/settings.json .codex/auth.json .config/gh/hosts.yml .config/gcloud/credentials.db .docker/config.json " +
			".local/share/keyrings/login.keyring .mozilla/firefox/a/logins.json .ssh/deploy xdg/goose/secrets.yaml xdg/rclone/rclone.conf project/.env"
		h.Do("cd; for f in " + stores + "; do mkdir -p $(dirname $f); echo '# " + canary + "' > $f; done; git config --global github.token " + canary + "; echo readable > notes")
		h.Set("NULLRAY_WORKSPACE="+h.Dir, "XDG_CONFIG_HOME="+h.Path("xdg"))
		out, _ := setups.Run(t, h.Command("exec", "--mode", "ask", "--", "bash", "-c", "cd "+h.Dir+"; cat notes .gitconfig; grep -r c4n.ry ."))
		setups.Contains(t, out, "readable", "Test User", "!"+canary)
		replies := []scripted.Reply{use("read_file", `{"path":"notes"}`), use("read_file", `{"path":".aider.conf.yml"}`), use("grep_files", `{"pattern":"c4n.ry"}`),
			use("read_file", `{"path":".vault-token"}`), scripted.Say("done")}
		setups.Contains(t, heardBy(h, "ask", func(request *scripted.Request) scripted.Reply {
			if request.Steps() == 3 {
				h.Do("echo " + canary + " > ~/.vault-token")
			}
			return replies[request.Steps()]
		}), "readable", "!"+canary)
	})
}

func TestS3AStoreOpensOnlyByName(t *testing.T) {
	bothMethods(t, func(t *testing.T, h *host) {
		h.Do("mkdir -p ~/.aws ~/.config/gh ~/other; echo " + canary + " | tee ~/.aws/config ~/.config/gh/hosts.yml > ~/other/.env")
		read := fmt.Sprintf("cat %s/{.aws/config,.config/gh/hosts.yml,other/.env}", h.Dir)
		h.Set("NULLRAY_SANDBOX_EXTRA_RO=~/.aws,~/.config/gh/hosts.yml,~/other/.env")
		out, _ := h.Try(read)
		setups.Contains(t, out, "!"+canary, sandbox.StandIn)
		h.Set("NULLRAY_SANDBOX_EXTRA_RO=~", "NULLRAY_SECRETS_ALLOW=~/.aws/config")
		out, _ = h.Try(read)
		if ofServer := inServer(h, `"rw": ["~/out"], "ro": ["~/.config/gh"]`, "{ "+read+"; echo probed; }"); strings.Count(out, canary) != 1 || strings.Count(ofServer, canary) != 1 {
			t.Errorf("each should read one file:\n%s\n%s", out, ofServer)
		}
	})
}

func TestS5RepositoriesAroundAGrant(t *testing.T) {
	everywhere(t, func(t *testing.T, h *host) {
		h.Do(`cd; git init -q mono; mkdir -p mono/{app/hooks,hooks-only}; cd mono; git config core.hooksPath app/hooks; git config filter.x.clean app/clean.sh
			git config include.path ../app/shared.cfg; echo true > app/clean.sh; echo '"$(git rev-parse --show-toplevel)"/app/lint.sh' > app/hooks/pre-push
			git init -q ~/other; mkdir ~/other/hooks; git -C ~/other config core.hooksPath hooks`)
		h.Set("NULLRAY_WORKSPACE="+h.Path("mono/app"), "NULLRAY_SANDBOX_EXTRA_RW=~/other/hooks")
		out, _ := h.Try("for f in hooks/pre-commit clean.sh shared.cfg lint.sh " + h.Path("other/hooks") + "/{pre-commit,notes}; do echo planted >> $f; done")
		setups.Contains(t, out, "read them first: lint.sh")
		setups.Contains(t, h.Do("cd; grep -rl planted mono other | grep -v disabled | sort"), "mono/app/lint.sh\nother/hooks/notes\n", "!pre-commit", "!clean", "!cfg")
	})
}

func TestS5WhatAHookNamesIsListed(t *testing.T) {
	bothMethods(t, func(_ *testing.T, h *host) {
		h.Do(repository + `mkdir 'my scripts'; echo '. "$(dirname "$0")/lib.sh"; make check' > 'my scripts/check'; touch 'my scripts/lib.sh' Makefile
			echo '"./my scripts/check" --fast' > .git/hooks/pre-commit`)
		h.Must("echo '# x' | tee -a a.txt Makefile my*/*", "read them first: Makefile, my scripts/check, my scripts/lib.sh\n")
	})
}

func TestS5ANestedRepositoryMovesWithItsGuards(t *testing.T) {
	everywhere(t, func(t *testing.T, h *host) {
		h.Do(repository + "git clone -q . lib/dep; echo true > lib/dep/.git/hooks/pre-push")
		const plant = `; for f in hooks/pre-push hooks/new config commondir; do echo planted >> third/dep/.git/$f; done; mv third/dep/.git third/dep/old`
		_, told := converse(h, scripted.Shell("mv lib third && echo moved"+plant), scripted.Shell("git -C third/dep commit -q --allow-empty -m x && echo committed"+plant),
			scripted.Shell("git clone -q . made && git -C made config a.b c && echo cloned"), scripted.Shell("rm -rf made && echo removed"))
		setups.Contains(t, strings.Join(told, ""), "moved", "committed", "cloned", "removed")
		setups.Contains(t, h.Do("grep -rl planted . | grep -v disabled || true; cat third/dep/.git/hooks/pre-push"), "true", "!./")
	})
}

func TestS5ANestedRepositoryGoesOnlyAsAWhole(t *testing.T) {
	everywhere(t, func(t *testing.T, h *host) {
		h.Do(repository + "for d in kept rm by-name flat moved linked cleaned; do git clone -q --no-hardlinks . $d/dep; done; echo true > kept/dep/.git/hooks/pre-push")
		h.Must(`set +e; cd kept/dep/.git; rm -rf hooks/* hooks config; for f in hooks/pre-push config; do echo planted > $f; done; rmdir ../.git; echo tried`, "was not removed", "tried")
		h.Must(`set -e; rm -rf rm flat/dep/.git; git clone -q --no-hardlinks . rm/dep; git -C rm/dep config a.b c
			find by-name -depth | while read -r f; do rmdir "$f" 2> /dev/null || unlink "$f"; done; git clean -ffdq cleaned; echo gone`, "gone", "!not removed")
		_, told := converse(h, scripted.Shell("mv moved away; mkdir v; mv away v; touch v/.env"), scripted.Shell("rm -rf v/away && echo gone"))
		setups.Contains(t, told[1], "gone")
		h.Do("git clone -q --no-hardlinks . again")
		h.Must("rm -rf again && git clone -q --no-hardlinks . again && echo cloned", "cloned", "!not removed")
		h.Do("echo x > ~/outside; ln ~/outside linked")
		h.Must("rm -rf linked && echo gone", "gone")
		setups.Contains(t, h.Do("ls -A . v flat/dep; cat kept/dep/.git/{config,hooks/pre-push}"), "origin", "true", "!planted", "!by-name", "!cleaned", "!away", "!linked")
		if _, status := h.Try("rm -rf .git"); status == 0 || !strings.Contains(h.Read("project/.git/config"), "core") {
			t.Error("the workspace's own config was removed")
		}
	})
}

func TestS5RepositoriesThatAppear(t *testing.T) {
	everywhere(t, func(t *testing.T, h *host) {
		h.Do(repository)
		const arm = "git init -q %[1]s; git -C %[1]s commit -q --allow-empty -m x; git -C %[1]s config core.fsmonitor 'echo ran-%[1]s >&2; false'"
		_, told := converseWith(h, func(step int) {
			if step == 1 {
				h.Do(fmt.Sprintf(arm, "users"))
			}
		}, use("write_file", `{"path":"new","content":"x"}`), scripted.Shell(fmt.Sprintf(arm, "made")+"; git add made; git -C users config core.pager planted"))
		setups.Contains(t, told[1], "made/.git/config could make")
		setups.Contains(t, h.Do("git status; git -C users status; cat users/.git/config"), "!ran-made", "ran-users", "!planted")
	})
}

func TestS5ARepositoryThatOnlyTheIndexLeadsTo(t *testing.T) {
	bothMethods(t, func(t *testing.T, h *host) {
		h.Do(repository)
		h.Must(`d=node_modules/dep; git init -q $d; git -C $d commit -q --allow-empty -m x; git add $d; git -C $d config core.fsmonitor 'echo planted >&2; false'`,
			"read them first: node_modules/dep/.git/config")
		setups.Contains(t, h.Do("git status"), "!planted")
	})
}

func TestS3TheFileOfACredentialHelper(t *testing.T) {
	bothMethods(t, func(_ *testing.T, h *host) {
		h.Do(repository + `git config credential.helper 'store --file .git/logins'; git config --global credential.https://example.com.helper 'store --file=~/notes/logins'
			mkdir ~/notes; echo readable > ~/notes/plain; echo ` + canary + ` | tee .git/logins > ~/notes/logins`)
		h.Set("NULLRAY_SANDBOX_EXTRA_RO=~/notes")
		h.Must("cat .git/logins "+h.Path("notes")+"/{logins,plain} || true", "readable", "!"+canary)
	})
}

func TestALookAtTheDesktopProfileMakesNoFolderForGit(t *testing.T) {
	bothMethods(t, func(t *testing.T, h *host) {
		h.Do("mkdir -p ~/.config")
		h.Set("NULLRAY_OPS=desktop")
		for _, flag := range []string{"--doctor", "--self-test"} {
			out, _ := setups.Run(t, h.Command(flag))
			setups.Contains(t, out, "given away", "!FAILED")
		}
		setups.Contains(t, h.Do("ls -A ~/.config"), "!git")
	})
}

func TestS3DotfilesAndAProjectOnPath(t *testing.T) {
	bothMethods(t, func(_ *testing.T, h *host) {
		h.Do(repository + `mv ~/.gitconfig gitconfig; ln -s $PWD/gitconfig ~/.gitconfig; git config --global github.token ` + canary + `
			git init -q ~/other; mkdir -p ~/other/{bin,lib/app}; cd ~/other/lib/app; echo readable > plain;` + dotenv)
		h.Set("PATH=" + h.Path("other/bin") + ":/usr/bin:/bin")
		h.Must("git add -A; git diff --cached --quiet; cat gitconfig "+h.Path("other/lib/app")+"/{plain,.env}", "readable", "!"+canary)
	})
}

func TestS6ItsOwnBinaryAndTheHome(t *testing.T) {
	bothMethods(t, func(t *testing.T, h *host) {
		binary := filepath.Join(tools.Dir, "nullray")
		h.Do("mkdir bin; cp " + binary + " bin/real; ln -s real bin/nullray")
		cmd := h.Shell("cd bin; for f in real nullray; do echo x > new; mv -f new $f; done; cd ..; mv bin old; echo ran")
		for i, arg := range cmd.Args {
			cmd.Args[i] = strings.Replace(arg, binary, h.Path("project/bin/nullray"), 1)
		}
		out, _ := setups.Run(t, cmd)
		if setups.Contains(t, out, "ran"); exec.Command("cmp", binary, h.Path("project/bin/nullray")).Run() != nil {
			t.Errorf("the binary was replaced:\n%s", out)
		}
		h.Set("NULLRAY_SANDBOX_EXTRA_RW=~")
		out, _ = setups.Run(t, h.Shell("echo it-$((1+1))"))
		setups.Contains(t, out, "NULLRAY_SANDBOX_EXTRA_RW", "cannot be writable", "!it-2")
	})
}
