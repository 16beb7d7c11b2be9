package profiles

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"nullray/profiles/setting"
	"nullray/profiles/userfile"
	"nullray/sandbox"
	"nullray/sandbox/inspect"
	"nullray/sandbox/safefile"
)

// ClaudeRules is the inspector's job of picking the deny rules out of a settings file of Claude Code's.
// That may hold keys, so it is kept from the inspector that reads a repository.
const ClaudeRules inspect.Job[inspect.File, []string] = "Claude Code's deny rules"

// RuleSources are all that can hold a Read deny rule for a workspace.
type RuleSources struct {
	Workspace, Home string
	// Settings are the settings.json files of the user and the project.
	Settings       []inspect.File
	Saved          inspect.File
	Claude         []ClaudeDenials
	Administrators setting.Bounds
}

// ruleSources reads the files, and parses none. It gives nil if there is none.
func ruleSources(s *setting.Settings, workspace string) (*RuleSources, error) {
	sources := &RuleSources{Workspace: workspace, Home: s.Dirs.Home, Administrators: s.Bounds}
	var user, project inspect.File
	var userErr, projectErr, savedErr, claudeErr error
	if s.Dirs.Config != "" {
		user, userErr = readIfThere(filepath.Join(s.Dirs.Config, "settings.json"))
	}
	if !setting.Hunting(s) { // there the project's rules would hide code
		project, projectErr = readProjectSettings(workspace)
	}
	if s.Dirs.State != "" {
		sources.Saved, savedErr = readIfThere(filepath.Join(s.Dirs.State, setting.SavedRulesName(workspace)))
	}
	sources.Settings = []inspect.File{user, project}
	sources.Claude, claudeErr = claudeDenials(s, workspace)
	if user.Text+project.Text+sources.Saved.Text == "" && len(sources.Claude)+len(s.Bounds.Deny) == 0 {
		sources = nil
	}
	return sources, cmp.Or(userErr, projectErr, savedErr, claudeErr)
}

func readIfThere(path string) (inspect.File, error) {
	text, err := userfile.ReadText(path)
	if safefile.IsAbsent(err) {
		err = nil
	}
	return inspect.File{Name: path, Text: text}, err
}

// readProjectSettings follows no link, which could lead to what the jails cannot read.
func readProjectSettings(workspace string) (inspect.File, error) {
	const name = ".nullray/settings.json"
	path := filepath.Join(workspace, name)
	if _, err := os.Lstat(path); safefile.IsAbsent(err) {
		return inspect.File{}, nil
	}
	file, err := safefile.OpenBeneath(workspace, name)
	if err != nil {
		return inspect.File{}, fmt.Errorf("the deny rules in %s cannot be read: %w; make it a plain file", name, err)
	}
	defer file.Close()
	text, err := userfile.DecodeText(name, file)
	return inspect.File{Name: path, Text: text}, err
}

// claudeDenials starts an inspector only for a file that may have a Read rule, and once a run.
func claudeDenials(s *setting.Settings, workspace string) (all []ClaudeDenials, err error) {
	for _, path := range setting.ClaudeSettings(s) {
		all = append(all, ClaudeDenials{Path: path, Base: filepath.Dir(path)})
	}
	// The repository around the workspace counts even if that has one of its own, which a command may have made to shed the rules.
	top := cmp.Or(EnclosingRepository(s, workspace), EnclosingRepository(s, filepath.Join(filepath.Dir(workspace), ".claude")))
	for _, path := range claudeProjectSettings(s, workspace, top) {
		all = append(all, ClaudeDenials{Path: path, Base: filepath.Dir(filepath.Dir(path))})
	}
	for i, denials := range all {
		file, err := readIfThere(denials.Path)
		// A command can close the folder of the project's file.
		if errors.Is(err, fs.ErrPermission) && sandbox.Within(denials.Path, workspace) {
			return nil, fmt.Errorf("deny rules could not be read: %w; make the file readable", err)
		}
		if !strings.Contains(file.Text, `"deny"`) || !strings.Contains(strings.ToLower(file.Text), "read") {
			continue
		}
		all[i].Rules, err = ClaudeRules.Parse(file)
		if err != nil {
			return nil, err
		}
	}
	return slices.DeleteFunc(all, func(denials ClaudeDenials) bool { return len(denials.Rules) == 0 }), nil
}

// holdDenyRules keeps commands from lifting a rule, by making its file a control file.
func (b *builder) holdDenyRules() {
	for _, pattern := range b.Unreadable {
		if pattern.File != "" {
			b.Controls = append(b.Controls, pattern.File)
		}
	}
}

// inCopy gives the patterns that lie in a tree, for a copy of that tree.
func inCopy(patterns []sandbox.Unreadable, original, copied string) (moved []sandbox.Unreadable) {
	for _, pattern := range patterns {
		if sandbox.Within(pattern.Base, original) {
			pattern.Base = copied + pattern.Base[len(original):]
			moved = append(moved, pattern)
		}
	}
	return moved
}
