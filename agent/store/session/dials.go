package session

import (
	"cmp"
	"fmt"

	"nullray/agent/permit"
	"nullray/profiles/setting"
	"nullray/sandbox"
)

// dials are the mode and the perms that a flag or a command chose. An empty one was left to the settings.
// No export or import carries them.
type dials struct {
	Mode  string `msgpack:"mode,omitempty"`
	Perms string `msgpack:"perms,omitempty"`
}

func chosen(settings *setting.Settings, entry *setting.Entry) string {
	if value := settings.Values[entry.Key()]; value.Source == setting.Flag {
		return value.Text
	}
	return ""
}

// noteDials records them if they have changed, in a session that has begun.
func (l *Live) noteDials() {
	if l.outset == nil {
		return
	}
	now := dials{chosen(l.app.Settings(), setting.Mode.Entry), chosen(l.app.Settings(), setting.Perms.Entry)}
	l.mu.Lock()
	due := len(l.transcript.Turns) > 0 && (l.transcript.dials == nil || *l.transcript.dials != now)
	l.mu.Unlock()
	if due {
		l.record(record{Dials: &now})
	}
}

// restoreDials sets them as a session of this workspace left them, and says what that changed.
func (l *Live) restoreDials(t Transcript) (note string) {
	if l.outset == nil || t.dials == nil || t.Workspace != l.app.Workspace {
		return ""
	}
	mode, perms := l.app.Mode().Name, l.app.Perms()
	note = l.restore(setting.Mode.Entry, t.dials.Mode)
	if wanted, _ := setting.Perms.Parse(t.dials.Perms); permit.Looser(wanted, perms) && l.app.Sandbox.Jail() != sandbox.JailOn {
		note += fmt.Sprintf("; not with perms %s, since the jail is %s", wanted, l.app.Sandbox.Jail())
	} else {
		note += l.restore(setting.Perms.Entry, t.dials.Perms)
	}
	if l.app.Mode().Name != mode || l.app.Perms() != perms {
		note += fmt.Sprintf("; %s mode and perms %s, as it was left", l.app.Mode().Name, l.app.Perms())
	}
	return note
}

// restore yields to the flags and the environment that this run was started with.
func (l *Live) restore(entry *setting.Entry, text string) (note string) {
	atOutset := l.outset.Values[entry.Key()]
	text = cmp.Or(text, atOutset.Text)
	if atOutset.Source >= setting.Environment || text == l.app.Settings().Var(entry.Key()) {
		return ""
	}
	if err := l.app.Set(entry, text); err != nil {
		return "; " + err.Error()
	}
	return ""
}
