package denied

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/bmatcuk/doublestar/v4"
	"pgregory.net/rapid"
)

func TestMatch(t *testing.T) {
	rules := Rules{{Rule: "pem", Base: "/w[1]", Glob: "**/*.pem"}, {Rule: "data", Base: "/w[1]/data", Glob: "**"}, {Rule: "top", Base: "/", Glob: "*.txt"}}
	for path, want := range map[string]string{
		"/w[1]/a.pem": "pem", "/w[1]/x/.y/a.pem": "pem", "/w1/a.pem": "", "/w[1]": "", "/w[1]/data": "data", "/w[1]/data/a/b": "data",
		"/w[1]/database": "", "/a.txt": "top", "/w[1]/a.txt": "", "pipe:[1]": "",
	} {
		if got := rules.Match(path); got != want {
			t.Errorf("%s: %q, want %q", path, got, want)
		}
	}
}

func TestTheSearchLeavesOutWhatCannotMatch(t *testing.T) {
	rules := Rules{{Rule: "r", Base: "/w", Glob: "a*/b/*.csv"}}
	for dir, want := range map[string]bool{"/": true, "/w": true, "/w/ab": true, "/w/ab/b": true, "/w/ab/b/c": false, "/w/c": false, "/usr": false} {
		if rules.MayHold(dir) != want {
			t.Errorf("%s: want %v", dir, want)
		}
	}
}

func checkIsReached(t interface{ Fatalf(string, ...any) }, glob, name string) {
	path, rules := filepath.Join("/w", name), Rules{{Rule: "r", Base: "/w", Glob: glob}}
	if !doublestar.ValidatePattern(glob) || rules.Match(path) == "" {
		return
	}
	for path != "/" {
		path = filepath.Dir(path)
		if !rules.MayHold(path) {
			t.Fatalf("%q matches %q, but %q would not be searched", glob, name, path)
		}
	}
}

func TestTheSearchReachesEveryMatch(t *testing.T) {
	joined := func(t *rapid.T, label, words string) string {
		return strings.Join(rapid.SliceOfN(rapid.SampledFrom(strings.Fields(words)), 1, 4).Draw(t, label), "/")
	}
	rapid.Check(t, func(t *rapid.T) {
		checkIsReached(t, joined(t, "glob", "a b * ** ? a* [ab] {a,b/a}"), joined(t, "name", "a b ab"))
	})
}

func FuzzTheSearchReachesEveryMatch(f *testing.F) {
	f.Add("{a/b,c}/*.csv", "a/b/x.csv")
	f.Add("**/a/**", "x/a/y")
	f.Fuzz(func(t *testing.T, glob, name string) {
		if len(glob)+len(name) < 60 {
			checkIsReached(t, glob, name)
		}
	})
}
