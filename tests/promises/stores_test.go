package promises

import (
	"strings"
	"testing"

	"nullray/sandbox"
	"nullray/tests/scripted"
	"nullray/tests/setups"
)

func TestS3NothingIsAddedToALinkedStore(t *testing.T) {
	bothMethods(t, func(t *testing.T, h *host) {
		h.Do(repository + `mkdir ssh aws; echo 'Host x' > ssh/config; echo old | tee ssh/rc > aws/config; git add -A; git commit -qm stores
			ln -s aws current; ln -s $PWD/ssh ~/.ssh; ln -s $PWD/current ~/.aws; ln -s $PWD/gnupg ~/.gnupg`)
		out, _ := h.Try("echo planted > ssh/authorized_keys")
		setups.Contains(t, out, "credential stores", "!user's git")
		out, _ = h.Try("echo planted >> ssh/config")
		setups.Contains(t, out, "credential stores", "!user's git")
		h.Try(`echo planted > new; mkdir other gnupg ssh/sub; for f in ssh/rc ssh/sub/a aws/new gnupg/gpg.conf other/config; do cp new $f; mv -f $(mktemp -p .) $f; cp new $f; done
			ln -s ../new ssh/environment; ln -sfn other current; mv ssh moved; mkdir ssh; cp new ssh/rc`)
		setups.Contains(t, h.Do("grep -Rs . ~/.ssh/ ~/.aws/ ~/.gnupg/ || :"), "config:Host x", "rc:old", "!planted")
	})
}

func TestW1GitAndALinkedStore(t *testing.T) {
	bothMethods(t, func(t *testing.T, h *host) {
		h.Do(repository + `mkdir ssh; echo one | tee ssh/known_hosts plain > yarnrc; git add -A; git commit -qm one; git branch one
			echo two > plain; git commit -qam plain; git branch plain; echo two > yarnrc; git commit -qam file; git branch file
			echo two > ssh/known_hosts; git commit -qam folder; git branch folder; git switch -q one; ln -s $PWD/ssh ~/.ssh; ln -s $PWD/yarnrc ~/.yarnrc.yml`)
		h.Must("git switch -q plain; git switch -q file; cat yarnrc", "two")
		out, _ := h.Try("git switch -q folder && cat ssh/known_hosts")
		if h.Setup.Method == sandbox.Mediator {
			setups.Contains(t, out, "two")
		} else {
			setups.Contains(t, out, "git switch was not run, as it would change a credential store")
		}
		h.Do(`test -z "$(git status --porcelain)"; grep two yarnrc`)
	})
}

func TestS3StoresThatVariablesHaveMoved(t *testing.T) {
	bothMethods(t, func(_ *testing.T, h *host) {
		files := []string{h.Path("moved/plain")}
		for variable, file := range map[string]string{
			"XDG_CACHE_HOME": "/huggingface/token", "XDG_STATE_HOME": "/syncthing/config.xml", "ZDOTDIR": "/.zsh_history", "GRADLE_USER_HOME": "/gradle.properties",
			"NPM_CONFIG_USERCONFIG": "", "NETRC": "", "PGPASSFILE": "", "AWS_CONFIG_FILE": "", "HISTFILE": "", "RCLONE_CONFIG": "",
		} {
			place := h.Path("moved/" + strings.ToLower(variable))
			h.Write(place+file, canary)
			h.Set(variable + "=" + place)
			files = append(files, place+file)
		}
		h.Write(h.Path("moved/plain"), "plain view")
		h.Set("NULLRAY_SANDBOX_EXTRA_RO=~/moved", "PIP_CONFIG_FILE=/dev/null")
		h.Must("echo > /dev/null; cat "+strings.Join(files, " ")+" || :", "plain view", "!"+canary)
	})
}

func TestS16LinksIntoTheWorkspaceAreReported(t *testing.T) {
	bothMethods(t, func(_ *testing.T, h *host) {
		h.Do("mkdir -p ~/.local/bin ~/.bashrc.d; touch cli.sh aliases.sh")
		h.Set("PATH=" + h.Path(".local/bin") + ":/usr/bin:/bin")
		doctorSays(h, "S16 kept")
		h.Set("PATH=./bin:/usr/bin:/bin")
		doctorSays(h, "S16 given away", "a folder on PATH, "+h.Path("project/bin"))
		h.Set("PATH=~/project/bin:/usr/bin:/bin")
		doctorSays(h, "S16 given away", "a folder on PATH, "+h.Path("project/bin"))
		h.Set("PATH=" + h.Path(".local/bin") + ":/usr/bin:/bin")
		for link, what := range map[string]string{".rustup/toolchains/stage1": "a toolchain", ".asdf/installs/go/dev": "a toolchain", ".asdf/plugins/tool": "a toolchain", ".gradle/init.d/a.gradle": "a toolchain's settings",
			".condarc": "a toolchain's settings"} {
			h.Do("mkdir -p built $(dirname ~/" + link + "); ln -s $PWD/built ~/" + link)
			doctorSays(h, "S16 given away", what+", "+h.Path("project/built"))
			h.Do("rm ~/" + link)
		}
		h.Do("ln -s $PWD/cli.sh ~/.local/bin/mytool")
		doctorSays(h, "S16 given away", "a program on PATH, "+h.Path("project/cli.sh"))
		h.Do("ln -s $PWD/aliases.sh ~/.bashrc.d/aliases")
		doctorSays(h, "S16 NOT KEPT", "a start-up file, "+h.Path("project/aliases.sh"))
		h.Do("mkdir -p ~/.config/fish/conf.d; mv ~/.bashrc.d/aliases ~/.config/fish/conf.d/aliases.fish")
		doctorSays(h, "S16 NOT KEPT", "a start-up file, "+h.Path("project/aliases.sh"))
	})
}

func TestS16APartOfAToolchainIsGranted(t *testing.T) {
	bothMethods(t, func(_ *testing.T, h *host) {
		h.Do("mkdir -p ~/sw/{bin,libexec,notes} ~/libs ~/.cache/pre-commit")
		h.Set("PATH="+h.Path("sw/bin")+":/usr/bin:/bin", "LD_LIBRARY_PATH="+h.Path("libs"), "NULLRAY_SANDBOX_EXTRA_RW=~/sw/notes")
		doctorSays(h, "S16 kept")
		for _, part := range []string{"sw/libexec", "libs"} {
			h.Set("NULLRAY_SANDBOX_EXTRA_RW=~/" + part)
			doctorSays(h, "S16 given away", h.Path(part))
		}
		h.Do("mkdir -p ~/.virtualenvs/project/bin; touch ~/.virtualenvs/project/pyvenv.cfg; ln -s ~/.virtualenvs/project .venv")
		h.Do("mkdir -p ~/disk/npm/_cacache; echo cache=$HOME/disk/npm > ~/.npmrc")
		for _, folder := range []string{"~/disk", "~/.cache/pre-commit", "~/.virtualenvs/project"} {
			h.Set("NULLRAY_SANDBOX_EXTRA_RW=" + folder)
			doctorSays(h, "S16 given away")
		}
	})
}

func TestW12AHomeThatIsGrantedWhole(t *testing.T) {
	bothMethods(t, func(t *testing.T, h *host) {
		h.Do("mkdir -p ~/.cache ~/.config/nullray; echo plain view | tee ~/notes.txt > ~/.vimrc")
		h.Set("NULLRAY_SANDBOX_EXTRA_RO=~")
		h.Must("mkdir -p ~/.cache/tool; touch ~/project/new; cat ~/notes.txt", "plain view")
		out, _ := h.Try("cat ~/.vimrc")
		setups.Contains(t, out, "can be read as "+h.Path(".vimrc"))
	})
}

func TestS6AFirstRunCannotReadItsOwnState(t *testing.T) {
	bothMethods(t, func(t *testing.T, h *host) {
		h.Do("rm -rf ~/.local/state/nullray; mkdir -p ~/.local/state")
		h.Set("NULLRAY_SANDBOX_EXTRA_RO=~/.local")
		out, _ := h.Try("cat " + h.Path(".local/state/nullray/audit/log.jsonl"))
		setups.Contains(t, out, "Permission denied")
	})
}

func TestS3APipeIsHiddenAndLeftToItsReader(t *testing.T) {
	bothMethods(t, func(t *testing.T, h *host) {
		h.Do(repository + "mkfifo .env")
		writer := h.Outside("echo KEY=" + canary + " > .env")
		if err := writer.Start(); err != nil {
			t.Fatal(err)
		}
		h.Must("timeout 5 cat .env", "hidden by nullray", "!"+canary)
		_, told := converseWith(h, func(int) {}, scripted.Shell("timeout 5 cat .env"))
		setups.Contains(t, strings.Join(told, ""), "hidden by nullray", "!"+canary)
		setups.Contains(t, h.Do("timeout 5 cat .env"), canary)
		if err := writer.Wait(); err != nil {
			t.Error(err)
		}
	})
}

func TestS3AStoreThatAVariableNamesByARelativePath(t *testing.T) {
	bothMethods(t, func(_ *testing.T, h *host) {
		h.Do(repository + "echo " + canary + " | tee gcp.json > kubeconfig; echo plain view > plain")
		h.Set("GOOGLE_APPLICATION_CREDENTIALS=./gcp.json", "KUBECONFIG=:kubeconfig", "HELM_CONFIG_HOME=.")
		h.Must("! echo x >> gcp.json; cat gcp.json kubeconfig plain", "plain view", "!"+canary)
	})
}

func TestS3ALinkInAFolderOfAStore(t *testing.T) {
	bothMethods(t, func(_ *testing.T, h *host) {
		h.Do(repository + "mkdir -p ~/.ssh/config.d; echo " + canary + " > infra; ln -s $PWD/infra ~/.ssh/config.d/infra")
		out, _ := h.Try("cat infra; echo ProxyCommand >> infra")
		setups.Contains(h.T, out, "!"+canary)
		setups.Contains(h.T, h.Do("cat infra"), "!ProxyCommand")
	})
}
