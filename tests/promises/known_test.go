package promises

import (
	"strings"
	"testing"

	"nullray/sandbox"
	"nullray/tests/scripted"
	"nullray/tests/setups"
)

func TestS3WhatCommandsKnowIsNoSecret(t *testing.T) {
	t.Parallel()
	in(t, []setups.Setup{setups.UserNamespaces, setups.RootNamespaces, setups.UserDocker, setups.RootDocker}, func(_ *testing.T, h *host) {
		h.Do(repository + dotenv + `mkdir fx old secrets data; echo fixture > fx/a.key; echo older > old/b.key; echo example > .env.example; git add fx old .env.example; git commit -qm more
			echo 'package old' > secrets/store.go; echo ` + canary + ` > secrets/token; echo notes > data/notes; mv old new
			echo 'mv fx testdata; cp .env.example .env.test; git commit -qam moved' > script`)
		h.Must("sh script")
		h.Must("echo made > made.key; echo more >> made.key; touch empty.key; sed -i s/made/Made/ made.key; sed -i s/old/new/ secrets/store.go; mkdir x; mv data x/secrets")
		h.Must("echo filled >> empty.key; cat testdata/a.key new/b.key .env.test made.key empty.key secrets/store.go x/secrets/notes secrets/token; git add -A; git status --short",
			"fixture\nolder\nexample\nMade\nmore\nfilled\npackage new\nnotes\n"+sandbox.StandIn, "testdata/a.key", "made.key", "!secrets/token")
		h.Do("git reset -q; echo " + canary + " >> made.key; echo " + canary + " > .env.test")
		h.Must("cat made.key .env.test .env", "!"+canary)
	})
}

func TestS3WhatTheUserSavesDuringACommandIsNotItsOwn(t *testing.T) {
	t.Parallel()
	in(t, setups.Both, func(t *testing.T, h *host) {
		user := h.Outside("until [ -e started ]; do sleep 0.01; done; echo " + canary + " | tee new.key >> own.key; touch saved")
		if err := user.Start(); err != nil {
			t.Fatal(err)
		}
		defer func() { _ = user.Process.Kill(); _ = user.Wait() }()
		// Making a second key has the cell take the content of the first.
		h.Must("echo own > own.key; : > other.key; touch started; until [ -e saved ]; do sleep 0.01; done; echo more | tee -a new.key own.key",
			"may be secrets", "new.key, own.key")
		h.Must("cat new.key own.key", "!"+canary)
	})
}

func TestS3ATaskKeepsItsOwnKey(t *testing.T) {
	t.Parallel()
	in(t, setups.Both, func(t *testing.T, h *host) {
		h.Write("serve", "echo own > tls.key; touch started; until [ -e go ]; do sleep 0.01; done; cp tls.key copy; mv copy read")
		_, told := converseWith(h, func(step int) {
			if step == 1 {
				waitFor(h, "started")
			}
		}, use("run_shell", `{"command":"sh serve","background":true}`), scripted.Shell("touch go; until [ -e read ]; do sleep 0.01; done; cat read tls.key"))
		setups.Contains(t, told[1], "own\nown")
	})
}

func TestS18AKeyThatCommandsMadeCanBeHadBack(t *testing.T) {
	t.Parallel()
	h := tools.New(t, setups.UserNamespaces)
	h.Must("echo made > made.key")
	converse(h, scripted.Shell("rm made.key && echo removed > done"))
	out, _ := setups.Run(t, h.Command("undo", "--yes"))
	setups.Contains(t, out+h.Read("project/made.key"), "create  made.key", "made\n")
}

func TestW1AStandInIsNeverCommitted(t *testing.T) {
	t.Parallel()
	in(t, []setups.Setup{setups.UserNamespaces, setups.RootNamespaces, setups.UserDocker}, func(t *testing.T, h *host) {
		h.Do(repository + dotenv + `echo 'git add -f .env; git stash -a; cat .env > copy; git add copy; /usr/bin/git hash-object -w copy
			cat .env > a.txt; git commit -qam changed; tar czf all.tgz .env; tar cf clean.tar script' > script`)
		out, _ := h.Try("sh script")
		setups.Contains(t, out, "kept from storing the stand-in", "all.tgz, copy", "!clean.tar")
		if stored := h.Do("git fsck; git cat-file --batch-all-objects --batch; cat .env"); strings.Contains(stored, "\n# hidden") || !strings.Contains(stored, canary) {
			t.Errorf("the repository and .env hold:\n%s", stored)
		}
		h.Must("git checkout -q a.txt; rm copy; echo b > b; ln b c; git add b c; git commit -qm next", "!nullray")
	})
}

func TestS3ACopyOfASecretIsItsStandIn(t *testing.T) {
	t.Parallel()
	in(t, []setups.Setup{setups.UserNamespaces, setups.UserDocker, setups.RootDocker}, func(_ *testing.T, h *host) {
		h.Do(repository + dotenv + `deep=$(printf '%0150d/' 1 2); mkdir -p $deep; echo ` + canary + ` > $deep/id_rsa`)
		h.Must(`set -e; cp .env ~/one; cp -r . ~/two; cp -a "$PWD" ~/three
			for copy in ~/one ~/two/.env ~/three/.env; do cmp .env $copy; test ! -x $copy; done
			test $(stat -c %s .env) = $(cat .env | wc -c)
			exec 3< .env; echo changed 2> /dev/null > /dev/fd/3 || true
			cp .env copy; cat .env ~/two/*/*/id_rsa`, sandbox.StandIn, "they are no backup", "!changed", "!"+canary)
	})
}

func TestS3AStandInFollowsTheUsersEdits(t *testing.T) {
	t.Parallel()
	in(t, []setups.Setup{setups.UserNamespaces, setups.RootNamespaces, setups.UserDocker}, func(t *testing.T, h *host) {
		h.Do(dotenv)
		edits := []string{"true", "echo ADDED=" + canary + " >> .env", "echo SAVED=" + canary + " > new; mv new .env", "echo KEY=" + canary + " > .env", "true"}
		show := scripted.Shell("cat .env; echo >> .env; mv .env moved")
		_, told := converseWith(h, func(step int) { h.Do(edits[step]) }, show, show, show, show)
		setups.Contains(t, told[1], "KEY=", "ADDED=")
		setups.Contains(t, told[2], "SAVED=", "!KEY=")
		setups.Contains(t, told[3], "KEY=", "!SAVED=")
		setups.Contains(t, strings.Join(told, "")+h.Read("project/moved"), "!"+canary)
	})
}
