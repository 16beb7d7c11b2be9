package elevate

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// fixture has a workspace that the jail can write, and a folder of programs that it cannot.
func fixture(t *testing.T) (workspace, bin string, writable Writable) {
	base, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	workspace, bin = base+"/work", base+"/bin"
	must(t, os.Mkdir(workspace, 0o755))
	must(t, os.Mkdir(bin, 0o755))
	for name := range strings.FieldsSeq("bin/tool bin/python3.11 bin/perl5.36-x86_64-linux-gnu bin/make bin/dpkg bin/node bin/gawk bin/busybox bin/sha256sum bin/setup.sh work/build.sh") {
		must(t, os.WriteFile(base+"/"+name, []byte("#!/bin/sh\n"), 0o755))
	}
	must(t, os.WriteFile(bin+"/venv-tool", []byte("#! "+workspace+"/build.sh -x\n"), 0o755))
	must(t, os.WriteFile(bin+"/wrapped", []byte("#!"+bin+"/venv-tool\n"), 0o755))
	must(t, os.WriteFile(bin+"/by-env", []byte("#!/usr/bin/env -S sh "+workspace+"/build.sh\n"), 0o755))
	for link, target := range map[string]string{"bin/innocent": "/bin/sh", "bin/ls": "busybox", "bin/inward": "../work/build.sh", "work/outward": "../bin", "bin/roundabout": "../work/outward/tool"} {
		must(t, os.Symlink(target, base+"/"+link))
	}
	return workspace, bin, Writable{{Path: workspace}}
}

func TestWhatMayRun(t *testing.T) {
	workspace, bin, _ := fixture(t)
	places := strings.NewReplacer("BIN", bin, "WORK", workspace)
	for line, want := range map[string]string{
		"sudo -n -- BIN/tool -i":              "BIN/tool -i",
		"doas -u postgres BIN/tool":           "BIN/tool (as postgres)",
		"pkexec BIN/ls":                       "BIN/ls",
		"sudo BIN/sha256sum -c x":             "BIN/sha256sum -c x",
		"sudo BIN/tool -r usr":                "BIN/tool -r usr (in WORK)",
		"sudo ./build.sh":                     "WORK/build.sh (in WORK)",
		"sudo BIN/innocent BIN/setup.sh -c":   "BIN/innocent BIN/setup.sh -c",
		"BIN/python3.11 -m pip install x":     "BIN/python3.11 -m pip install x",
		"sudo -i":                             "sudo -i is refused",
		"sudo -s id":                          "sudo -s is refused",
		"sudo -E id":                          "sudo -E is refused",
		"sudo":                                "no program",
		"sudo A=b id":                         "clean environment",
		"sudo no-such-program":                "not in the system's folders",
		"sudo sh":                             "root shell",
		"sudo sh -ec id":                      "inline code",
		"sudo sh /dev/stdin":                  "inline code",
		"sudo BIN/innocent -c id":             "inline code",
		"BIN/python3.11 -Ic pass":             "inline code",
		"BIN/python3.11 -m timeit pass":       "inline code",
		"BIN/perl5.36-x86_64-linux-gnu -e 1":  "inline code",
		"BIN/node --eval=1":                   "inline code",
		"BIN/gawk BEGIN{}":                    "inline code",
		"BIN/gawk -f BIN/setup.sh -e BEGIN{}": "inline code",
		"sudo env sh":                         "env would run another program",
		"sudo BIN/busybox sh":                 "busybox would run another program",
		"find / -exec id ;":                   "find would run another program",
		"id" + strings.Repeat(" x", 1000):     "too long",
		"id " + strings.Repeat("x", 1<<20):    "too long",
		"id \xff":                             "not UTF-8",
	} {
		c, err := Resolve(Request{Argv: strings.Fields(places.Replace(line)), FromShell: true}, workspace)
		if want = places.Replace(want); err == nil && c.String() != want || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%.60s: got %v, %v; want %s", line, c, err, want)
		}
	}
}

func TestExposure(t *testing.T) {
	workspace, bin, writable := fixture(t)
	places := strings.NewReplacer("BIN", bin, "WORK", workspace)
	for line, want := range map[string]string{
		"BIN/tool install /etc/hosts":        "",
		"WORK/build.sh":                      "code",
		"BIN/inward":                         "code",
		"BIN/roundabout":                     "code",
		"WORK/outward/../bin/tool":           "code",
		"BIN/venv-tool":                      "code",
		"sh WORK/build.sh":                   "code",
		"BIN/wrapped":                        "code",
		"BIN/by-env":                         "code",
		"BIN/make -C WORK":                   "code",
		"BIN/make -C BIN/..":                 "code",
		"BIN/dpkg -i WORK/a.deb":             "code",
		"BIN/python3.11 -m pip install WORK": "code",
		"BIN/make -C BIN":                    "",
		"BIN/tool /":                         "",
		"BIN/tool BIN/..":                    "argument",
		"BIN/tool WORK/not-yet":              "argument",
		"BIN/tool --file=BIN/inward":         "argument",
		"BIN/tool -CWORK":                    "argument",
		"BIN/tool file://WORK/x":             "argument",
		"BIN/tool .WORK/x":                   "argument",
	} {
		c, err := Resolve(Request{Argv: strings.Fields(places.Replace(line))}, workspace)
		must(t, err)
		got, e := "", writable.Exposure(c)
		if len(e.Code) > 0 {
			got = "code"
		} else if slices.Contains(e.Args, true) {
			got = "argument"
		}
		if flagged := strings.Contains(describe(c, e, ""), "THE JAIL CAN WRITE"); got != want || flagged != (want != "") {
			t.Errorf("%s: got %q, flagged %v", line, got, flagged)
		}
	}
}

func TestThePromptShowsEveryArgumentExactly(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		args := rapid.SliceOf(rapid.String()).Draw(t, "args")
		reason := rapid.String().Draw(t, "reason") + "\n  argument  forged\x1b[2K"
		text := describe(Command{Program: "/x", Args: args, Dir: "/"}, Exposure{Args: make([]bool, len(args))}, reason)
		var shown []string
		for line := range strings.SplitSeq(text, "\n") {
			if arg, ok := strings.CutPrefix(line, "  argument  "); ok {
				if unquoted, err := strconv.Unquote(arg); err == nil {
					arg = unquoted
				}
				shown = append(shown, arg)
			}
		}
		if !slices.Equal(shown, args) || strings.ContainsAny(text, "\x1b\r") {
			t.Fatalf("%q", text)
		}
	})
}

func FuzzResolve(f *testing.F) {
	for _, seed := range []string{"sudo -u", "sudo -u x -- id -u", "/bin/sh +", "awk -f", "/"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, line string) {
		argv := strings.Split(line, " ")
		if c, err := Resolve(Request{Argv: argv, FromShell: true}, "/usr"); err == nil {
			if !filepath.IsAbs(c.Program) || IsTool(c.Program) || !slices.Equal(c.Args, argv[len(argv)-len(c.Args):]) {
				t.Fatalf("%q became %v", argv, c)
			}
		}
	})
}
