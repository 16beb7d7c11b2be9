package memory

import (
	"fmt"
	"os"
	"reflect"
	"strings"
	"sync"
	"testing"

	"nullray/agent/store/statedir"
)

func TestRunsSideBySideLoseNoEntry(t *testing.T) {
	dir := statedir.In(t.TempDir(), "memory")
	var runs sync.WaitGroup
	for i := range 6 {
		runs.Go(func() {
			if err := (&book{dir: dir}).set(fmt.Sprint("key", i), "two\nlines"); err != nil {
				t.Error(err)
			}
		})
	}
	runs.Wait()
	if entries, err := (&book{dir: dir}).read(); len(entries) != 6 {
		t.Errorf("%v, %v", entries, err)
	}
}

func TestAFileSavedOnWindowsOpens(t *testing.T) {
	workspace := t.TempDir()
	b := &book{dir: statedir.In(workspace, "memory")}
	if err := b.set("a", "b"); err != nil {
		t.Fatal(err)
	}
	text := "\uFEFF{\"key\":\"a\",\"value\":\"old\"}\r\n\r\n  {\"Key\":\"a\",\"value\":\"new\"} \r\n"
	if err := os.WriteFile(workspace+"/"+b.dir.Path(fileName), []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	if e, err := b.find("a"); e.Value != "new" {
		t.Errorf("%+v, %v", e, err)
	}
}

func FuzzRewritingKeepsTheEntries(f *testing.F) {
	f.Add(`{"key":"a","value":"x\ny"}` + "\n" + `{"key":"b","more":[1]}` + "\n" + `{"key":"a"}`)
	f.Fuzz(func(t *testing.T, text string) {
		entries, _ := parse(text)
		var written strings.Builder
		for _, e := range entries {
			if written.WriteString(e.line + "\n"); strings.Count(e.quote(10), "\n") != 1 {
				t.Fatalf("%q leaves its line", e.quote(10))
			}
		}
		if again, err := parse(written.String()); err != nil || !reflect.DeepEqual(again, entries) {
			t.Fatalf("%v became %v, %v", entries, again, err)
		}
	})
}
