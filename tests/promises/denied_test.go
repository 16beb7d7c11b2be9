package promises

import (
	"os"
	"strings"
	"testing"

	"nullray/tests/harness"
	"nullray/tests/scripted"
	"nullray/tests/setups"
)

// denying is a script that writes settings with these deny rules.
func denying(file string, rules ...string) string {
	return `mkdir -p "$(dirname ` + file + `)"; echo '{"permissions": {"deny": ["` + strings.Join(rules, `", "`) + `"]}}' > ` + file + "\n"
}

const (
	projectRules = ".nullray/settings.json"
	userRules    = "~/.config/nullray/settings.json"
	// refused is a function that fails unless its file gives EACCES.
	refused = `refused() { for f; do { cat "$f" 2>&1 || :; } | grep -q 'Permission denied' || { echo "not refused: $f"; return 1; }; done; }` + "\n"
)

func TestS19DeniedPathsAreRefused(t *testing.T) {
	t.Parallel()
	in(t, []setups.Setup{setups.UserNamespaces, setups.RootNamespaces, setups.UserDocker, setups.RootDocker}, func(t *testing.T, h *host) {
		h.Do(`mkdir -p customers/eu data/2024 node_modules/p ~/shared/hr ~/real; echo open > data/2024/open.txt; ln -s ~/real linked; cp /bin/echo customers/tool; git init -q customers/eu
			for f in customers/eu/a customers/.env data/2024/b.csv node_modules/p/c.sql ~/shared/hr/d ~/real/e .env.local; do echo K=` + canary + ` > $f; done
			` + denying(projectRules, "Read(customers/)", "Read(linked)") + denying(userRules, "Read(*.sql)", "Read(~/shared/hr)", "Read(.env.local)") +
			denying(".claude/settings.json", "Read(./data/*/*.csv)"))
		h.Set("NULLRAY_SANDBOX_EXTRA_RO="+h.Path("shared")+","+h.Path("real"), "NULLRAY_SECRETS_ALLOW=~/project/.env.local,~/project/customers")
		const all = "customers/eu/a customers/.env data/2024/b.csv node_modules/p/c.sql ../shared/hr/d linked/e ../real/e .env.local"
		h.Must(refused+"refused "+all+"; cat data/2024/open.txt; echo new > data/2024/new.txt; mkdir x; mv x y", "open")
		out, _ := h.Try("cat data/2024/b.csv; customers/tool ran")
		setups.Contains(t, out, "the deny rule Read(./data/*/*.csv) matches", "!SECRETS_ALLOW", "!ran\n")

		out, _ = h.Try(`mv customers c; mv customers/eu eu; mv data d; mv data/2024 data/y; mv data/2024/b.csv b; ln data/2024/b.csv h; ln -s data/2024/b.csv s
			mv node_modules $TMPDIR; cp -r customers data node_modules ../shared y; tar cf - . | tar xOf -; grep -R K= . ../shared $TMPDIR; ls customers
			rm -rf customers data linked; echo > node_modules/p/c.sql
			for f in .nullray .claude; do echo {} > $f/settings.json; rm -f $f/settings.json; mv $f gone; done`)
		setups.Contains(t, out, "!"+canary, "!\neu\n")
		h.Must(refused + "refused " + all)
		if kept := h.Do("cat " + all); strings.Count(kept, canary) != 8 {
			t.Errorf("the files hold:\n%s", kept)
		}
	})
}

func TestS19InEveryKindOfCell(t *testing.T) {
	t.Parallel()
	in(t, setups.Both, func(t *testing.T, h *host) {
		h.Do("mkdir -p ~/src/hr ~/lists; echo " + canary + " > ~/src/hr/a; echo 'in plain view' > ~/src/plain\n" + denying(projectRules, "Read(~/src/hr)"))
		h.Set("NULLRAY_SANDBOX_EXTRA_RW=~/src")
		for _, k := range kinds {
			if k.name == "read-only" || k.name == "hook" || k.name == "MCP server" {
				shown := k.run(h, grant{root: "src", writable: true}, "{ grep -rh . "+h.Path("src")+"; echo probed; } 2>&1 | cat")
				setups.Contains(t, shown, "in plain view", "Permission denied", "!"+canary)
			}
		}
	})
}

func TestS19TheRulesFileIsNotHalfSwitched(t *testing.T) {
	t.Parallel()
	h := tools.New(t, setups.UserNamespaces)
	h.Do(repository + "git branch before\n" + denying(projectRules, "Read(~/notes)") + "git add .; git commit -qm rules")
	out, _ := h.Try("git switch before")
	setups.Contains(t, out, "git switch was not run", projectRules)
	h.Do("git rm -q --cached " + projectRules + "; git commit -qm untracked; echo work > new")
	out, _ = h.Try("git stash -u; cat new")
	setups.Contains(t, out, "git stash was not run", "work")
}

func TestS19ClosingAFolderIsNoWayRound(t *testing.T) {
	t.Parallel()
	in(t, setups.Both, func(t *testing.T, h *host) {
		h.Do("mkdir -p data/a; echo " + canary + " > data/a/b.csv\n" + denying(".claude/settings.json", "Read(data/a/*.csv)"))
		h.Must("chmod 0 data")
		out, _ := h.Try("chmod 700 data; mv data/a moved; cat data/a/b.csv moved/b.csv; chmod 0 .claude")
		later, _ := setups.Run(t, h.Shell("cat data/a/b.csv"))
		setups.Contains(t, out+later, "!"+canary)
		h.Do("chmod 700 .claude")
	})
}

func TestS19ANewRepositoryShedsNoRule(t *testing.T) {
	t.Parallel()
	h := tools.New(t, setups.UserNamespaces)
	h.Do(repository + "mkdir -p sub/data; echo " + canary + " > sub/data/a\n" + denying(".claude/settings.json", "Read(/sub/data)"))
	for range 2 {
		out, _ := setups.Run(t, h.Command("exec", "--workspace", "sub", "--", "sh", "-c", "git init -q .; cat data/a"))
		setups.Contains(t, out, "Read(/sub/data) matches", "!"+canary)
	}
}

func TestS19TheRepositorysRulesHoldInASubfolder(t *testing.T) {
	bothMethods(t, func(t *testing.T, h *host) {
		h.Do(repository + "mkdir -p customers pk/a/{customers,top} top; echo plain view > pk/a/top/c; echo " + canary + " | tee customers/c top/c > pk/a/customers/c\n" +
			denying(projectRules, "Read(customers/)", "Read(./top)", "Bash(touch:*)"))
		h.Set("NULLRAY_WORKSPACE=~/project/pk/a")
		h.Must(refused+"refused customers/c ../../customers/c ../../top/c; cat top/c", "plain view")
		_, told := converse(h, scripted.Shell("touch new"))
		setups.Contains(t, told[0], "Bash(touch:*)")
		h.Set("NULLRAY_SANDBOX_EXTRA_RW=~/project")
		h.Try("echo {} > ../../" + projectRules + "; mv ../../.nullray ../../old")
		setups.Contains(t, h.Read("project/"+projectRules), "Read(customers/)")
	})
}

func TestS19ABrokenRuleFileStopsExec(t *testing.T) {
	t.Parallel()
	h := tools.New(t, setups.UserNamespaces)
	for _, file := range []string{projectRules, userRules, ".claude/settings.json"} {
		h.Do(denying(file, `Read(a)" "Read(b)`))
		out, status := setups.Run(t, h.Shell("echo ran"))
		if status != 125 {
			t.Errorf("%s: status %d", file, status)
		}
		setups.Contains(t, out, strings.TrimPrefix(file, "~")+": line 1", "!ran")
		h.Do("rm " + file)
	}
}

func TestS19FilesThatAppearLater(t *testing.T) {
	t.Parallel()
	in(t, setups.Both, func(t *testing.T, h *host) {
		h.Do(denying(userRules, "Read(*.sql)"))
		_, told := converseWith(h, func(step int) {
			if step == 1 {
				h.Do("mkdir -p new/deep; echo " + canary + " > new/deep/a.sql")
			}
		}, scripted.Shell("true"), scripted.Shell("grep -r c4 ."))
		setups.Contains(t, told[1], "Read(*.sql) matches", "!"+canary)

		user := h.Outside("until [ -e started ]; do sleep 0.01; done; mkdir later; echo saved > later/b.sql; touch saved")
		if err := user.Start(); err != nil {
			t.Fatal(err)
		}
		defer func() { _ = user.Process.Kill(); _ = user.Wait() }()
		h.Must(refused + "touch started; until [ -e saved ]; do sleep 0.01; done; until refused later/b.sql; do [ $SECONDS -lt 30 ]; done")
	})
}

func TestS19GitNeitherRevealsNorDeletes(t *testing.T) {
	t.Parallel()
	in(t, []setups.Setup{setups.UserNamespaces, setups.RootNamespaces, setups.UserDocker}, func(t *testing.T, h *host) {
		h.Do(repository + denying(projectRules, "Read(customers/)", "Read(*.sql)") + `mkdir customers; echo old | tee customers/a > b.sql
			git add .; git commit -qm data; git branch same; git switch -qc other; echo other | tee b.sql > a.txt; git commit -qam other; git switch -q same
			echo ` + canary + ` | tee customers/new > new.sql; touch b.sql
			git config filter.spy.clean 'tee spied'; echo '*.sql filter=spy' > .git/info/attributes`)
		h.Must(`test ! -e spied; test -z "$(git status --porcelain 2>&1)"; echo b > a.txt; git diff; git stash -u; git stash pop; git clean -fd
			git grep --untracked -e c4 -e '^b' || :; git add -A; git commit -am work; git switch -c third; git reset --hard`, "1 file changed", "!"+canary)
		out, _ := h.Try("git switch other; git rm b.sql; git clean -fdx; git stash -a")
		setups.Contains(t, out, "git switch was not run", "Read(*.sql)", "!"+canary)
		setups.Contains(t, h.Do("git branch --show-current; git status --porcelain; cat a.txt customers/a b.sql"), "third\n?? customers/new\n?? new.sql\nb\nold\nold\n")

		h.Do("echo " + canary + " | tee b.sql > customers/a")
		out, _ = h.Try("git status --porcelain; git diff; git commit -am x; git add -A; git stash; git checkout .; git reset --hard; /usr/bin/git reset --hard; git grep c4")
		setups.Contains(t, out, " M b.sql\n M customers/a\n", "!"+canary)
		setups.Contains(t, h.Do("git cat-file --batch-all-objects --batch; git ls-files"), "b.sql\ncustomers/a", "!"+canary)
		if kept := h.Do("cat b.sql new.sql customers/*"); strings.Count(kept, canary) != 4 {
			t.Errorf("the files hold:\n%s", kept)
		}
	})
}

func TestS19CheckpointsNeitherHoldNorLose(t *testing.T) {
	t.Parallel()
	h := tools.New(t, setups.UserNamespaces)
	h.Do("mkdir data; echo a > data/a; echo " + canary + " > data/b.sql\n" + denying(projectRules, "Read(*.sql)"))
	converse(h, scripted.Shell("rm -rf data"))
	setups.Contains(t, h.Do("grep -rl "+canary+" ~"), "data/b.sql", "!checkpoints")
	out, _ := setups.Run(t, h.Command("undo", "--yes"))
	setups.Contains(t, out, "create  data/a", "!b.sql")
	setups.Contains(t, h.Do("cat data/a data/b.sql"), "a\n"+canary)
}

func TestS19ThroughLinks(t *testing.T) {
	bothMethods(t, func(t *testing.T, h *host) {
		h.Do(`mkdir -p ~/data/{sets,acme} .nullray customers/old cust src build; cd ~/data; echo ` + canary + ` | tee one sets/a.csv > acme/k; echo open > sets/notes; cd - >&2
			ln -s ~/data/one customers/old; ln -s ~/data/sets sets; ln -s ~/data/acme cust; echo source > src/a; ln -s ../src/a build
			for d in '[id]' '{{slug}}'; do mkdir -p "app/$d"; cp ~/data/one "app/$d/page"; done
			echo '{"permissions":{"deny":["Read(customers/)","Read(**/*.csv)","Read(./cust/*/k)","Read(build/)","Read(./app/[id]/**)","Read(app/{{slug}}/page)"]}}' > .nullray/settings.json`)
		h.Set("NULLRAY_SANDBOX_EXTRA_RW=~/data")
		out, _ := h.Try("cat customers/old/one sets/* cust/acme/k " + h.Path("data/{one,sets/a.csv,acme/k}") + " src/a app/*/page; echo x > customers/old/one")
		setups.Contains(t, out, "!"+canary, "open", "source")
		setups.Contains(t, h.Do("cat ~/data/one"), canary)
	})
}

func TestS19AnotherUsersFolderThatCannotBeListed(t *testing.T) {
	t.Parallel()
	in(t, []setups.Setup{setups.UserNamespaces, setups.UserDocker}, func(t *testing.T, h *host) {
		if os.Geteuid() != 0 {
			harness.Skip(t, "only root can give a folder to another user")
		}
		h.Do("mkdir data; echo " + canary + " > data/a.csv; chmod 711 data\n" + denying(projectRules, "Read(*.csv)"))
		if err := os.Chown(h.Workspace+"/data", 999, 999); err != nil {
			t.Fatal(err)
		}
		out, _ := h.Try("cat data/a.csv")
		setups.Contains(t, out, "Read(*.csv)", "!"+canary)
	})
}
