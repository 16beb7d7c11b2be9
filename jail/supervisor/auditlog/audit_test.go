package auditlog

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"pgregory.net/rapid"

	"nullray/agent/store/audittrail"
	"nullray/jail/audit"
	"nullray/profiles/setting"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func openIn(t *testing.T, state string) *Log {
	return Open(&setting.Settings{Dirs: setting.Dirs{State: state}}, "/project", func(err error) { t.Error(err) })
}

func filled(t *testing.T, count int) store {
	s := store{audit.StoreIn(t.TempDir()), audit.SegmentSize}
	for i := range count {
		must(t, s.append([]audit.Record{{Event: audit.Event{Kind: audit.Command, Subject: fmt.Sprint("echo ", i)}}}))
	}
	return s
}

func faults(t *testing.T, s store) string {
	verdict, err := audittrail.Verify(filepath.Dir(s.Dir))
	must(t, err)
	return strings.Join(verdict.Faults, "\n")
}

func rewrite(t *testing.T, path string, change func(lines [][]byte) [][]byte) {
	data, err := os.ReadFile(path)
	must(t, err)
	must(t, os.WriteFile(path, bytes.Join(change(slices.Collect(bytes.Lines(data))), nil), 0o600))
}

func resealed(line []byte) []byte {
	r, _, _ := audit.Parse(bytes.TrimSpace(line))
	r.Subject, r.Hash = "true", ""
	line, _, _ = audit.Seal(r)
	return line
}

func TestVerifyFindsTampering(t *testing.T) {
	for want, change := range map[string]func([][]byte) [][]byte{
		"log.jsonl:3: record 3 was edited": func(l [][]byte) [][]byte {
			l[2] = bytes.Replace(l[2], []byte("echo"), []byte("true"), 1)
			return l
		},
		"record 4 follows record 2":                    func(l [][]byte) [][]byte { return slices.Delete(l, 2, 3) },
		"record 3 follows record 1":                    func(l [][]byte) [][]byte { l[1], l[2] = l[2], l[1]; return l },
		"record 4, or the one before it, was replaced": func(l [][]byte) [][]byte { l[2] = resealed(l[2]); return l },
		"record 5, the last, was replaced":             func(l [][]byte) [][]byte { l[4] = resealed(l[4]); return l },
		"records 4 to 5 are missing from the end":      func(l [][]byte) [][]byte { return l[:3] },
		"records 1 to 5 are missing from the end":      func([][]byte) [][]byte { return nil },
		"records 1 to 2 are missing from the start":    func(l [][]byte) [][]byte { return l[2:] },
		"log.jsonl:6: not an audit record":             func(l [][]byte) [][]byte { return append(l, []byte("{")) },
	} {
		s := filled(t, 5)
		if got := faults(t, s); got != "" {
			t.Fatalf("an untouched log has faults: %s", got)
		}
		rewrite(t, s.Segment(0), change)
		if got := faults(t, s); !strings.Contains(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
		if must(t, s.append([]audit.Record{{}})); faults(t, s) == "" {
			t.Errorf("a later record hid that %s", want)
		}
	}
}

func TestAnyChangedByteIsFound(t *testing.T) {
	s := filled(t, 3)
	data, err := os.ReadFile(s.Segment(0))
	must(t, err)
	for at := range len(data) - 1 {
		changed := bytes.Clone(data)
		changed[at] ^= 1
		must(t, os.WriteFile(s.Segment(0), changed, 0o600))
		if verdict, err := audittrail.Verify(filepath.Dir(s.Dir)); err == nil && len(verdict.Faults) == 0 {
			t.Fatalf("a change to byte %d went unnoticed", at)
		}
	}
}

func TestRecordsSurviveAWriterThatDiedBeforeTheHead(t *testing.T) {
	s := filled(t, 2)
	before, err := os.ReadFile(filepath.Join(s.Dir, "head"))
	must(t, err)
	must(t, s.append([]audit.Record{{}}))
	must(t, os.WriteFile(filepath.Join(s.Dir, "head"), before, 0o600))
	must(t, s.append([]audit.Record{{}}))
	if verdict, _ := audittrail.Verify(filepath.Dir(s.Dir)); verdict.Records != 4 || len(verdict.Faults) > 0 {
		t.Errorf("%+v", verdict)
	}
}

func TestSizeIsBoundedAndTheChainSpansSegments(t *testing.T) {
	s := store{audit.StoreIn(t.TempDir()), audit.SegmentSize}
	s.segmentSize = 1000
	for range 100 {
		must(t, s.append([]audit.Record{{}}))
		if got := faults(t, s); got != "" {
			t.Fatal(got)
		}
	}
	if verdict, _ := audittrail.Verify(filepath.Dir(s.Dir)); verdict.Records < 10 || verdict.Records > 25 {
		t.Errorf("%d records are kept", verdict.Records)
	}
	must(t, os.Remove(s.Segment(audit.Segments-1)))
	if got := faults(t, s); !strings.Contains(got, "missing from the start") {
		t.Errorf("a removed segment gives %q", got)
	}
}

func TestConcurrentRunsKeepOneChainAndTheirOrder(t *testing.T) {
	state := t.TempDir()
	var runs sync.WaitGroup
	for range 8 {
		runs.Go(func() {
			log := openIn(t, state)
			for i := range 200 {
				log.Record(audit.Event{Kind: audit.Command, Subject: fmt.Sprint(i)})
			}
			_ = log.Flush()
		})
	}
	runs.Wait()
	if verdict, _ := audittrail.Verify(state); verdict.Records != 1600 || len(verdict.Faults) > 0 {
		t.Fatalf("%+v", verdict)
	}
	next := map[string]int{}
	must(t, audittrail.Read(state, func(line audittrail.Line) error {
		if line.Record.Subject != fmt.Sprint(next[line.Record.Run]) {
			return fmt.Errorf("%s is out of order", line.Place)
		}
		next[line.Record.Run]++
		return nil
	}))
}

func TestTheAgentCannotSpeakForTheSupervisor(t *testing.T) {
	state := t.TempDir()
	log := openIn(t, state)
	_, err := log.Report(t.Context(), []audit.Event{{Kind: audit.Command, Subject: "make"}})
	must(t, err)
	if _, err := log.Report(t.Context(), []audit.Event{{Kind: audit.Elevation, Subject: "id"}}); err == nil {
		t.Error("an elevation was accepted from the agent")
	}
	must(t, log.Flush())
	if verdict, _ := audittrail.Verify(state); verdict.Records != 1 {
		t.Errorf("%+v", verdict)
	}
}

func TestVersions(t *testing.T) {
	if verdict, err := audittrail.Verify("testdata/v1"); err != nil || verdict.Records != 3 || len(verdict.Faults) > 0 {
		t.Errorf("version 1: %+v, %v", verdict, err)
	}
	s := filled(t, 1)
	must(t, os.WriteFile(filepath.Join(s.Dir, "head"), []byte(`{"v":2}`), 0o600))
	_, readErr := audittrail.Verify(filepath.Dir(s.Dir))
	for _, err := range []error{readErr, s.append([]audit.Record{{}})} {
		if err == nil || !strings.Contains(err.Error(), "newer nullray") {
			t.Errorf("version 2: %v", err)
		}
	}
}

func TestRedaction(t *testing.T) {
	secrets := secretValues(&setting.Settings{Values: map[string]setting.Value{
		"ACME_API_KEY": {Text: "known-value"}, "EDITOR": {Text: "emacsclient"}, "NULLRAY_KEYS": {Text: "neovim"},
		"NULLRAY_SECRETS_USE": {Text: "T@a.example"},
	}})
	for text, want := range map[string]string{
		"curl https://me:$T@a.example/x":             "curl https://me:$T@a.example/x",
		"echo known-value":                           "echo [redacted]",
		"DB_PASSWORD='a#b' make":                     "DB_PASSWORD='[redacted]' make",
		"login --token abc --user me":                "login --token [redacted] --user me",
		`curl -H "Authorization: Basic abc" x`:       `curl -H "Authorization: Basic [redacted]" x`,
		`curl -H "X-Api-Key: abc" x`:                 `curl -H "X-Api-Key: [redacted]" x`,
		"curl -u me:abc x":                           "curl -u me:[redacted] x",
		"git clone https://me:abc@example.com/r":     "git clone https://[redacted]@example.com/r",
		"curl 'x?access_token=abc&page=2'":           "curl 'x?access_token=[redacted]&page=2'",
		"use ghp_" + strings.Repeat("a", 36) + " ok": "use [redacted] ok",
		"emacsclient tokenizer.go && sort -u keys":   "emacsclient tokenizer.go && sort -u keys",
		"git log --author=me@example.com":            "git log --author=me@example.com",
	} {
		if got := redact(text, secrets); got != want {
			t.Errorf("%s: got %s", text, got)
		}
	}
}

func TestRedactionNeverHidesACommand(t *testing.T) {
	for _, text := range []string{`TOKEN="$(wipe disk)" x`, "TOKEN=`wipe`", "TOKEN=a|wipe", "TOKEN=$(wipe)", "echo 'token='; wipe; echo 'x'", "echo ://;wipe;@"} {
		if got := redact(text, nil); !strings.Contains(got, "wipe") {
			t.Errorf("%s is logged as %s", text, got)
		}
	}
}

func TestAnyTextStaysOneIntactLine(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		subject := string(rapid.SliceOf(rapid.Byte()).Draw(t, "bytes")) + rapid.SampledFrom([]string{"", `,"hash":"x"}`, "\n\x1b[2J"}).Draw(t, "end")
		line, _, _ := audit.Seal(audit.Record{Version: audit.Version, Event: audit.Event{Subject: subject}})
		r, intact, err := audit.Parse(line[:len(line)-1])
		if err != nil || !intact || bytes.Count(line, []byte("\n")) != 1 || strings.ContainsAny(audittrail.Describe(r), "\n\x1b") {
			t.Fatalf("%q: intact %v, %v", line, intact, err)
		}
	})
}

func FuzzParse(f *testing.F) {
	line, _, _ := audit.Seal(audit.Record{Version: audit.Version})
	f.Add(bytes.TrimSpace(line))
	f.Fuzz(func(t *testing.T, line []byte) {
		if r, intact, err := audit.Parse(line); intact && (err != nil || len(r.Hash) != 64) {
			t.Fatalf("%q passes as intact", line)
		}
	})
}
