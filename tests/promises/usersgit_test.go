package promises

import (
	"testing"

	"nullray/tests/scripted"
	"nullray/tests/setups"
)

func TestW1TheUsersSettingsShapeACommit(t *testing.T) {
	t.Parallel()
	in(t, setups.Both, func(_ *testing.T, h *host) {
		h.Do(repository + `git config --global merge.ours.driver true; git config --global rebase.updateRefs true; git config --global submodule.recurse true
			echo 'kept merge=ours' > .gitattributes; seq 9 > kept; git add .; git commit -qm base
			git switch -qc theirs; sed -i s/1/theirs/ kept; git commit -qam theirs; git switch -q -; sed -i s/9/ours/ kept; git commit -qam ours`)
		h.Must("git merge -q --no-edit theirs; head -1 kept; git config rebase.updateRefs; git config submodule.recurse", "1\ntrue\ntrue")
	})
}

func TestW1NoHookIsPassedOver(t *testing.T) {
	const blocking = `mkdir -p ~/hooks ~/bin2; printf '#!/bin/sh\necho "the hook says no"; exit 1\n' | tee ~/hooks/pre-commit > ~/bin2/pre-commit; chmod +x ~/{hooks,bin2}/*
		`
	t.Parallel()
	for name, c := range map[string]struct{ before, folder string }{
		"the user's own":           {`git config --global core.hooksPath '~/hooks'`, ""},
		"under another name":       {`git config --global core.hooksPath ~/bin2`, "bin2"},
		"named by the repository":  {`git config core.hooksPath '~/hooks'`, "hooks"},
		"linked from a repository": {`ln -s ~/hooks/pre-commit .git/hooks`, "hooks"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			in(t, setups.Both, func(t *testing.T, h *host) {
				h.Do(repository + blocking + c.before)
				const commit = "git commit -q --allow-empty -m unchecked; git log --format=%s"
				if c.folder != "" {
					out, _ := h.Try(commit)
					setups.Contains(t, out, "hook is "+h.Path(c.folder), "NULLRAY_SANDBOX_EXTRA_RO", "!unchecked", "!says no")
					h.Set("NULLRAY_SANDBOX_EXTRA_RO=" + h.Path(c.folder))
				}
				out, _ := h.Try(commit)
				setups.Contains(t, out, "the hook says no\n", "!unchecked")
			})
		})
	}
}

func TestW11AWithheldVariableIsNamedThoughTheCommandWorks(t *testing.T) {
	t.Parallel()
	in(t, setups.Both, func(_ *testing.T, h *host) {
		h.Do(`echo 'echo "data/${STAGE}"' > clean.sh`)
		h.Set("STAGE=dev", "UNUSED=1")
		h.Must("sh clean.sh", "NULLRAY_SANDBOX_ENV=STAGE", "!UNUSED")
		h.Must("echo data/$STAGE", "NULLRAY_SANDBOX_ENV=STAGE")
		h.Set("NULLRAY_SANDBOX_ENV=STAGE")
		h.Must("sh clean.sh", "data/dev", "!nullray:")
	})
}

func TestW1TheUsersSettingsWordACommitAndFindARemote(t *testing.T) {
	bothMethods(t, func(_ *testing.T, h *host) {
		h.Do(otherRepository + repository + `echo 'from the template' > ~/message; echo 'my signature' > ~/signature; global() { git config --global "$@"; }
			global commit.template '~/message'; global trailer.t.key Ticket; global format.signOff true; global format.signatureFile ~/signature
			global url.$HOME/.insteadOf work:; global url.git@example.com:.insteadOf https://example.com/
			global url.https://me:` + canary + `@example.org/.insteadOf https://example.org/; global "url.https://example.net/?key=` + canary + `.insteadOf" net:`)
		h.Set("NULLRAY_SANDBOX_EXTRA_RO=~/main")
		h.Must(`echo b > a.txt; GIT_EDITOR='sed -i 1s/^/edited-/' git commit -qa; git commit -q --amend --no-edit --trailer t=5; git format-patch -1 --stdout`,
			"edited-from the template", "Ticket: 5", "Signed-off-by", "my signature")
		h.Must("git ls-remote work:main; git ls-remote --get-url https://example.com/r; git config -l", "refs/heads/main", "https://example.com/r", "!"+canary)
		h.Do("git config --global commit.template .message; echo 'of the project' > .message")
		h.Must("GIT_EDITOR='sed -i 1s/^/edited-/' git commit --allow-empty", "edited-of the project")
	})
}

func TestW11ACauseIsNamedHoweverTheToolPutsIt(t *testing.T) {
	t.Parallel()
	in(t, setups.Both, func(t *testing.T, h *host) {
		h.Do(repository + dotenv + "git clone -q . ~/lib; mkdir ~/target")
		for script, want := range map[string]string{
			"git clone " + h.Path("lib") + " copy": "lib is outside the jail's grants",
			"env $(cat .env | xargs) true":         "begins with a comment",
			"export $(cat .env | xargs)":           "begins with a comment",
			`printf 'error: failed to open: ` + h.Path("target/.lock") + `\n\nCaused by:\n  Permission denied (os error 13)\n'; false`: "NULLRAY_SANDBOX_EXTRA_RW",
			"echo 'connect ENETUNREACH 192.0.2.1:443'; false":                                                                          "NULLRAY_SANDBOX_HOSTS",
		} {
			out, _ := h.Try(script)
			setups.Contains(t, out, want)
		}
	})
}

func TestW1NoEditorWaitsForTheModel(t *testing.T) {
	t.Parallel()
	in(t, setups.Both, func(t *testing.T, h *host) {
		h.Do(repository)
		h.Set("GIT_EDITOR=sed -i 1s/^/edited-/")
		h.Must("git commit -q --amend; git log -1 --format=%s", "edited-")
		_, told := converseWith(h, func(int) {}, scripted.Shell("git commit -q --amend && git log -1 --format=subject:%s"))
		setups.Contains(t, told[0], "subject:edited-", "!edited-edited")
	})
}
