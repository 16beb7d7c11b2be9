package instructions

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"nullray/agent"
	"nullray/agent/app"
	"nullray/agent/internal/tree"
	"nullray/profiles"
)

// Follow gives the model the instructions of the folders that a call has reached.
func (l *Library) Follow(ctx context.Context, call agent.Call) {
	action, _ := call.Action()
	var reached []string
	for _, name := range slices.Concat(action.Paths, wordsOf(action.Command)) {
		for _, folder := range l.foldersTo(name) {
			if !slices.Contains(reached, folder) {
				reached = append(reached, folder)
			}
		}
	}
	for _, folder := range reached {
		if documents := l.of(ctx, folder); len(documents) > 0 {
			text := l.render("Instructions for the files under "+l.name(folder), documents)
			l.app.History.Remind("instructions in "+folder, strings.TrimSpace(text))
		}
	}
}

// wordsOf gives the first words of a command, any of which may be a path.
func wordsOf(command string) []string {
	const longest = 1000
	return strings.FieldsFunc(command[:min(len(command), longest)], func(r rune) bool { return strings.ContainsRune(" \t\n;&|()<>'\"=:*", r) })
}

// foldersTo lists the folders on the way to a path whose instructions the system prompt
// lacks. It stops at a link, and at a dependency tree, which strangers wrote.
func (l *Library) foldersTo(name string) (folders []string) {
	if !filepath.IsAbs(name) {
		name = filepath.Join(l.app.Workspace, name)
	}
	known := l.app.ProjectFolders()
	for _, folder := range app.FoldersDownTo(l.app.Project(), filepath.Clean(name)) {
		if slices.Contains(known, folder) {
			continue
		}
		if info, err := os.Lstat(folder); err != nil || !info.IsDir() || isForeign(filepath.Base(folder)) {
			break
		}
		folders = append(folders, folder)
	}
	return folders
}

// isForeign also holds for .claude, whose CLAUDE.md belongs to the folder above.
func isForeign(name string) bool {
	return tree.IsToolFolder(name) || slices.Contains([]string{"site-packages", "vendor", ".git", ".nullray", ".claude"}, name)
}

// of reads a folder's instructions once.
func (l *Library) of(ctx context.Context, folder string) []profiles.Document {
	l.mu.Lock()
	defer l.mu.Unlock()
	if documents, isRead := l.nested[folder]; isRead {
		return documents
	}
	p := newProject(ctx, l.app)
	p.Documents = slices.Clone(l.first)
	p.addFolder(folder)
	l.report(p.Faults)
	l.nested[folder] = p.Documents[len(l.first):]
	return l.nested[folder]
}
