package session

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"nullray/agent/model"
)

func replaced(keep int, texts ...string) record {
	change := &replacement{Keep: keep}
	for _, text := range texts {
		change.Messages = append(change.Messages, model.Message{Role: model.User, Content: text})
	}
	return record{Replace: change}
}

func TestWhatWasCompactedIsStillFoundAndExported(t *testing.T) {
	turn := func(rewinds int) record { return record{Turn: &turnStart{Rewinds: rewinds}} }
	data, err := encode([]record{
		turn(0), said("first"), said("zebra"), replaced(0, "notes"), said("later"),
		turn(0), said("kept"), said("retried"), replaced(3),
		turn(2), replaced(2), // a rewind,
		turn(3), replaced(2, "kept"), // and its undoing
		turn(0), said("rewound"),
		turn(5), replaced(3),
	})
	must(t, err)
	store, out := Store{t.TempDir()}, t.TempDir()
	must(t, os.WriteFile(store.path("s", nativeSuffix), data, 0o600))
	if _, err = store.export("s", store.dir); err == nil {
		t.Error("an export replaced the transcript")
	}
	_, err = store.export("s", out)
	must(t, err)
	for name, want := range map[string][]string{"s.msgpack": {"notes", "later", "kept"}, "s.jsonl": {"first", "zebra", "later", "kept"}} {
		_, err = store.importFile(filepath.Join(out, name), name)
		must(t, err)
		if got, err := store.Read(name); err != nil || !slices.Equal(contents(got), want) {
			t.Errorf("%s goes on from %q, %v", name, contents(got), err)
		}
	}
	for text, want := range map[string]int{"zebra": 3, "kept": 3, "retried": 0, "rewound": 0} {
		if found := store.Search(text); len(found) != want {
			t.Errorf("%q is in %d sessions, not %d", text, len(found), want)
		}
	}
	if shown, err := store.inspect("s"); err != nil || !strings.Contains(shown, "zebra") {
		t.Errorf("inspected: %s, %v", shown, err)
	}
}
