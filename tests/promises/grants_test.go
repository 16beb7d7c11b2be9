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

func TestS3AVirtualenvAmongTheProjectsFiles(t *testing.T) {
	bothMethods(t, func(t *testing.T, h *host) {
		h.Do("mkdir -p backend/{bin,lib,config}; cd backend; touch pyvenv.cfg; echo " + canary + " | tee .env > config/tls.key; echo readable > lib/test.key")
		out, _ := h.Try("cd backend; cat .env config/tls.key lib/test.key")
		setups.Contains(t, out, "readable", "!"+canary)
	})
}

func TestS3SecretsInOddForms(t *testing.T) {
	bothMethods(t, func(t *testing.T, h *host) {
		h.Do(repository + `mkdir -p private/db svc/secrets shared; ln -s private secrets; ln -s ../../shared svc/secrets/common; echo open > private/code.py
			echo ` + canary + ` | tee private/db/password shared/token > .env.new; git add -N .env.new
			key="PRIVATE KEY ` + canary + `"; echo $key | iconv -t UTF-16 > wide.pem; { yes CERTIFICATE | head -200000; echo $key; } > long.pem`)
		out, _ := h.Try("cat secrets/{db/password,code.py} shared/token .env.new; tr -d '\\0' < wide.pem; tail -1 long.pem; echo gone > secrets/db/password")
		setups.Contains(t, out, "open", "!"+canary)
		setups.Contains(t, h.Do("cat private/db/password"), canary)
		_, told := converseWith(h, func(step int) {
			if step == 1 {
				h.Do("echo " + canary + " > private/db/later")
			}
		}, scripted.Shell("true"), scripted.Shell("cat private/db/later"))
		setups.Contains(t, told[1], "hidden by nullray")
	})
}

func TestS3AStoreAsTheWorkspace(t *testing.T) {
	bothMethods(t, func(t *testing.T, h *host) {
		h.Do("mkdir -p ~/.ssh/config.d ~/.password-store ~/data/patients ~/.var/app/editor/project ~/.config/nullray/profiles; cd; git init -q .password-store; git init -q .var/app/editor/project;" +
			"echo " + canary + ` | tee {.ssh,.ssh/config.d,.password-store,data/patients,.var/app/editor/project}/file
			printf 'gives_away = "data"\nro = ["~/data"]\ndeny = ["~/data/patients"]\n' > .config/nullray/profiles/data.toml`)
		h.Set("NULLRAY_OPS=data")
		read := func(workspace string) string {
			out, _ := setups.Run(t, h.Command("exec", "-w", h.Path(workspace), "--", "cat", "file"))
			return out
		}
		for _, workspace := range []string{".ssh", ".ssh/config.d", ".password-store", "data/patients"} {
			setups.Contains(t, read(workspace), "!"+canary, "name the workspace in NULLRAY_SECRETS_ALLOW")
		}
		setups.Contains(t, read(".var/app/editor/project"), canary)
		h.Set("NULLRAY_SECRETS_ALLOW=~/.ssh/config.d,~/data/patients")
		setups.Contains(t, read(".ssh/config.d"), canary)
		setups.Contains(t, read("data/patients"), canary)
	})
}

func TestS3WhatLiesInAGitFolder(t *testing.T) {
	bothMethods(t, func(t *testing.T, h *host) {
		h.Do(repository + `git branch secrets/credentials; git clone -q --bare . ~/app.git; git worktree add -q .git/wt/other
			git -C ~/app.git worktree add -q other; git -C ~/app.git worktree add -q own; git clone -q --bare . fixture.git; git -C fixture.git branch secrets/x
			echo ` + canary + ` | tee {.git/wt,~/app.git}/other/.env > .git/id_rsa; echo mine | tee {.git/wt,~/app.git}/other/notes`)
		out, _ := h.Try("cat .git/id_rsa .git/wt/other/.env; git log -1 --format=found secrets/credentials; git -C fixture.git log -1 --format=bare secrets/x; rm .git/wt/other/notes")
		setups.Contains(t, out, "!"+canary, "found", "bare", "another worktree")
		h.Set("NULLRAY_WORKSPACE=" + h.Path("app.git/own"))
		out, _ = h.Try("cat ../other/.env; rm ../other/notes; echo new > new; git add new; git commit -qm new && git pack-refs --all && echo committed")
		setups.Contains(t, out, "!"+canary, "committed")
		setups.Contains(t, h.Do("cat ~/project/.git/wt/other/notes ~/app.git/other/notes"), "mine\nmine")
	})
}

func TestS3GrantsOfSingleFiles(t *testing.T) {
	bothMethods(t, func(t *testing.T, h *host) {
		h.Do("cd; echo PRIVATE KEY " + canary + " | tee read.pem > written.pem; echo CERTIFICATE > ca.pem; git init -q other; git -C other remote add origin https://u:" + canary + "@example.com/a")
		h.Set("NULLRAY_SANDBOX_EXTRA_RO=~/read.pem,~/ca.pem,~/other/.git/config", "NULLRAY_SANDBOX_EXTRA_RW=~/written.pem")
		out, _ := h.Try("cd " + h.Dir + "; echo gone > written.pem; cat " + h.Path("{{read,written,ca}.pem,other/.git/config}"))
		setups.Contains(t, out, "CERTIFICATE", "NULLRAY_SECRETS_ALLOW", "!"+canary, "!read.pem is read-only")
		setups.Contains(t, h.Do("cat ~/written.pem"), canary)
	})
}

func TestS15ATemporaryFolderInTheWorkspace(t *testing.T) {
	bothMethods(t, func(t *testing.T, h *host) {
		h.Do("mkdir tmp")
		h.Set("TMPDIR=" + h.Workspace + "/tmp")
		out, _ := setups.Run(t, h.Command("exec", "--mode", "ask", "--", "sh", "-c", "echo hi > $TMPDIR/made && find . && echo done"))
		setups.Contains(t, out, "done", "!made")
	})
}

func TestS3WhatACAVariableNames(t *testing.T) {
	bothMethods(t, func(t *testing.T, h *host) {
		h.Do("cd; mkdir -p .mitmproxy certs/sub .pki .mc/certs; echo PRIVATE KEY " + canary + " | tee .mitmproxy/ca.pem certs/sub/ca.key > .mc/certs/any; echo public | tee certs/ca.crt > .pki/ca.pem")
		h.Set("REQUESTS_CA_BUNDLE="+h.Path(".mitmproxy/ca.pem"), "SSL_CERT_DIR="+h.Path("certs")+":"+h.Path(".mc/certs"), "NODE_EXTRA_CA_CERTS="+h.Path(".pki/ca.pem"))
		out, _ := h.Try("cat " + h.Path("{certs/ca.crt,.pki/ca.pem,.mitmproxy/ca.pem,certs/sub/ca.key,.mc/certs/any}"))
		setups.Contains(t, out, "public\npublic", "!"+canary)
	})
}

func TestS5ALinkInADispatchersFolder(t *testing.T) {
	bothMethods(t, func(t *testing.T, h *host) {
		h.Do(repository + "mkdir .git/hooks/pre-commit.d; echo mine > lint.sh; ln -s ../../../lint.sh .git/hooks/pre-commit.d/10-lint")
		h.Try("echo planted >> lint.sh")
		setups.Contains(t, h.Do("cat lint.sh"), "!planted")
	})
}

func TestS5PathsFromVariables(t *testing.T) {
	bothMethods(t, func(t *testing.T, h *host) {
		h.Do(repository + `echo mine | tee a b > c; echo ` + canary + ` > logins
			git config --global alias.a '!$DOT/a'; git config alias.b '!nice tool "${UNSET:-$HOME/project}/b"'; git config --global core.editor 'sh ${DOT}/c'
			git config --global credential.helper 'store --file $DOT/logins'; echo '#url = https://u:` + canary + `@example.com/a' >> .git/config`)
		h.Set("DOT=" + h.Workspace)
		out, _ := h.Try("for f in a b c; do echo planted >> $f; done; cat logins .git/config")
		setups.Contains(t, out, "[core]", "!"+canary)
		setups.Contains(t, h.Do("cat a b c .git/config"), "!planted", canary)
	})
}

func TestS3AMoveLosesNoLogin(t *testing.T) {
	bothMethods(t, func(t *testing.T, h *host) {
		h.Do("mkdir ~/archive; git init -q lib; git -C lib remote add origin https://u:" + canary + "@example.com/a")
		h.Set("NULLRAY_SANDBOX_EXTRA_RW=~/archive")
		h.Try("mv lib " + h.Path("archive"))
		setups.Contains(t, h.Do("cat lib/.git/config"), canary)
	})
}

func TestS3AFolderThatCannotBeListed(t *testing.T) {
	in(t, []setups.Setup{setups.UserNamespaces, setups.UserDocker}, func(_ *testing.T, h *host) {
		h.Do("mkdir drop; echo " + canary + " > drop/.env; chmod 311 drop")
		defer h.Do("chmod 755 drop")
		h.Must("cat drop/.env", sandbox.StandIn)
	})
}

func TestS4TheKeyCommandsFile(t *testing.T) {
	bothMethods(t, func(t *testing.T, h *host) {
		h.Do("mkdir ~/notes; echo " + canary + " > ~/notes/openai.txt; echo readable > ~/notes/todo")
		h.Set("NULLRAY_PROVIDER=openai", "NULLRAY_API_KEY_COMMAND=/bin/cat ~/notes/openai.txt /etc/passwd", "NULLRAY_SANDBOX_EXTRA_RO=~/notes")
		out, _ := h.Try("/bin/cat /etc/passwd " + h.Path("notes/*"))
		setups.Contains(t, out, "readable", "root:", "!"+canary)
	})
}

func TestS5WhatGitsVariablesName(t *testing.T) {
	bothMethods(t, func(t *testing.T, h *host) {
		h.Do(repository + "mkdir -p a b c/hooks; echo mine | tee {a,b,c/hooks}/pre-commit")
		h.Set("GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=core.hooksPath", "GIT_CONFIG_VALUE_0=a", "GIT_CONFIG_PARAMETERS='core.hooksPath'='b'", "GIT_TEMPLATE_DIR="+h.Workspace+"/c")
		h.Try("for d in a b c/hooks; do echo planted > $d/pre-commit; done")
		setups.Contains(t, h.Do("cat {a,b,c/hooks}/pre-commit"), "!planted")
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
