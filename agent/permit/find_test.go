package permit

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestIgnores(t *testing.T) {
	root, err := os.OpenRoot(t.TempDir())
	for name, text := range map[string]string{".gitignore": "data/\n*.db\n", "data/deep/a": "", "src/a.go": "", "src/a.db": "", "src/.gitignore": "!kept.db", "src/kept.db": ""} {
		if err != nil {
			t.Fatal(err)
		}
		err = errors.Join(root.MkdirAll(filepath.Dir(name), 0o755), root.WriteFile(name, []byte(text), 0o644))
	}
	files := listing{root: root}
	defer files.close()
	for name, want := range map[string]bool{"data": true, "data/deep/a": true, "src/a.db": true, "src": false, "src/a.go": false, "src/kept.db": false, "absent.db": false} {
		if got := files.ignores(name); got != want {
			t.Errorf("%s is ignored: %v", name, got)
		}
	}
}

func drawExpression(t *rapid.T, depth int) string {
	tests := []string{"-name *.go", "-name a.*", "-iname HEAD", "-name [!a]*", "-name old", "-path ./src/*", "-path */a/*", "-path src/old", "-type f", "-type d",
		"-size +0", "-mtime -7", "-regex .*b", "-prune", "-print", "-false"}
	if depth == 0 {
		return rapid.SampledFrom(tests).Draw(t, "test")
	}
	form := rapid.SampledFrom([]string{"A", "! ( A )", "A B", "A -a B", "A -o B", "( A -o B )", "A , B"}).Draw(t, "form")
	return strings.NewReplacer("A", drawExpression(t, depth-1), "B", drawExpression(t, depth-1)).Replace(form)
}

func TestNoFileThatFindPicksIsMissed(t *testing.T) {
	workspace, _ := filepath.EvalSymlinks(project.Name())
	tree := Tree{Workspace: workspace, files: &listing{root: project}}
	defer tree.files.close()
	rapid.Check(t, func(t *rapid.T) {
		start := rapid.SampledFrom([]string{".", "src", "./src/", "a.go"}).Draw(t, "start")
		args := strings.Fields(rapid.SampledFrom([]string{"", "-maxdepth 2 ", "-mindepth 2 "}).Draw(t, "option") + drawExpression(t, 2))
		find := exec.Command("find", append([]string{start}, args...)...)
		find.Dir = workspace
		printed, err := find.Output()
		if err != nil {
			t.Fatal(err)
		}
		var expression command
		for _, arg := range args {
			expression = append(expression, word{text: arg})
		}
		picked := tree.picked(expression, word{text: start}, start).texts()
		for name := range strings.FieldsSeq(string(printed)) {
			if !slices.Contains(picked, filepath.Join(workspace, name)) {
				t.Fatalf("find %s %s picks %s too", start, args, name)
			}
		}
	})
}
