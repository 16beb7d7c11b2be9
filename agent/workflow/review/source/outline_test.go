package source

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

func outlined(path, text string) File {
	file := File{Path: path, Kind: Text, Text: []byte(text), Size: 1}
	outline(&file)
	return file
}

func TestImportsLeadToFiles(t *testing.T) {
	for _, c := range [][3]string{
		{"cmd/main.go", `db "example.com/app/store"`, "store/query.go"},
		{"app/views.py", "from . import store, other", "app/store.py"},
		{"app/views.py", "from app.store import find", "app/store.py"},
		{"src/a.ts", "import { find } from '../lib/store';\r", "lib/store/index.ts"},
		{"src/a.js", `const store = require("./store.js");`, "src/store.js"},
		{"src/a.c", `#include "store.h"`, "src/store.c"},
		{"src/main.rs", "use crate::store::find;", "src/store/mod.rs"},
		{"src/a/Web.java", "import com.example.Store;", "src/com/example/Store.java"},
		{"index.php", `require_once 'lib/store.php';`, "lib/store.php"},
		{"app.js", `res.render("store", {});`, "views/store.ejs"},
	} {
		var g Graph
		g.Add([]File{outlined(c[0], c[1]), outlined(c[2], ""), outlined("z/z/unrelated.py", "")})
		if got := g.Neighbours(c[0]); !slices.Equal(got, c[2:]) {
			t.Errorf("%s leads to %q", c[1], got)
		}
	}
}

func TestLandmarks(t *testing.T) {
	for want, lines := range map[string]string{
		"[route]": "@app.route('/a')\n@GetMapping(\"/a\")\nrouter.post('/a', f)\nmux.HandleFunc(\"GET /a\", f)\npath(\"a/\", views.a),\nRoute::get('/a', f);\nexport async function POST(r) {",
		"[entry]": "func main() {\n$a = $_GET['a'];\ndef do_GET(self):\ndef index(request):",
		"[guard]": "@login_required\nbefore_action :authenticate\nfunc requireAuth(next Handler) Handler {",
		"[]":      "x = cache.get(key)\nauthor = 1",
	} {
		for line := range strings.Lines(lines) {
			var kinds []LandmarkKind
			for _, mark := range outlined("a.py", line).Landmarks {
				kinds = append(kinds, mark.Kind)
			}
			if fmt.Sprint(kinds) != want {
				t.Errorf("%q is %v", line, kinds)
			}
		}
	}
}

// Whatever the files say, grouping loses none and repeats none.
func FuzzGroup(f *testing.F) {
	f.Add("import b\nfrom . import c", "require('./a')")
	f.Fuzz(func(t *testing.T, first, second string) {
		files := []File{outlined("a.py", first), outlined("b.js", second), outlined("c.py", first+second), outlined("README", second)}
		var g Graph
		g.Add(slices.Clone(files))
		if order := g.Group(files, 2); fmt.Sprint(slices.Sorted(slices.Values(order))) != "[README a.py b.js c.py]" {
			t.Fatal(order)
		}
	})
}

func FuzzHints(f *testing.F) {
	for _, line := range []string{"", `get("/`, "$_", "oauth", "requires a request", "\xffmain", "imp ort"} {
		f.Add(line)
	}
	f.Fuzz(func(t *testing.T, line string) {
		table := &theOutliner().hints
		found := table.in(line)
		for i, word := range table.words {
			if got := found&(1<<i) != 0; got != strings.Contains(line, word) {
				t.Errorf("%q in %q: %v", word, line, got)
			}
		}
	})
}
