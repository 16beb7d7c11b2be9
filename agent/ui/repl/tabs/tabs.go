// Package tabs keeps several sessions at hand, and remembers them in open_tabs.
package tabs

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"

	"nullray/agent/app"
	"nullray/agent/store/session"
	"nullray/profiles/userfile"
)

// Tabs is the open sessions. Until /tab is used there are none, and the file is left alone.
type Tabs struct {
	app  *app.App
	live *session.Live
	path string

	mu sync.Mutex
	layout
}

// New opens none yet.
func New(a *app.App, live *session.Live) *Tabs {
	t := &Tabs{app: a, live: live, path: filepath.Join(a.Settings().Dirs.Config, "open_tabs")}
	t.live.Watch(t.renamed)
	return t
}

// Command is /tab.
func (t *Tabs) Command() app.Command {
	return app.Command{
		Name: "tab", Aliases: []string{"tabs"}, Usage: "[N|NAME|new|close]", Help: "list, switch, open or close tabs", Run: t.run,
		Complete: func() []string { return append(t.get().names, "new", "close", "next", "prev") },
	}
}

func (t *Tabs) get() layout {
	t.mu.Lock()
	defer t.mu.Unlock()
	return layout{t.active, slices.Clone(t.names)}
}

func (t *Tabs) set(l layout) {
	t.mu.Lock()
	t.layout = l
	t.mu.Unlock()
	// In place, since the jail grants this file and not its folder.
	if err := os.WriteFile(t.path, []byte(l.String()), 0o600); err != nil {
		t.app.Notice("the tabs are not saved: %v", err)
	}
}

// Status is "tab 2/3", or "" with a single one.
func (t *Tabs) Status() string {
	if l := t.get(); len(l.names) > 1 {
		return fmt.Sprintf("tab %d/%d", l.active+1, len(l.names))
	}
	return ""
}

// Follow keeps the active tab on the live session, after /new, /resume or /fork.
func (t *Tabs) Follow() {
	l, name := t.get(), t.live.Name()
	if len(l.names) == 0 || l.names[l.active] == name {
		return
	}
	if !slices.Contains(l.names, name) {
		l.names[l.active] = name
	}
	t.set(l.open(name))
}

func (t *Tabs) renamed(old, renamed string) {
	l := t.get()
	switch at := slices.Index(l.names, old); {
	case at < 0:
		return
	case renamed != "":
		l.names[at] = renamed
	case at != l.active: // the active one follows the session that replaces it
		l = l.close(at)
	}
	t.set(l)
}

// saved is the file's tabs, less those whose session is gone.
func (t *Tabs) saved() (layout, error) {
	text, err := userfile.ReadText(t.path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return layout{}, err
	}
	l, err := parseLayout(t.path, text)
	for at, name := range slices.Backward(slices.Clone(l.names)) {
		if !t.live.Store.Exists(name) {
			l = l.close(at)
		}
	}
	return l, err
}

// Reopen resumes the active tab, but only where it was left: another project's
// conversation must not be what a first message here continues.
func (t *Tabs) Reopen(context.Context) error {
	s := t.app.Settings()
	if !t.live.Saved() || s.Dirs.Config == "" || t.app.Headless || session.IsChosen(s) || len(s.Args) > 0 {
		return nil
	}
	l, err := t.saved()
	if err == nil && len(l.names) > 1 {
		var last session.Transcript
		last, err = t.live.Store.Read(l.names[l.active])
		if err == nil && last.Workspace == t.app.Workspace {
			err = t.switchTo(l)
		}
	}
	if err != nil {
		t.app.Notice("the tabs are not reopened: %v", err)
	}
	return nil
}

func (t *Tabs) switchTo(l layout) error {
	err := t.live.Switch(l.names[l.active])
	if err == nil {
		t.set(l)
	}
	return err
}

func (t *Tabs) run(_ context.Context, args string) (err error) {
	if !t.live.Saved() {
		return errors.New("tabs are saved sessions, and this run saves none; start without --ephemeral")
	}
	if t.app.Settings().Dirs.Config == "" {
		return errors.New("tabs have no folder; set HOME or XDG_CONFIG_HOME")
	}
	l := t.get()
	if len(l.names) == 0 {
		l, err = t.saved()
		if err != nil {
			return err
		}
		l = l.open(t.live.Name())
	}
	if args != "" {
		l, err = t.choose(l, args)
		if err == nil {
			err = t.switchTo(l)
		}
	}
	if err != nil {
		return err
	}
	titles := map[string]string{}
	for _, summary := range t.live.Store.List() {
		titles[summary.Name] = summary.Title
	}
	t.app.UI.Print(l.describe(titles))
	return nil
}

func (t *Tabs) choose(l layout, args string) (layout, error) {
	word, name, _ := strings.Cut(args, " ")
	number, notNumber := strconv.Atoi(args)
	switch count := len(l.names); {
	case word == "new":
		err := t.live.Switch(strings.TrimSpace(name))
		return l.open(t.live.Name()), err
	case args == "next":
		l.active = (l.active + 1) % count
	case args == "prev":
		l.active = (l.active + count - 1) % count
	case args == "close" && count == 1:
		return l, errors.New("this is the only tab; /new starts afresh, and /quit leaves")
	case args == "close":
		return l.close(l.active), nil
	case notNumber == nil && number >= 1 && number <= count:
		l.active = number - 1
	case slices.Contains(l.names, args) || t.live.Store.Exists(args):
		return l.open(args), nil
	default:
		return l, fmt.Errorf("%q is neither a tab nor a session; /tab lists the tabs, and /tab new NAME opens one", args)
	}
	return l, nil
}
