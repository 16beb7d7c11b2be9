package session

import (
	"bytes"
	"os"
	"reflect"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/vmihailenco/msgpack/v5"
	"pgregory.net/rapid"

	"nullray/agent/app"
	"nullray/agent/model"
)

func must(t rapid.TB, err error) {
	if t.Helper(); err != nil {
		t.Fatal(err)
	}
}

func said(text string) record {
	return record{Message: &model.Message{Role: model.User, Content: text}}
}

func contents(t Transcript) (all []string) {
	for _, message := range t.Messages {
		all = append(all, message.Content)
	}
	return all
}

func TestATranscriptCutAnywhereLosesOneMessageAtMost(t *testing.T) {
	store := Store{t.TempDir()}
	posing, _ := appendRecord(nil, said("forged"))
	texts := []string{"one", "caf\xe9", string(posing) + " and on"}
	var ends []int
	data := []byte(preamble)
	for _, text := range texts {
		data, _ = appendRecord(data, said(text))
		ends = append(ends, len(data))
	}
	for cut := range len(data) + 1 {
		must(t, os.WriteFile(store.path("s", nativeSuffix), data[:cut], 0o600))
		l, _, _, err := store.resume("s")
		must(t, err)
		must(t, l.add(said("next")))
		must(t, l.file.Close())
		got, err := store.Read("s")
		must(t, err)
		whole, _ := slices.BinarySearch(ends, cut+1)
		if want := append(slices.Clone(texts[:whole]), "next"); !slices.Equal(contents(got), want) {
			t.Fatalf("cut at %d: got %q, want %q", cut, contents(got), want)
		}
	}
}

func TestADamagedRecordCostsOnlyItself(t *testing.T) {
	store := Store{t.TempDir()}
	data, _ := encode([]record{said("one"), said("two"), said("three")})
	must(t, os.WriteFile(store.path("s", nativeSuffix), append(bytes.Replace(data, []byte("two"), []byte("tw0"), 1), 0, 0, 0), 0o600))
	l, got, note, err := store.resume("s")
	must(t, err)
	defer l.file.Close()
	if !slices.Equal(contents(got), []string{"one", "three"}) || !strings.Contains(note, "1 damaged") || !strings.Contains(note, "last 3 bytes") {
		t.Errorf("got %q, %q", contents(got), note)
	}
}

func TestAFullDiskLosesNothingOnceItHasRoom(t *testing.T) {
	store := Store{t.TempDir()}
	l, err := store.create("s")
	must(t, err)
	defer l.file.Close()
	must(t, l.add(said("one")))
	large := strings.Repeat("x", 2<<20)
	var usual syscall.Rlimit
	must(t, syscall.Getrlimit(syscall.RLIMIT_FSIZE, &usual))
	must(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: 1 << 20, Max: usual.Max}))
	refused := l.add(said(large))
	must(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &usual))
	if got, err := store.Read("s"); refused == nil || err != nil || len(got.Messages) != 1 {
		t.Fatalf("while full: %v, %v, %d messages", refused, err, len(got.Messages))
	}
	must(t, l.add(said("three")))
	if got, err := store.Read("s"); err != nil || !slices.Equal(contents(got), []string{"one", large, "three"}) {
		t.Errorf("afterwards: %v, %d messages", err, len(got.Messages))
	}
}

func TestEveryTurnKeepsItsConversationThroughReplacements(t *testing.T) {
	history := rapid.SliceOfN(rapid.Map(rapid.SampledFrom([]string{"a", "b"}), func(s string) model.Message { return *said(s).Message }), 0, 4)
	rapid.Check(t, func(t *rapid.T) {
		var live Transcript
		var records []record
		histories := rapid.SliceOfN(history, 1, 6).Draw(t, "histories")
		for _, messages := range histories {
			for _, r := range []record{{Replace: live.replacementTo(messages)}, {Turn: &turnStart{}}, said("c")} {
				live.apply(r)
				records = append(records, r)
			}
		}
		data, err := encode(records)
		must(t, err)
		got, err := decode(data)
		must(t, err)
		for i, want := range histories {
			if (&Transcript{Messages: got.Turns[i].Messages}).replacementTo(want) != nil {
				t.Fatalf("turn %d has %v, want %v", i, got.Turns[i].Messages, want)
			}
		}
	})
}

func TestVersion1StillOpensAndANewerOneIsRefused(t *testing.T) {
	got, err := readFile("testdata/v1.msgpack")
	must(t, err)
	want := []model.Message{
		{Role: model.User, Content: "hello", Media: []model.Media{{Name: "a.png", MIME: "image/png", Data: []byte{1}}}},
		{Role: model.Assistant, Reasoning: "hm", Origin: "p/m", Opaque: []string{"{}"}, ToolCalls: []model.ToolCall{{ID: "c", Name: "n", Arguments: "{}", Opaque: "1", Fault: "cut"}}},
		{Role: model.Tool, Content: "caf\xe9", ToolCallID: "c", Name: "n", IsError: true},
	}
	if !reflect.DeepEqual(got.Messages, want) || got.Workspace != "/project" || got.Turns[0].After != "after" || !slices.Equal(Standing(got.Turns), []int{0}) {
		t.Errorf("got %+v", got)
	}
	if _, err := decode([]byte(magic + "\x02")); err == nil || !strings.Contains(err.Error(), "newer nullray") {
		t.Errorf("got %v", err)
	}
}

func TestPlainTranscriptsResumeAndAreKept(t *testing.T) {
	type fields = map[string]any
	array, err := msgpack.Marshal([]fields{
		{"ts": 1700000000, "role": "system", "content": "be brief"},
		{"ts": 1.5, "role": "user", "content": []byte("hello"), "unknown": []int{1}},
		{"role": "assistant", "content": nil, "reasoning": "hm", "tool_calls": []fields{{"id": "c", "name": "n", "arguments": `{"a":1}`}}},
		{"role": "tool", "content": "no", "tool_call_id": "c", "name": "n", "is_error": true},
	})
	must(t, err)
	lines := "\ufeff" + `{"ts":"2025-01-01T00:00:00Z","role":"User","content":"hello"}` + "\r\n\r\n" +
		`{"role":"assistant","reasoning":"hm","tool_calls":[{"id":"c","name":"n","arguments":{"a":1}}]}` + "\r\n" +
		`{"role":"tool","content":"no","tool_call_id":"c","name":"n","is_error":true}` + "\r\n" + `{"role":"user","con`
	call := model.ToolCall{ID: "c", Name: "n", Arguments: `{"a":1}`}
	want := []model.Message{*said("hello").Message, {Role: model.Assistant, Reasoning: "hm", ToolCalls: []model.ToolCall{call}}, call.Result("no", true), *said("next").Message}
	for _, form := range [][3]string{{nativeSuffix, originalSuffix, string(array)}, {linesSuffix, linesSuffix, lines}} {
		store := Store{t.TempDir()}
		must(t, os.WriteFile(store.path("s", form[0]), []byte(form[2]), 0o600))
		l, _, _, err := store.resume("s")
		must(t, err)
		must(t, l.add(said("next")))
		must(t, l.file.Close())
		got, err := store.Read("s")
		if kept, _ := os.ReadFile(store.path("s", form[1])); err != nil || !reflect.DeepEqual(got.Messages, want) || string(kept) != form[2] {
			t.Errorf("%s: %v, %+v; kept %q", form[0], err, got.Messages, kept)
		}
	}
}

func FuzzDecode(f *testing.F) {
	fixture, _ := os.ReadFile("testdata/v1.msgpack")
	for _, seed := range []string{string(fixture), `{"role":"user"}`, "\xdd\xff\xff\xff\xff", strings.Repeat("\x91", 1000), "\x91\x81\xa4role\xa4user"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		if d, err := decode(data); err == nil && (d.whole > len(data) || len(Standing(d.Turns)) > len(d.Turns)) {
			t.Errorf("got %+v", d)
		}
	})
}

func TestEarlierTurnsAreLeftToTheDisk(t *testing.T) {
	l := &Live{Store: Store{t.TempDir()}, app: &app.App{Host: app.Host{Workspace: "/project"}}, name: "s", saved: true}
	defer l.Close()
	for _, r := range []record{said("one"), {Turn: &turnStart{}}, said("two"), {Replace: &replacement{Messages: []model.Message{*said("notes").Message}}}, {Turn: &turnStart{}}} {
		l.record(r)
	}
	if held := l.Turns()[0].Messages; held != nil {
		t.Errorf("a compacted turn still holds %v", held)
	}
	for place, want := range []string{"one", "notes"} {
		if got, err := l.Before(place); err != nil || !slices.Equal(contents(Transcript{Messages: got}), []string{want}) {
			t.Errorf("turn %d began with %v, %v", place, got, err)
		}
	}
}
