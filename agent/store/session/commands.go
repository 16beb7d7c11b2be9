package session

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"nullray/agent/app"
	"nullray/agent/internal/phrase"
)

const shownSessions = 20

var errEphemeral = errors.New("this run saves no session; start nullray without --ephemeral")

// Commands manage sessions.
func (l *Live) Commands() []app.Command {
	names := l.Store.Names
	return []app.Command{
		{Name: "sessions", Usage: "[all]", Help: "list the saved sessions", Run: l.list},
		{Name: "new", Usage: "[NAME]", Help: "start an empty session", Run: l.start},
		{Name: "resume", Usage: "[NAME]", Help: "go on with a session; this workspace's newest by default", Complete: names, Run: l.resume},
		{Name: "name", Aliases: []string{"rename"}, Usage: "[NAME]", Help: "show or change this session's name", Run: l.rename},
		{Name: "fork", Usage: "[NAME]", Help: "go on in a copy of this session", Run: l.fork},
		{Name: "delete", Usage: "[NAME]", Help: "delete a session; this one by default", Complete: names, Run: l.delete},
		{Name: "search", Usage: "TEXT", Help: "find text in the saved sessions", Run: l.search},
	}
}

func (l *Live) say(format string, args ...any) { l.app.UI.Print(fmt.Sprintf(format, args...)) }

func (l *Live) list(_ context.Context, args string) error {
	if args != "" && args != "all" {
		return errors.New("use /sessions or /sessions all")
	}
	all, more := l.Store.List(), ""
	if args == "" && len(all) > shownSessions {
		all, more = all[:shownSessions], fmt.Sprintf("and %d older; see /sessions all", len(all)-shownSessions)
	}
	l.say("%s%s", cmp.Or(table(all, l.Name()), "no session is saved yet"), more)
	return nil
}

func (l *Live) search(_ context.Context, text string) error {
	if text == "" {
		return errors.New("say what to find: /search TEXT")
	}
	l.say("%s", cmp.Or(table(l.Store.Search(text), l.Name()), "no session holds that text"))
	return nil
}

func (l *Live) start(_ context.Context, name string) error {
	if l.Store.Exists(name) || name == l.Name() {
		return fmt.Errorf("the session %q exists already; use /resume, or another name", name)
	}
	if err := l.Switch(name); err != nil {
		return err
	}
	l.say("started %s", l.Name())
	return nil
}

func (l *Live) resume(_ context.Context, name string) error {
	if name == "" {
		if others := l.othersHere(); len(others) > 0 {
			return l.Switch(others[0].Name)
		}
		return errors.New("this workspace has no other session; see /sessions")
	}
	if name == l.Name() {
		l.say("this is %s already", name)
		return nil
	}
	if _, err := l.Store.find(name); err != nil {
		return err
	}
	return l.Switch(name)
}

func (l *Live) rename(_ context.Context, name string) error {
	old := l.Name()
	if name != "" && name != old {
		if err := l.continueAs(name, false); err != nil {
			return err
		}
		l.announce(old, name)
	}
	l.say("this session is %s", l.Name())
	return nil
}

func (l *Live) fork(_ context.Context, name string) error {
	old := l.Name()
	if err := l.continueAs(cmp.Or(name, phrase.DatedName()), true); err != nil {
		return err
	}
	l.say("forked %s into %s; the two share the workspace's files", old, l.Name())
	return nil
}

// continueAs carries the conversation on under another name.
func (l *Live) continueAs(name string, keepOld bool) (err error) {
	if !l.saved {
		return errEphemeral
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	next := l.log
	switch {
	case l.log == nil:
		next, err = l.Store.create(name)
	case !keepOld:
		err = l.Store.move(l.name, name)
	default:
		next, err = l.Store.fork(l.log, name)
		if err == nil {
			l.Store.saveSummary(l.name, summarise(l.transcript, l.log.size))
			_ = l.log.file.Close()
		}
	}
	if err == nil {
		l.name, l.log = name, next
	}
	return err
}

func (l *Live) delete(ctx context.Context, name string) error {
	name = cmp.Or(name, l.Name())
	if _, err := l.Store.find(name); err != nil {
		return err
	}
	answer, err := l.app.UI.Ask(ctx, app.Question{Title: fmt.Sprintf("Delete the session %s for good?", name), Choices: app.YesOrNo("delete it", "keep it")})
	if err != nil || answer.Name != "y" {
		return err
	}
	if name == l.Name() {
		if err := l.Switch(""); err != nil {
			return err
		}
	}
	if l.Store.Exists(name) { // an empty one went when it was left
		if err := l.Store.Delete(name); err != nil {
			return err
		}
	}
	l.announce(name, "")
	l.say("deleted %s", name)
	return nil
}

func (l *Live) announce(old, renamed string) {
	for _, changed := range l.watchers {
		changed(old, renamed)
	}
}
