package settings

import (
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"nullray/profiles/providers"
	"nullray/profiles/setting"
	"nullray/tests/harness"
)

// witness is a test that fails when any one of its variables and flags is ignored.
type witness struct {
	folder, test string
	settings     []string
}

func readWitnesses(t *testing.T) (all []witness) {
	for line := range strings.Lines(read(t, "witnesses")) {
		switch fields := strings.Fields(line); {
		case len(fields) == 0 || fields[0][0] == '#':
		case len(fields) < 3:
			t.Fatalf("witnesses: %q needs a folder, a test and settings", line)
		default:
			all = append(all, witness{filepath.Join(harness.RepositoryRoot(), fields[0]), fields[1], fields[2:]})
		}
	}
	return all
}

func read(t *testing.T, file string) string {
	t.Helper()
	data, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func (w witness) exists(t *testing.T) bool {
	function, _, _ := strings.Cut(w.test, "/")
	if function == "TestScripts" {
		_, err := os.Stat(filepath.Join(w.folder, "testdata", path.Base(w.test)+".txtar"))
		return err == nil
	}
	files, _ := filepath.Glob(filepath.Join(w.folder, "*_test.go"))
	return slices.ContainsFunc(files, func(file string) bool { return strings.Contains(read(t, file), "\nfunc "+function+"(") })
}

// everySetting lists a row's variable and its flag apart, and the providers' own variables.
func everySetting() []string {
	names := providers.KeyVariables()
	for _, p := range providers.All() {
		names = append(names, p.BaseVar)
	}
	for _, e := range setting.Table() {
		names = append(names, e.Name, "--"+e.Flag)
	}
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool { return name == "" || name == "--" })
}

func TestEverySettingHasAWitness(t *testing.T) {
	left := everySetting()
	for _, w := range readWitnesses(t) {
		if !w.exists(t) {
			t.Errorf("witnesses: there is no %s in %s", w.test, w.folder)
		}
		for _, name := range w.settings {
			if at := slices.Index(left, name); at >= 0 {
				left = slices.Delete(left, at, at+1)
			} else {
				t.Errorf("witnesses: %s is listed twice, or is no setting", name)
			}
		}
	}
	for _, name := range left {
		t.Errorf("%s has no witness; write a test in which it changes what nullray does, and list that in tests/settings/witnesses", name)
	}
}
