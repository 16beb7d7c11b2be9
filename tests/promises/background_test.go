package promises

import (
	"slices"
	"strconv"
	"strings"
	"testing"

	"nullray/tests/harness"
	"nullray/tests/scripted"
	"nullray/tests/setups"
)

// awaitHidden ends once a file reads as its stand-in, which no later command brings about.
func awaitHidden(file string) string {
	return "touch started; until grep -qs hidden " + file + "; do sleep 0.01; done; touch guarded"
}

func TestS3ANewSecretIsHiddenFromTheBackground(t *testing.T) {
	for name, c := range map[string]struct {
		task       scripted.Reply
		save       string
		foreground bool
	}{
		"a task":           {task: use("run_shell", `{"command":%q,"background":true}`, awaitHidden("new.key")), save: "echo $C > new.key"},
		"a new folder":     {task: scripted.Shell("(" + awaitHidden("a/b/.env") + ") &> /dev/null &"), save: "mkdir -p a/b; echo $C > a/b/.env"},
		"a moved folder":   {task: scripted.Shell("(" + awaitHidden("a/.env") + ") &> /dev/null &"), save: "mkdir ~/a; echo $C > ~/a/.env; mv ~/a ."},
		"a busy cell":      {task: scripted.Shell("(" + awaitHidden("new.key") + ") &> /dev/null &"), save: "echo $C > new.key", foreground: true},
		"a file untracked": {task: scripted.Shell("(" + awaitHidden("tracked.key") + ") &> /dev/null &"), save: "git rm -q --cached tracked.key"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			in(t, setups.Both, func(t *testing.T, h *host) {
				h.Do(repository + dotenv + "echo open > tracked.key; git add tracked.key")
				h.Write("save", "C="+canary+"; "+c.save)
				next := scripted.Shell("true")
				if c.foreground {
					next = scripted.Shell("touch busy; until [ -e guarded ]; do sleep 0.01; done")
					user := h.Outside("until [ -e busy ]; do sleep 0.01; done; . ./save")
					if err := user.Start(); err != nil {
						t.Fatal(err)
					}
					defer func() { _ = user.Process.Kill(); _ = user.Wait() }()
				}
				converseWith(h, func(step int) {
					if step == 1 && !c.foreground {
						waitFor(h, "started")
						h.Do(". ./save")
						waitFor(h, "guarded")
					}
				}, c.task, next)
				waitFor(h, "guarded")
			})
		})
	}
}

func TestS3TheMediatorNeverShowsANewSecretToATask(t *testing.T) {
	t.Parallel()
	const reader = `echo own > own.key; sleep 0.2; cp own.key copy; touch started
		until [ -e saved ]; do for f in own.key {1..5}.key a/b/.env key.pem; do read -r line < $f && echo "$line"; done; done 2> /dev/null | uniq > seen
		cat cert.pem >> seen; touch ended`
	in(t, []setups.Setup{setups.UserDocker, setups.RootDocker}, func(t *testing.T, h *host) {
		h.Do(repository)
		converseWith(h, func(step int) {
			if step == 1 {
				waitFor(h, "started")
				h.Do("C=" + canary + `; for n in {1..5}; do echo $C > $n.key; sleep 0.1; done; mkdir -p a/b; echo $C > a/b/.env
					echo "$C PRIVATE KEY" > ~/key.pem; mv ~/key.pem .; echo certificate > cert.pem; sleep 0.1; touch saved`)
				waitFor(h, "ended")
			}
		}, use("run_shell", `{"command":%q,"background":true}`, reader))
		setups.Contains(t, h.Read("project/seen"), "certificate", "!"+canary)
		setups.Contains(t, h.Read("project/copy"), "own")
	})
}

func TestS3WhatStaysReadableBesideTheBackground(t *testing.T) {
	t.Parallel()
	in(t, setups.Both, func(t *testing.T, h *host) {
		h.Do(repository + dotenv)
		_, told := converseWith(h, func(step int) {
			if step == 1 {
				h.Do("touch go")
				waitFor(h, "read")
			}
		}, scripted.Shell("echo own > made.key; (until [ -e go ]; do sleep 0.01; done; cp made.key copy; mv copy read; sleep 100) &> /dev/null & echo $! > pid"),
			use("write_file", `{"path":".env.local","content":"written"}`), scripted.Shell("cat .env.local made.key; kill $(cat pid) && echo alive"))
		setups.Contains(t, h.Read("project/read"), "own")
		setups.Contains(t, told[2], "writtenown\nalive")
	})
}

func TestS1AHardLinkEndsWhatCouldWriteThroughIt(t *testing.T) {
	t.Parallel()
	h := tools.New(t, setups.UserNamespaces)
	_, told := converseWith(h, func(step int) {
		if step == 1 {
			h.Do("echo original > ~/file; ln ~/file .")
		}
	}, scripted.Shell("(until [ -e go ]; do sleep 0.01; done; echo more >> file) &> /dev/null &"), scripted.Shell("touch go; sleep 0.1"))
	setups.Contains(t, told[1]+h.Read("file"), "got a hard link outside", "!more")
}

func TestS17HardLinksWithNoListener(t *testing.T) {
	t.Parallel()
	in(t, []setups.Setup{setups.NoListener, setups.NamespacesNoListener}, func(t *testing.T, h *host) {
		h.Set("NULLRAY_SANDBOX=warn")
		h.Must("echo works", "works", "!hard link")
		h.Do("touch ~/file; ln ~/file .")
		h.Must("echo works", "works", "S1 S16 (with no seccomp listener")
		h.Set("NULLRAY_SANDBOX=strict")
		out, _ := setups.Run(t, h.Shell("echo works"))
		setups.Contains(t, out, "hard link", "!works")
	})
}

const (
	saves = 100
	// saver renames a file that holds the time into place. Its argument names each save.
	saver = `
import os, sys, time
for n in range(100):
    time.sleep(0.15)
    with open("../next", "w") as f: f.write(str(time.monotonic_ns()))
    os.rename("../next", sys.argv[1].format(n))
time.sleep(0.15); open("done", "w")`
	// reader prints, for each save that it could read, how long after the save it last did.
	reader = `
import os, sys, time
late, n = {}, 0
open("started", "w")
while not os.path.exists("done"):
    now = time.monotonic_ns()
    try: saved = open(sys.argv[1].format(n)).read()
    except OSError: continue
    if saved[:1].isdigit(): late[saved] = now - int(saved)
    else: n += 1
print(*late.values())`
)

// BenchmarkWindow measures for how long a task that does nothing else can read a secret that the user saves.
func BenchmarkWindow(b *testing.B) {
	for _, setup := range setups.Both {
		for kind, name := range map[string]string{"replaced": ".env", "new": "{}.key"} {
			b.Run(setup.Name+"/"+kind, func(b *testing.B) {
				harness.Need(b, "python3")
				h := tools.New(b, setup)
				h.Do(dotenv)
				h.Write("saver.py", saver)
				h.Write("reader.py", reader)
				converseWith(h, func(step int) {
					if step == 1 {
						waitFor(h, "started")
						h.Do("python3 saver.py " + name)
						waitFor(h, "late")
					}
				}, scripted.Shell("(python3 reader.py "+name+" > part; mv part late) &> /dev/null &"))
				late := make([]float64, saves)
				for i, field := range strings.Fields(h.Read("project/late")) {
					late[i], _ = strconv.ParseFloat(field, 64)
				}
				slices.Sort(late)
				b.ReportMetric(late[saves/2]/1e6, "median-ms")
				b.ReportMetric(late[saves-1]/1e6, "worst-ms")
			})
		}
	}
}
