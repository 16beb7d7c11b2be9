package guard

import (
	"path/filepath"
	"strings"
	"testing"

	"nullray/sandbox"
)

// kindAt is what the rules say of a path, worked out the slow way.
func kindAt(rules map[string]Kind, path string) (kind Kind) {
	for guarded, rule := range rules {
		if guarded == path || rule >= ReadOnly && strings.HasPrefix(path, guarded+"/") {
			kind = max(kind, rule)
		}
	}
	return kind
}

// FuzzRules holds a Set to kindAt, and to keeping each rule of a folder that is renamed.
func FuzzRules(f *testing.F) {
	f.Add("r/.git\nr/.git/config\nr/.env", uint8(0), "r/.git/config", "r", "s")
	f.Add("r/hooks\nr/hooks/a", uint8(1), "r/hooks/a/b", "r", "rr")
	f.Add("a\nab\na/b", uint8(2), "ab/c", "a", "x/y")
	f.Add(".env", uint8(2), ".env (deleted)", "x", "y")
	f.Fuzz(func(t *testing.T, names string, first uint8, name, from, to string) {
		inWorkspace := func(name string) string { return "/w" + filepath.Clean("/x/"+name) }
		kinds := map[string]Kind{}
		for i, name := range strings.Split(names, "\n") {
			kinds[inWorkspace(name)] = Pinned + Kind(i+int(first))%3
		}
		var rules []*Rule
		for path, kind := range kinds {
			rules = append(rules, &Rule{Path: path, Kind: kind, travels: true})
		}
		set := NewSet(rules)
		enforced := func(path string) (kind Kind) {
			object := Object{Path: path}
			for _, refused := range []bool{set.CheckMove(object) != nil, set.CheckWrite(object) != nil, set.Hiding(object) != nil} {
				if refused {
					kind++
				}
			}
			return kind
		}
		path := inWorkspace(name)
		want := kindAt(kinds, path)
		if kinds[strings.TrimSuffix(path, " (deleted)")] == Hidden {
			want = Hidden
		}
		if got := enforced(path); got != want {
			t.Fatalf("%q is guarded as %d, want %d, under %v", path, got, want, kinds)
		}
		from, to = inWorkspace(from), inWorkspace(to)
		if strings.HasSuffix(from, "/") || strings.HasSuffix(to, "/") {
			return
		}
		_ = set.Rename(from, to, false, func() error { return nil })
		for path, kind := range kinds {
			if sandbox.Within(path, from) && enforced(to+path[len(from):]) < kind {
				t.Fatalf("%q lost its guard when %q became %q", path, from, to)
			}
		}
	})
}
