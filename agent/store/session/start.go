package session

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"nullray/agent/app"
	"nullray/agent/internal/phrase"
	"nullray/profiles/setting"
)

const offeredSessions = 10

// Start goes to the session that the settings ask for, if any.
func (l *Live) Start(ctx context.Context) error {
	name, err := l.wanted(ctx)
	if err != nil || name == "" {
		return err
	}
	return l.Switch(name)
}

func (l *Live) wanted(ctx context.Context) (name string, err error) {
	settings := l.app.Settings()
	continues, name := setting.Continue.In(settings), setting.Resume.In(settings)
	switch {
	case !continues && name == "":
		return setting.Session.In(settings), nil
	case continues && name != "", chosen(settings, setting.Session.Entry) != "":
		return "", errors.New("give one of --continue, --resume and --session")
	case name != "" && name != setting.Unnamed:
		_, err = l.Store.find(name)
		return name, err
	}
	own := l.othersHere()
	switch {
	case len(own) == 0:
		return "", fmt.Errorf("no session began in %s; --list-sessions shows those of other folders", l.app.Workspace)
	case continues:
		return own[0].Name, nil
	case l.app.Headless:
		return "", errors.New("there is nobody to pick a session; use --resume NAME or --continue")
	}
	return l.pick(ctx, own)
}

// othersHere lists this workspace's sessions but the present one, newest first.
func (l *Live) othersHere() []Summary {
	return slices.DeleteFunc(l.Store.List(), func(s Summary) bool { return s.Workspace != l.app.Workspace || s.Name == l.Name() })
}

// pick gives no name if the user wants a new session after all.
func (l *Live) pick(ctx context.Context, sessions []Summary) (name string, err error) {
	question := app.Question{Title: "Resume which session?"}
	if older := len(sessions) - offeredSessions; older > 0 {
		sessions = sessions[:offeredSessions]
		question.Detail = "/sessions all lists " + phrase.Count(older, "older one") + " too"
	}
	for row := range strings.Lines(table(sessions, "")) {
		number := strconv.Itoa(len(question.Choices) + 1)
		question.Choices = append(question.Choices, app.Choice{Names: []string{number}, Label: strings.TrimSpace(row)})
	}
	question.Choices = append(question.Choices, app.Choice{Names: []string{"n", "new"}, Label: "start a new one"})
	answer, err := l.app.Ask(ctx, question)
	if number, _ := strconv.Atoi(answer.Name); number > 0 {
		name = sessions[number-1].Name
	}
	return name, err
}

// ResumeCommand is the command line that goes on with this session, or "" if nothing of it is saved.
func (l *Live) ResumeCommand() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	switch {
	case l.log == nil || len(l.transcript.Messages) == 0:
		return ""
	case strings.Contains(l.name, " "):
		return "nullray --resume '" + l.name + "'"
	}
	return "nullray --resume " + l.name
}

// IsChosen says whether the user has named a session to work in, or asked for an earlier one.
func IsChosen(s *setting.Settings) bool {
	return s.Has(setting.Session.Entry) || s.Has(setting.Resume.Entry) || setting.Continue.In(s)
}
