package session

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"nullray/agent/internal/phrase"
	"nullray/agent/model"
	"nullray/profiles/setting"
	"nullray/sandbox"
	"nullray/sandbox/safetext"
)

// Manage does what a session flag such as --list-sessions asks.
func Manage(settings *setting.Settings, stdout io.Writer) error {
	tasks, as := setting.SessionTasks(settings), setting.SessionAs.In(settings)
	if len(tasks) > 1 {
		return fmt.Errorf("--%s and --%s do not go together; give one", tasks[0].Flag, tasks[1].Flag)
	}
	if len(tasks) == 0 || as != "" && tasks[0] != setting.RenameSession.Entry && tasks[0] != setting.ImportSession.Entry {
		return errors.New("--as goes with --rename-session or --import-session")
	}
	value, args := settings.Var(tasks[0].Key()), settings.Args
	if value == setting.Unnamed && tasks[0].Bare != "" {
		value, args = cmp.Or(strings.Join(args, " "), setting.Session.In(settings)), nil
	}
	if len(args) > 0 {
		return fmt.Errorf("--%s does not take %q; put quotes around text with spaces", tasks[0].Flag, args[0])
	}
	result, err := NewStore(settings.Dirs).manage(tasks[0], value, settings)
	if err == nil {
		_, err = io.WriteString(stdout, safetext.Escape(result))
	}
	return err
}

func (s Store) manage(task *setting.Entry, value string, settings *setting.Settings) (string, error) {
	as := setting.SessionAs.In(settings)
	switch task {
	case setting.SearchSessions.Entry:
		return table(s.Search(value), ""), nil
	case setting.InspectSession.Entry:
		return s.inspect(value)
	case setting.RenameSession.Entry:
		if as == "" {
			return "", errors.New("--rename-session needs the new name: add --as NAME")
		}
		return fmt.Sprintf("renamed %s to %s\n", value, as), s.Rename(value, as)
	case setting.DeleteSession.Entry:
		if value == "" {
			return "", errors.New("--delete-session needs a name; see --list-sessions")
		}
		return fmt.Sprintf("deleted %s\n", value), s.Delete(value)
	case setting.ExportSession.Entry:
		return s.export(value, setting.Out.In(settings))
	case setting.ImportSession.Entry:
		return s.importFile(value, as)
	}
	return table(s.List(), ""), nil
}

func (s Store) inspect(name string) (string, error) {
	if name == "" {
		all := s.List()
		if len(all) == 0 {
			return "", errors.New("no session is saved yet")
		}
		name = all[0].Name
	}
	t, err := s.archive(name)
	if err != nil {
		return "", err
	}
	var out strings.Builder
	fmt.Fprintf(&out, "session:   %s\ncreated:   %s\nworkspace: %s\nmodel:     %s\nmessages:  %d\n", name,
		t.Created.Format(time.DateTime), safetext.Line(t.Workspace), safetext.Line(summarise(t.Transcript, 0).Model), len(t.said))
	for _, message := range t.said {
		fmt.Fprintf(&out, "\n[%s]\n", safetext.Line(strings.TrimSpace(string(message.Role)+" "+message.Name)))
		// Indented, a message's text cannot pose as the start of another.
		for line := range strings.Lines(message.Content) {
			fmt.Fprintf(&out, "  %s\n", strings.TrimRight(line, "\r\n"))
		}
		for _, call := range message.ToolCalls {
			fmt.Fprintf(&out, "> %s\n", safetext.Line(call.Name+" "+call.Arguments))
		}
	}
	return out.String(), nil
}

// export writes the whole conversation, without what was rewound: once to be
// imported with every byte, and once as JSON lines for other tools.
func (s Store) export(name, dir string) (string, error) {
	if dir == "" {
		return "", errors.New("--export-session needs a folder: add --out DIR")
	}
	own, _ := os.Stat(s.dir)
	if to, _ := os.Stat(dir); os.SameFile(own, to) {
		return "", fmt.Errorf("%s holds the sessions themselves, which an export would replace; give --out another folder", dir)
	}
	t, err := s.archive(name)
	if err != nil {
		return "", err
	}
	native, err := t.bare()
	var lines bytes.Buffer
	if err := errors.Join(err, writeLines(&lines, t.said)); err != nil {
		return "", err
	}
	// The folder may be a stranger's, with a symlink waiting under the session's name.
	root, err := os.OpenRoot(dir)
	if err != nil {
		return "", err
	}
	defer root.Close()
	if err := errors.Join(root.WriteFile(name+nativeSuffix, native, 0o600), root.WriteFile(name+linesSuffix, lines.Bytes(), 0o600)); err != nil {
		return "", err
	}
	to := Store{dir}
	return fmt.Sprintf("%s\n%s\n", to.path(name, nativeSuffix), to.path(name, linesSuffix)), nil
}

// importFile takes the messages alone. A stranger's file must not name checkpoints to restore.
func (s Store) importFile(path, name string) (string, error) {
	if sandbox.IsFolder(path) {
		from := Store{path}
		names := from.Names()
		if len(names) != 1 {
			return "", fmt.Errorf("%s holds %d sessions; name one .msgpack or .jsonl file", path, len(names))
		}
		path, _, _ = from.locate(names[0])
	}
	t, err := readArchive(path)
	if err != nil {
		return "", err
	}
	if len(t.Messages) == 0 {
		return "", fmt.Errorf("%s holds no messages", path)
	}
	name = cmp.Or(name, strings.TrimSuffix(filepath.Base(path), filepath.Ext(path)))
	if err := s.checkFree(name); err != nil {
		return "", fmt.Errorf("%w (--as NAME)", err)
	}
	data, err := t.bare()
	if err != nil {
		return "", err
	}
	file, err := s.install(name, data, os.Link)
	if err != nil {
		return "", err
	}
	return fmt.Sprintf("imported %s, %s\n", name, phrase.Count(model.Count(t.Messages), "message")), file.Close()
}
