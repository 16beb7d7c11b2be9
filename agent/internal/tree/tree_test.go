package tree

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func unignored(t rapid.TB, d *Dir) (paths []string) {
	defer d.Close()
	for _, e := range d.Entries {
		switch {
		case e.Name == ".git" || d.Ignores(e):
		case e.Kind == Folder:
			sub, err := d.Sub(e.Name)
			if err != nil {
				t.Fatal(err)
			}
			paths = append(paths, unignored(t, sub)...)
		default:
			paths = append(paths, d.Path+e.Name)
		}
	}
	return paths
}

func open(t rapid.TB, path string) *Dir {
	top, err := os.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer top.Close()
	d, err := Open(top)
	if err != nil {
		t.Fatal(err)
	}
	return d
}

func git(t rapid.TB, dir string, args ...string) string {
	cmd := exec.Command("git", args...)
	cmd.Dir, cmd.Env = dir, []string{"GIT_CONFIG_NOSYSTEM=1"}
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("git %v: %v", args, err)
	}
	return string(out)
}

func write(t rapid.TB, path, text string) {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
}

func TestIgnoresWhatGitIgnores(t *testing.T) {
	top := t.TempDir()
	git(t, top, "init", "-q")
	for _, folder := range []string{"", "a/", "a/b/", "a/b/a/", "b/", "x.d/"} {
		for _, name := range []string{"x.o", "x.c", "1", "{x}", "s ", "#h", "!n"} {
			write(t, filepath.Join(top, folder, name), "")
		}
	}
	part := rapid.SampledFrom([]string{"a", "b", "*", "**", "*.o", "x.*", "x.[oc]", "x.[!o]", "?", "[[:digit:]]", "{x}", `s\ `, `\#h`, `\!n`, "#h"})
	line := rapid.Custom(func(t *rapid.T) string {
		return rapid.SampledFrom([]string{"", "", "!", "/", "!/"}).Draw(t, "start") +
			strings.Join(rapid.SliceOfN(part, 1, 3).Draw(t, "parts"), "/") +
			rapid.SampledFrom([]string{"\n", "\r\n", "/\n", "  \n"}).Draw(t, "end")
	})
	rapid.Check(t, func(t *rapid.T) {
		for _, file := range []string{".gitignore", "a/.gitignore", ".git/info/exclude"} {
			write(t, filepath.Join(top, file), "\ufeff"+strings.Join(rapid.SliceOfN(line, 0, 4).Draw(t, file), ""))
		}
		want := strings.FieldsFunc(git(t, top, "ls-files", "-zo", "--exclude-standard"), func(r rune) bool { return r == 0 })
		got := unignored(t, open(t, top))
		if slices.Sort(got); !slices.Equal(got, want) {
			t.Fatalf("got %q\nwant %q", got, want)
		}
	})
}

func TestFollowsNoSymlink(t *testing.T) {
	top, outside := t.TempDir(), t.TempDir()
	write(t, filepath.Join(outside, "sub/file"), "")
	if err := os.Symlink(outside, filepath.Join(top, "link")); err != nil {
		t.Fatal(err)
	}
	d := open(t, top)
	defer d.Close()
	if _, err := d.Sub("link"); err == nil {
		t.Error("Sub followed a symlink")
	}
	if _, err := OpenBeneath(d.FD(), "link/sub"); err == nil {
		t.Error("OpenBeneath followed a symlink")
	}
}
