package trust

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"nullray/jail/protocol"
	"nullray/profiles/setting"
)

func newStore(t *testing.T) Store {
	return Store{Workspace: t.TempDir(), Dirs: setting.Dirs{State: t.TempDir()}}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func write(t *testing.T, path, text string) {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(path), 0o755))
	must(t, os.WriteFile(path, []byte(text), 0o644))
}

func expect(t *testing.T, s Store, name string, want protocol.Trust) {
	t.Helper()
	if file, err := s.Read(name); err != nil || file.State != want {
		t.Errorf("%s is %v (%v), want %v", name, file.State, err, want)
	}
}

func TestTrustIsForOneContentOfOneFileInOneWorkspace(t *testing.T) {
	s := newStore(t)
	settings := filepath.Join(s.Workspace, protocol.ProjectSettings)
	expect(t, s, protocol.ProjectSettings, protocol.Absent)
	write(t, settings, "{}\n")
	expect(t, s, protocol.ProjectSettings, protocol.Untrusted)
	shown, err := s.Present()
	must(t, err)
	write(t, settings, "{ }\n") // after the user saw it
	must(t, s.Grant(shown))
	expect(t, s, protocol.ProjectSettings, protocol.Changed)
	write(t, settings, "\ufeff{}\r\n")
	expect(t, s, protocol.ProjectSettings, protocol.Trusted)

	write(t, filepath.Join(s.Workspace, protocol.ProjectHooks), "{}\n")
	expect(t, s, protocol.ProjectHooks, protocol.Untrusted)
	other := Store{Workspace: t.TempDir(), Dirs: s.Dirs}
	write(t, filepath.Join(other.Workspace, protocol.ProjectSettings), "{}\n")
	expect(t, other, protocol.ProjectSettings, protocol.Untrusted)

	must(t, s.Revoke())
	expect(t, s, protocol.ProjectSettings, protocol.Untrusted)
}

func TestOnlyTheListedRegularFilesAreRead(t *testing.T) {
	outside := t.TempDir()
	write(t, filepath.Join(outside, "settings.json"), "private")
	for name, plant := range map[string]func(folder string) error{
		"a linked folder": func(folder string) error { _ = os.Remove(folder); return os.Symlink(outside, folder) },
		"a linked file":   func(folder string) error { return os.Symlink(outside+"/settings.json", folder+"/settings.json") },
		"a FIFO":          func(folder string) error { return unix.Mkfifo(folder+"/settings.json", 0o644) },
	} {
		s := newStore(t)
		folder := filepath.Join(s.Workspace, ".nullray")
		must(t, os.Mkdir(folder, 0o755))
		must(t, plant(folder))
		if file, err := s.Read(protocol.ProjectSettings); err == nil || file.Text != "" {
			t.Errorf("%s gave %q, %v", name, file.Text, err)
		}
	}
	if file, err := (Store{Workspace: outside}).Read("./settings.json"); err == nil {
		t.Errorf("an unlisted file gave %q", file.Text)
	}
}

func TestVersion1StillOpensAndANewerOneIsRefused(t *testing.T) {
	s := newStore(t)
	write(t, filepath.Join(s.Workspace, protocol.ProjectSettings), "{}\n")
	fixture, err := os.ReadFile("testdata/trust-v1.json")
	must(t, err)
	write(t, s.file().Path(), string(fixture))
	expect(t, s, protocol.ProjectSettings, protocol.Trusted)
	write(t, s.file().Path(), strings.Replace(string(fixture), `"version": 1`, `"version": 2`, 1))
	if file, err := s.Read(protocol.ProjectSettings); err == nil || file.State == protocol.Trusted {
		t.Errorf("a newer record gave %v, %v", file.State, err)
	}
}

func TestListingCannotDriveTheTerminal(t *testing.T) {
	got := Listing([]protocol.ProjectFile{{Name: protocol.ProjectHooks, Text: "a\x1b[2K\rb\nTrust? y", State: protocol.Untrusted}})
	if want := protocol.ProjectHooks + " (not trusted)\n  | a\\x1b[2K\\x0db\n  | Trust? y\n"; got != want {
		t.Errorf("got %q", got)
	}
}
