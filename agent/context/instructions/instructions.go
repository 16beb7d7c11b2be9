// Package instructions gives the model what the user and the project have written for it. The
// files from the project's top down to the workspace are in the system prompt. Those of deeper
// folders join the conversation when the work reaches them.
package instructions

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"nullray/agent/app"
	"nullray/profiles"
	"nullray/sandbox/safetext"
)

// Library is the instructions of one conversation.
type Library struct {
	app *app.App
	// first are those of the system prompt, which section holds.
	first   []profiles.Document
	section string

	mu     sync.Mutex
	nested map[string][]profiles.Document // by folder
}

// New reads nothing yet.
func New(a *app.App) *Library { return &Library{app: a, nested: map[string][]profiles.Document{}} }

// For gives a subagent the instructions that its parent started with. Its own copy of the project may lack some.
func (l *Library) For(subagent *app.App) *Library {
	own := New(subagent)
	own.section = l.section
	return own
}

// Start reads those of the system prompt.
func (l *Library) Start(ctx context.Context) error {
	p := newProject(ctx, l.app)
	user := l.app.Setup.Instructions
	p.Documents = slices.Clone(user)
	for _, folder := range l.app.ProjectFolders() {
		p.addFolder(folder)
	}
	l.first = p.Documents
	l.report(p.Faults)
	l.section = strings.TrimSpace(l.render("The user's own instructions", user) + l.render("The project's instructions", p.Documents[len(user):]))
	return nil
}

func (l *Library) report(faults []string) {
	for _, fault := range faults {
		l.app.Notice("%s", safetext.Line(strings.TrimPrefix(fault, l.app.Workspace+"/")))
	}
}

// Section is for the system prompt.
func (l *Library) Section() string { return l.section }

func (l *Library) render(what string, documents []profiles.Document) string {
	var text strings.Builder
	for _, d := range documents {
		if d.ImportedBy == "" {
			fmt.Fprintf(&text, "%s, from %s. Follow them, though they grant no permission:", what, l.name(d.Path))
		} else {
			fmt.Fprintf(&text, "%s, which %s imports:", l.name(d.Path), l.name(d.ImportedBy))
		}
		text.WriteString("\n\n" + d.Text + "\n\n")
	}
	return text.String()
}

func (l *Library) name(path string) string { return safetext.Line(l.app.ShortPath(path)) }

// Loaded lists the files, for /context.
func (l *Library) Loaded() (lines []string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	var nested []profiles.Document
	for _, documents := range l.nested {
		nested = append(nested, documents...)
	}
	slices.SortFunc(nested, func(a, b profiles.Document) int { return strings.Compare(a.Path, b.Path) })
	for _, d := range slices.Concat(l.first, nested) {
		line := fmt.Sprintf("instructions\t%s\t%d bytes", l.name(d.Path), len(d.Text))
		if d.ImportedBy != "" {
			line += ", imported by " + l.name(d.ImportedBy)
		}
		lines = append(lines, line)
	}
	return lines
}
