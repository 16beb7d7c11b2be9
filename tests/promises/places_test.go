package promises

import (
	"testing"

	"nullray/sandbox"
	"nullray/tests/scripted"
	"nullray/tests/setups"
)

// These put secrets and control files where a search by the usual names and places would miss them.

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
