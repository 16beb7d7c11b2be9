package setting

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"nullray/profiles/userfile"
	"nullray/sandbox/safefile"
)

// StateFile is a small JSON file in Dirs.State that concurrent runs share.
type StateFile[T any] struct {
	Dirs    Dirs
	Name    string
	Version int
}

type versioned[T any] struct {
	Version int `json:"version"`
	Data    T   `json:"data"`
}

// Path is where the file is kept.
func (f StateFile[T]) Path() string { return filepath.Join(f.Dirs.State, f.Name) }

// Read gives the content, which is the zero value until the first Update.
func (f StateFile[T]) Read() (none T, err error) {
	if f.Dirs.State == "" {
		return none, nil
	}
	text, err := userfile.ReadText(f.Path())
	if errors.Is(err, fs.ErrNotExist) {
		return none, nil
	} else if err != nil {
		return none, err
	}
	content, err := userfile.DecodeJSON[versioned[T]](f.Path(), text)
	if content.Version > f.Version {
		return none, fmt.Errorf("%s was written by a newer nullray; upgrade to use it", f.Path())
	} else if err != nil {
		return none, fmt.Errorf("%w; repair or remove the file", err)
	}
	return content.Data, nil
}

// Update changes the content atomically across processes. If change fails, nothing changes.
func (f StateFile[T]) Update(change func(*T) error) error {
	if f.Dirs.State == "" {
		return errors.New("there is no state folder; set HOME or XDG_STATE_HOME")
	}
	if err := os.MkdirAll(filepath.Dir(f.Path()), 0o700); err != nil {
		return err
	}
	lock, err := os.OpenFile(f.Path()+".lock", os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	defer lock.Close()
	if err := unix.Flock(int(lock.Fd()), unix.LOCK_EX); err != nil {
		return fmt.Errorf("cannot lock %s: %w", lock.Name(), err)
	}
	content, err := f.Read()
	if err != nil {
		return err
	}
	if err := change(&content); err != nil {
		return err
	}
	return f.replace(content)
}

func (f StateFile[T]) replace(content T) error {
	data, err := json.MarshalIndent(versioned[T]{f.Version, content}, "", "  ")
	if err != nil {
		return err
	}
	return safefile.Replace(f.Path(), append(data, '\n'), 0o600)
}
