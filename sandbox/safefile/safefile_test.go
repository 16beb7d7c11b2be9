package safefile

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"golang.org/x/sys/unix"
)

func prepared(t *testing.T) string {
	t.Helper()
	dir := t.TempDir()
	t.Chdir(dir)
	err := errors.Join(os.Mkdir("folder", 0o755), os.WriteFile("folder/file", []byte("12345"), 0o644), unix.Mkfifo("fifo", 0o644),
		os.Symlink("folder/file", "link"), os.Symlink("folder", "folder-link"), os.Symlink("/dev/zero", "device"))
	if err != nil {
		t.Fatal(err)
	}
	return dir
}

func TestOpensGiveOnlyRegularFiles(t *testing.T) {
	base := prepared(t)
	for _, c := range []struct {
		path              string
		followed, beneath error
	}{
		{"folder/file", nil, nil},
		{"link", nil, ErrLink},
		{"folder-link/file", nil, ErrLink},
		{"fifo", ErrNotRegular, ErrNotRegular},
		{"fifo/file", unix.ENOTDIR, unix.ENOTDIR},
		{"folder", ErrNotRegular, ErrNotRegular},
		{"device", ErrNotRegular, ErrLink},
		{"absent", fs.ErrNotExist, fs.ErrNotExist},
		{"../" + filepath.Base(base) + "/folder/file", nil, fs.ErrInvalid},
	} {
		if _, err := Open(c.path); !errors.Is(err, c.followed) {
			t.Errorf("Open(%s): %v, want %v", c.path, err, c.followed)
		}
		if _, err := OpenBeneath(base, c.path); !errors.Is(err, c.beneath) {
			t.Errorf("OpenBeneath(%s): %v, want %v", c.path, err, c.beneath)
		}
	}
	if _, err := OpenAt(unix.AT_FDCWD, "fifo", unix.O_WRONLY); !errors.Is(err, ErrNotRegular) {
		t.Errorf("a FIFO for writing: %v", err)
	}
	if _, err := MakeFolderBeneath(base, "folder-link/new"); !errors.Is(err, ErrLink) {
		t.Errorf("a folder behind a link: %v", err)
	}
	if _, err := MakeFolderBeneath(base, "a/b"); err != nil || unix.Access("a/b", unix.X_OK) != nil {
		t.Errorf("new folders: %v", err)
	}
}

func TestReadsHaveALimit(t *testing.T) {
	prepared(t)
	if data, err := Read("link", 5); string(data) != "12345" || err != nil {
		t.Errorf("at the limit: %q, %v", data, err)
	}
	if _, err := Read("link", 4); !errors.Is(err, ErrTooLarge) {
		t.Errorf("over the limit: %v", err)
	}
	if data, err := ReadStart("link", 2); string(data) != "12" || err != nil {
		t.Errorf("the start: %q, %v", data, err)
	}
}

func TestReplaceNeverWritesThroughALink(t *testing.T) {
	prepared(t)
	if err := errors.Join(os.Link("folder/file", "hard"), Replace("link", []byte("new"), 0o600), Replace("hard", []byte("new"), 0o600)); err != nil {
		t.Fatal(err)
	}
	for path, want := range map[string]string{"link": "new", "hard": "new", "folder/file": "12345"} {
		if data, _ := os.ReadFile(path); string(data) != want {
			t.Errorf("%s holds %q, want %q", path, data, want)
		}
	}
}
