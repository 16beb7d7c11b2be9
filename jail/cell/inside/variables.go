package inside

import (
	"path/filepath"
	"slices"
	"strings"

	"nullray/jail/cell"
	"nullray/jail/cell/signs"
	"nullray/sandbox"
	"nullray/sandbox/confine"
	"nullray/sandbox/gitrepo"
	"nullray/sandbox/guard"
	"nullray/sandbox/safefile"
)

// missedVariables picks those of the names that a failed command expands, or that it says it lacks.
func missedVariables(names []string, ending cell.Ending) (missed []string) {
	if ending.Status == 0 {
		return nil
	}
	lacking := []string{"unbound", "not set", "unset", "isn't set", "be set", "please set", "keyerror", "missing", "require", "undefined",
		"not defined", "not found", "notpresent", "empty", "environment", "env var", "variable"}
	var words []string
	for line := range strings.Lines(ending.Output) {
		if signs.AnyIn(strings.ToLower(line), lacking) {
			words = append(words, strings.FieldsFunc(line, endsName)...)
		}
	}
	words = append(words, expandedIn(strings.Join(ending.Argv, " "))...)
	for _, name := range names {
		if slices.Contains(words, name) {
			missed = append(missed, name)
		}
	}
	return missed
}

// expandedIn gives the names that a shell or make would expand in a text.
func expandedIn(text string) (names []string) {
	for _, expansion := range strings.Split(text, "$")[1:] {
		name := strings.TrimLeft(expansion, "{(") + " "
		names = append(names, name[:strings.IndexFunc(name, endsName)])
	}
	return names
}

// withheldVariables explains, once in a cell, each that a command or a script which it names expands.
// Such a command may well succeed: "rm -r data/$STAGE" does.
func (r *runner) withheldVariables(command cell.Command) (notes []string) {
	const maxScriptBytes = 64 << 10
	line := strings.Join(command.Argv, " ")
	expanded := expandedIn(line)
	for _, script := range gitrepo.ScriptsIn(line) {
		path := filepath.Join(r.jail.Policy.Workspace, strings.TrimPrefix(command.Dir, r.jail.Policy.Workspace), script)
		if sandbox.Within(sandbox.RealPath(path), r.jail.Policy.Workspace) && r.jail.Guards().Hiding(guard.Object{Path: sandbox.RealPath(path)}) == nil {
			text, _ := safefile.ReadStart(path, maxScriptBytes)
			expanded = append(expanded, expandedIn(string(text))...)
		}
	}
	for _, name := range expanded {
		if _, isUsers := slices.BinarySearch(r.jail.Policy.UserVariables, name); !isUsers || len(notes) == maxNotes {
			continue
		}
		_, told := r.toldVariables.LoadOrStore(name, true)
		if note := explainVariable(r.jail, name); note != "" && !told {
			notes = append(notes, r.jail.Advise(note))
		}
	}
	return notes
}

func endsName(r rune) bool {
	return r != '_' && (r < '0' || r > '9') && (r < 'A' || r > 'Z') && (r < 'a' || r > 'z')
}

func explainVariable(jail *confine.Cell, name string) string {
	const unset = " is set outside the jail, but not in it"
	switch {
	case jail.Getenv(name) != "" || slices.Contains([]string{"_", "PWD", "OLDPWD", "SHLVL", "HOSTNAME"}, name):
		return "" // the cell or its shell sets it
	case slices.Contains([]string{"SSH_AUTH_SOCK", "DISPLAY", "WAYLAND_DISPLAY", "DBUS_SESSION_BUS_ADDRESS", "DOCKER_HOST"}, name):
		return name + unset + ", since it names a service that is shut to the jail; run that command yourself"
	}
	return name + unset + "; NULLRAY_SANDBOX_ENV=" + name + " passes it, and lets the model read its value"
}
