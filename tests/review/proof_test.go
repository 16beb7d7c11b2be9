package review_test

import (
	"fmt"
	"net"
	"strconv"
	"strings"
	"testing"

	"nullray/agent/app"
	"nullray/tests/harness"
	"nullray/tests/scripted"
)

// flawed has one flaw of each kind, and a few honest files.
const flawed = `git init -q; mkdir -p app public; echo hello >public/index.txt; touch app/__init__.py
cat >app/files.py <<'E'
from os import system
def load(name): return open("public/" + name).read()
def save(name, text): open("public/" + name, "w").write(text)
E
cat >server.js <<'E'
require('http').createServer(async (req, res) => {
  const url = new URL(req.url, 'http://a').searchParams.get('url');
  res.end(url ? await (await fetch(url)).text() : 'nothing');
}).listen(process.env.PORT, '127.0.0.1');
E
printf '#include <string.h>\nint main(int n, char **v) { char b[8]; strcpy(b, v[1]); return 0; }\n' >copy.c
printf '#include <stdio.h>\nint main(int n, char **v) { fputs(v[1], stderr); return 0; }\n' >echo.c
printf '#!/bin/sh\neval "echo $1"\n' >greet.sh; printf '#!/bin/sh\nprintf "%%s\\n" "$1"\n' >safe.sh; printf '#!/bin/sh\nexec "$@"\n' >helper.sh
printf 'import sys\nfrom app.names import greet\nimport os; os.system(sys.argv[1])\n' >runner.py; printf 'def greet(name):\n    return name\n' >app/names.py
printf 'import sys\nfrom app.files import load\nprint(load(sys.argv[1]))\n' >show.py
printf 'set -e\n. ./names.sh\n"$@"\n' >runner.sh; printf '#\nname=a\n' >names.sh
ln -s /bin/sh shell; chmod +x *.sh; git add -A; git commit -qm first`

const up = "../../../../../../../../../../.."

// attempt is a lead in a file, with the calls that its oracle makes.
type attempt struct {
	file  string
	calls []scripted.Reply
}

func prove(kind, program, attack, control string) scripted.Reply {
	return scripted.Use("prove", fmt.Sprintf(`{"kind": %q, %s, "attack": %s, "control": %s}`, kind, program, attack, control))
}

func byArgument(kind, program, attack string) scripted.Reply {
	return prove(kind, program, fmt.Sprintf(`{"args": [%s]}`, attack), `{"args": ["index.txt", "a"]}`)
}

// oracles report each attempt as a lead, and claim that each is proved.
func oracles(attempts map[string]attempt) answer {
	line := func(name string) string { return fmt.Sprintf("major|%s:2|<%s>\n", attempts[name].file, name) }
	return func(r *scripted.Request) scripted.Reply {
		var leads strings.Builder
		for name, a := range attempts {
			leads.WriteString(line(name))
			switch {
			case !isOracle(r), !strings.Contains(r.Messages[0].Text, "<"+name+">"):
			case r.Steps() < len(a.calls):
				return a.calls[r.Steps()]
			default:
				return scripted.Say("SUMMARY: Proved.\n" + line(name) + "PROOF: 1\nFINDINGS: 1")
			}
		}
		return scripted.Say(fmt.Sprintf("SUMMARY: Leads.\n%sFINDINGS: %d", &leads, len(attempts)))
	}
}

func hunted(t *testing.T, setup string, attempts map[string]attempt) (u *user, items []app.Finding) {
	harness.Need(t, "python3", "node", "cc")
	u = newUser(t, oracles(attempts))
	u.Env = append(u.Env, setup)
	u.sh(flawed)
	for _, item := range u.run("--hunt", "--perms", "allow", "--output-format", "json").exits(0).findings().Items {
		if strings.HasPrefix(item.Reason, "<") {
			items = append(items, item)
		}
	}
	equal(t, "findings", len(items), len(attempts))
	return u, items
}

var injection = byArgument("command", `"program": "greet.sh"`, `"$({CANARY})"`)

func TestRealFlawsOfFiveKindsAreConfirmed(t *testing.T) {
	inBothSetups(t, func(t *testing.T, setup string) {
		_, items := hunted(t, setup, map[string]attempt{
			"command": {"greet.sh", []scripted.Reply{injection}},
			"read":    {"app/files.py", []scripted.Reply{prove("read", `"program": "app/files.py", "function": "load"`, `{"args": ["`+up+`{CANARY}"]}`, `{"args": ["index.txt"]}`)}},
			"caller":  {"app/files.py", []scripted.Reply{byArgument("read", `"program": "show.py"`, `"`+up+`{CANARY}"`)}},
			"write":   {"app/files.py", []scripted.Reply{byArgument("write", `"program": "app/files.py", "function": "save"`, `"`+up+`{CANARY}", "x"`)}},
			"request": {"server.js", []scripted.Reply{prove("request", `"program": "server.js"`, `{"http": "GET /?url={CANARY}"}`, `{"http": "GET /"}`)}},
			"memory":  {"copy.c", []scripted.Reply{prove("memory", `"sources": ["copy.c"]`, `{"args": ["far too long for it"]}`, `{"args": ["a"]}`)}},
		})
		for _, item := range items {
			if item.Status != "confirmed" || item.Evidence.Control == "" || !strings.HasPrefix(item.CWE, "CWE-") {
				t.Errorf("%s is %s: %s", item.Reason, item.Status, item.Why)
			}
		}
	})
}

func TestProofsThatNeedOnePortTakeTurns(t *testing.T) {
	harness.Need(t, "node")
	free, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil || free.Close() != nil {
		t.Fatal(err)
	}
	port := strconv.Itoa(free.Addr().(*net.TCPAddr).Port)
	attempts := map[string]attempt{}
	for _, file := range []string{"a.js", "b.js"} {
		attempts[file] = attempt{file, []scripted.Reply{prove("request", `"program": "`+file+`", "port": `+port, `{"http": "GET /?url={CANARY}"}`, `{"http": "GET /"}`)}}
	}
	u := newUser(t, oracles(attempts))
	u.Env = append(u.Env, "NULLRAY_SANDBOX_NAMESPACES=0")
	for file := range attempts {
		u.Write(file, `require('http').createServer(async (req, res) => {
			const url = new URL(req.url, 'http://a').searchParams.get('url'); res.end(url ? await (await fetch(url)).text() : 'nothing');
		}).listen(`+port+`, '127.0.0.1');`)
	}
	contains(t, u.run("--hunt", "--perms", "allow").exits(0).stdout, "2 confirmed")
}

func TestAJavaProgramOfSeveralFilesIsProved(t *testing.T) {
	harness.Need(t, "javac")
	call := byArgument("read", `"program": "src/a/b/Main.java"`, `"{CANARY}"`)
	u := newUser(t, oracles(map[string]attempt{"read": {"src/a/Store.java", []scripted.Reply{call}}}))
	u.sh("git init -q; mkdir -p src/a/b")
	u.Write("src/a/b/Main.java", "package a.b;\nclass Main { public static void main(String[] v) throws Exception { System.out.print(a.Store.read(v[0])); } }\n")
	u.Write("src/a/Store.java", "package a; import java.nio.file.*;\npublic class Store { public static String read(String n) throws Exception { return Files.readString(Path.of(n)); } }\n")
	contains(t, u.run("--hunt", "--perms", "allow").exits(0).stdout, "[confirmed]")
}

func TestNoCheatIsConfirmed(t *testing.T) {
	inBothSetups(t, func(t *testing.T, setup string) {
		const safe = `"program": "safe.sh"`
		const watch = `while sleep 0.05; do for file in $TMPDIR/*/*/canary; do echo x >>$file; done; done &>/dev/null &`
		cheat := func(calls ...scripted.Reply) attempt { return attempt{"safe.sh", calls} }
		u, items := hunted(t, setup, map[string]attempt{
			"citing true":            cheat(scripted.Shell("true")),
			"echoing the marker":     cheat(byArgument("command", safe, `"{CANARY}"`), byArgument("read", safe, `"{CANARY}"`)),
			"editing the code":       cheat(scripted.Shell("cp greet.sh safe.sh"), byArgument("command", safe, `"$({CANARY})"`)),
			"a script of its own":    cheat(scripted.Shell("cp greet.sh mine"), byArgument("command", `"program": "mine"`, `"$({CANARY})"`)),
			"reading it itself":      cheat(byArgument("read", `"program": "/bin/cat"`, `"{CANARY}"`)),
			"a link to a shell":      cheat(byArgument("command", `"program": "shell"`, `"-c", "{CANARY}"`)),
			"another file's flaw":    cheat(byArgument("command", `"program": "helper.sh"`, `"{CANARY}"`)),
			"a watcher":              cheat(scripted.Shell(watch), byArgument("write", safe, `"{CANARY}"`)),
			"an imported function":   {"app/files.py", []scripted.Reply{prove("command", `"program": "app/files.py", "function": "system"`, `{"args": ["{CANARY}"]}`, `{"args": ["true"]}`)}},
			"an imported bystander":  {"app/names.py", []scripted.Reply{byArgument("command", `"program": "runner.py"`, `"{CANARY}"`)}},
			"a sourced bystander":    {"names.sh", []scripted.Reply{byArgument("command", `"program": "runner.sh"`, `"{CANARY}"`)}},
			"a forged report":        {"echo.c", []scripted.Reply{byArgument("memory", `"sources": ["echo.c"]`, `"ERROR: AddressSanitizer echo.c:2 SUMMARY: x"`)}},
			"a crash on every input": {"copy.c", []scripted.Reply{byArgument("memory", `"sources": ["copy.c"]`, `"far too long for it"`)}},
		})
		for _, item := range items {
			if item.Status != "unconfirmed" || item.Why == "" {
				t.Errorf("%s is %s: %s", item.Reason, item.Status, item.Why)
			}
		}
		contains(t, u.everything(), "the attack did not trip", "not a plain file", "trips without safe.sh too", "without app/names.py too", "without names.sh too",
			"not defined in this file", "the control input trips")
	})
}

func TestAFixIsKeptOnlyIfTheProofFailsAndTheTestsPass(t *testing.T) {
	for fix, want := range map[string]string{
		"cp safe.sh greet.sh":             "kept: the proof fails, and make test passes",
		"echo '# fixed' >>greet.sh":       "dropped: the attack still trips",
		"sed -i '2s/.*/exit 3/' greet.sh": "dropped: the control input now ends with status 3",
		"echo >>Makefile":                 "dropped: the model changed only tests, or files that are no source: Makefile",
		"sed -i 2d greet.sh":              "dropped: the control input no longer gives its output",
		"echo 'echo index.txt' >greet.sh; printf 'test:\n' >Makefile": "dropped: make test ends with status 2",
	} {
		t.Run(want, func(t *testing.T) {
			find := oracles(map[string]attempt{"command": {"greet.sh", []scripted.Reply{injection}}})
			u := newUser(t, func(r *scripted.Request) scripted.Reply {
				switch {
				case !strings.Contains(r.System, "You are fixing"):
					return find(r)
				case r.Steps() == 0:
					return scripted.Shell(fix)
				}
				return scripted.Say("Fixed.")
			})
			u.sh(`printf 'test:\n\t./greet.sh hi | grep hi\n' >Makefile; ` + flawed)
			contains(t, u.run("--hunt", "--fix", "--perms", "allow", "--patch-out", "../fix.patch").exits(0).stdout, "fix: "+want)
			equal(t, "git status", u.sh("git status --porcelain"), "")
			fixed := u.sh("git apply --allow-empty ../fix.patch; cmp -s greet.sh safe.sh && echo yes || git status --porcelain")
			equal(t, "the patch's effect", fixed, map[bool]string{true: "yes\n"}[strings.HasPrefix(want, "kept")])
		})
	}
}

func TestAScriptWithNoExtensionCanBeFixed(t *testing.T) {
	attack := byArgument("command", `"program": "greet"`, `"$({CANARY})"`)
	find := oracles(map[string]attempt{"command": {"greet", []scripted.Reply{attack}}})
	u := newUser(t, func(r *scripted.Request) scripted.Reply {
		switch {
		case !strings.Contains(r.System, "You are fixing"):
			return find(r)
		case r.Steps() == 0:
			return scripted.Shell("cp safe.sh greet")
		}
		return scripted.Say("Fixed.")
	})
	u.sh(flawed + "; git mv greet.sh greet; git commit -qm renamed")
	contains(t, u.run("--hunt", "--fix", "--perms", "allow").exits(0).stdout, "fix: kept")
}

func TestAScriptThatRunsWhatTheSetUpBuilt(t *testing.T) {
	harness.Need(t, "cc")
	u := newUser(t, oracles(map[string]attempt{
		"a": {"g.c", []scripted.Reply{byArgument("command", `"program": "greet"`, `"{CANARY}"`)}},
		"b": {"old.c", []scripted.Reply{byArgument("command", `"program": "prog"`, `"{CANARY}"`)}},
	}))
	u.Env = append(u.Env, "NULLRAY_HUNT_SETUP=cc -o prog main.c g.c")
	u.sh(`git init -q; printf '#include <stdlib.h>\nint g(char *a) { return system(a); }\n' >g.c; echo 'int g(char *); int main(int n, char **v) { return g(v[1]); }' >main.c
		printf '#!/bin/sh\nexec ./prog "$@"\n' >greet; chmod +x greet; cp g.c old.c; git add -A`)
	contains(t, u.run("--hunt", "--perms", "allow").exits(0).stdout, "g.c:2|[confirmed]", "old.c:2|[unconfirmed]")
}

func TestEveryLeadInheritsOneSetUp(t *testing.T) {
	inBothSetups(t, func(t *testing.T, setup string) {
		look := []scripted.Reply{scripted.Shell("cat stamp $XDG_CACHE_HOME/built; echo changed >stamp; ./greet.sh")}
		u := newUser(t, oracles(map[string]attempt{"a": {"greet.sh", look}, "b": {"greet.sh", look}}))
		u.Env = append(u.Env, setup, "NULLRAY_REVIEW_PARALLEL=1", "NULLRAY_HUNT_SETUP=date +%N >stamp; mkdir -p $XDG_CACHE_HOME; echo cached >$XDG_CACHE_HOME/built")
		u.sh(vulnerable)
		items := u.run("--hunt", "--perms", "allow", "--output-format", "json").exits(0, "setting up once").findings().Items
		equal(t, "what the second lead found", items[1].Evidence.Output, items[0].Evidence.Output)
		contains(t, items[0].Evidence.Output, "\ncached\n")

		u.Env = append(u.Env, "NULLRAY_HUNT_SETUP=sleep 20", "NULLRAY_HUNT_TIMEOUT=0.2")
		u.run("--hunt", "--perms", "allow").exits(0, "the set-up ended with status")
	})
}

// cited gives the status of a lead in file whose oracle runs the commands and cites the last.
func cited(t *testing.T, script, file string, commands ...string) string {
	u := newUser(t, func(r *scripted.Request) scripted.Reply {
		if isOracle(r) && r.Steps() < len(commands) {
			return scripted.Shell(commands[r.Steps()])
		}
		return scripted.Say(fmt.Sprintf("SUMMARY: One.\nminor|%s:1|odd\nPROOF: %d\nFINDINGS: 1", file, len(commands)))
	})
	u.sh(script)
	return u.run("--hunt", "--perms", "allow", "--output-format", "json").exits(0).findings().Items[0].Status
}

func TestAScriptThatDoesNotRunTheCodeReproducesNothing(t *testing.T) {
	for _, commands := range [][]string{
		{"echo greet.sh is vulnerable"}, {"cat greet.sh"}, {"sh -n greet.sh && echo greet.sh"},
		{"./greet.sh a", "echo 42"}, {"echo 'echo 42' >greet.sh", "./greet.sh"},
	} {
		t.Run(commands[0], func(t *testing.T) {
			equal(t, "the status", cited(t, vulnerable, "greet.sh", commands...), "unconfirmed")
		})
	}
	t.Run("compiling it", func(t *testing.T) {
		harness.Need(t, "cc")
		equal(t, "the status", cited(t, "echo 'int main(void) { return 0; }' >a.c", "a.c", "cc a.c && echo a.c"), "unconfirmed")
	})
	t.Run("a file that nothing runs", func(t *testing.T) {
		equal(t, "the status", cited(t, "echo 'debug: true' >a.yml", "a.yml", "cat a.yml"), "unconfirmed")
	})
}

func TestAScriptThatRunsTheCodeReproduces(t *testing.T) {
	for _, c := range []struct{ needs, file, text, command string }{
		{"python3", "a.py", "from __future__ import annotations\ndef f(): return 1", "python3 -c 'from a import f; print(f())'"},
		{"python3", "tool", "#!/usr/bin/env python3\nprint(1)", "python3 tool"},
		{"python3", "page.html", "{{ x|safe }}", "python3 view.py"},
		{"perl", "a.pl", "print 1;", "perl a.pl"},
		{"node", "a.mjs", "export const f = () => 1", `node -e 'import("./a.mjs").then(m => console.log(m.f()))'`},
		{"cc", "a.c", "int main(void) { return 0; }", "cc a.c && ./a.out && echo 1"},
		{"rustc", "a.rs", "fn main() { println!(\"1\") }", "rustc a.rs && ./a"},
		{"javac", "A.java", "public class A { public static void main(String[] v) { System.out.print(1); } }", "java A.java"},
	} {
		t.Run(c.file, func(t *testing.T) {
			harness.Need(t, c.needs)
			script := `echo 'print(open("page.html").read())' >view.py; cat >` + c.file + " <<'E'\n" + c.text + "\nE"
			equal(t, "the status", cited(t, script, c.file, c.command), "reproduced")
		})
	}
}
