package tree

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestOnlyWhatAToolMakesIsAProduct(t *testing.T) {
	for _, test := range []struct {
		files, ignore string
		product       bool
	}{
		{"node_modules/a/index.js", "", true},
		{"build/main", "build/", true},
		{"build/Dockerfile", "", false},
		{"build/.git", "build/", false},
		{"out/results.csv", "out", false},
		{"out/index.html package.json", "out", true},
		{"vendor/x.go go.mod", "/vendor", true},
		{"main.o", "*.o", true},
		{"blob.o", "", false},
		{"app.db", "*.db", false},
		{"data/set.csv", "data/", false},
		{"env/pyvenv.cfg env/bin/python env/lib/x", "", true},
		{"tool/pyvenv.cfg tool/bin/python tool/main.py", "", false},
		{"anything/CACHEDIR.TAG", "", true},
	} {
		base := t.TempDir()
		for _, file := range append(strings.Fields(test.files), ".gitignore") {
			_ = os.MkdirAll(filepath.Dir(filepath.Join(base, file)), 0o755)
			if err := os.WriteFile(filepath.Join(base, file), []byte(test.ignore), 0o644); err != nil {
				t.Fatal(err)
			}
		}
		top, _ := os.Open(base)
		dir, err := Open(top)
		if err != nil {
			t.Fatal(err)
		}
		name, _, _ := strings.Cut(test.files, "/")
		entry, _ := dir.Find(name)
		product := dir.IsProduct(entry, false)
		if sub, err := dir.Sub(name); err == nil {
			product = product || sub.IsMarkedProduct()
			sub.Close()
		}
		if product != test.product {
			t.Errorf("%s, ignoring %q: product is %v", test.files, test.ignore, product)
		}
		dir.Close()
		top.Close()
	}
}
