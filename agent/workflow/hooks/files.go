package hooks

import (
	"context"
	"errors"
	"io/fs"
	"path"
	"path/filepath"
	"sync/atomic"

	"nullray/agent/app"
	"nullray/jail/protocol"
	"nullray/profiles/setting"
	"nullray/profiles/userfile"
)

// table is what one kind of file says: the user's, then the project's if it is trusted.
// A nil one is empty.
type table[Row any] struct {
	project string // the name of the project's file; the user's has the same base
	parse   func(name, text string) ([]Row, error)
	state   atomic.Pointer[tableState[Row]]
}

type tableState[Row any] struct {
	user, project []Row
	trust         protocol.Trust
}

func (t *table[Row]) load(ctx context.Context, a *app.App) (err error) {
	if t == nil {
		return nil
	}
	var next tableState[Row]
	if old := t.state.Load(); old != nil {
		next.user = old.user
	} else {
		next.user, err = t.readUsers(a.Settings().Dirs)
	}
	if err != nil {
		return err
	}
	// Whatever goes wrong with the project's file, its old rows no longer apply.
	defer t.state.Store(&next)
	file, err := a.ProjectFile(ctx, t.project)
	next.trust = file.State
	if err == nil && file.State == protocol.Trusted {
		next.project, err = t.parse(file.Name, file.Text)
	}
	return err
}

func (t *table[Row]) readUsers(dirs setting.Dirs) ([]Row, error) {
	if dirs.Config == "" {
		return nil, nil
	}
	name := filepath.Join(dirs.Config, path.Base(t.project))
	text, err := userfile.ReadText(name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return t.parse(name, text)
}

func (t *table[Row]) rows() (user, project []Row) {
	if t == nil {
		return nil, nil
	}
	state := t.state.Load()
	return state.user, state.project
}

func (t *table[Row]) inert() string {
	if t == nil {
		return ""
	}
	return protocol.ProjectFile{Name: t.project, State: t.state.Load().trust}.Inert()
}
