package supervisor

import (
	"cmp"
	"slices"
	"syscall"

	"golang.org/x/term"

	"nullray/jail/cell"
	"nullray/profiles"
	"nullray/profiles/setting"
	"nullray/sandbox"
	"nullray/sandbox/inspect"
)

// resolve gives the run that a command line asks for, and says what it leaves out.
func resolve(args, environ []string, isSubcommand bool) (setting.Run, error) {
	given, err := setting.Load(args, environ)
	if err != nil {
		return setting.Run{}, err
	}
	if setting.Sandbox.In(given) == sandbox.Off {
		inspect.LeaveUnconfined()
	}
	given.Bounds, err = profiles.ReadBounds(given.Dirs.Home)
	if err != nil {
		return setting.Run{}, err
	}
	resolved, err := setting.Resolve(given, setting.Invocation{Subcommand: isSubcommand, PipedInput: !term.IsTerminal(syscall.Stdin)})
	for _, line := range slices.Concat(given.Warnings, resolved.Notices) {
		notice(line)
	}
	return resolved, err
}

// loadSettings is for a subcommand that builds no cell.
func loadSettings(args, environ []string) (*setting.Settings, error) {
	resolved, err := resolve(args, environ, true)
	return resolved.Settings, err
}

// firstCell is the cell that the settings' mode and gate begin with.
func firstCell(settings *setting.Settings) cell.Spec {
	if setting.StartsReadOnly(settings) {
		return cell.Spec{Kind: cell.ReadOnly}
	}
	return cell.Spec{Kind: cell.Edit}
}

// settings are the ones in force. They are replaced, never changed in place.
func (r *run) settings() *setting.Settings {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.current
}

// set changes a setting for the cells that start from now on.
func (r *run) set(entry *setting.Entry, text string) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	changed, err := r.current.With(entry, text)
	err = cmp.Or(err, changed.Bounds.Permit(entry, text))
	if err == nil {
		r.current = changed
	}
	return err
}

// keepFromCells covers the keys of a project's backends, which count from when it is trusted.
func (r *run) keepFromCells(names []string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.current = r.current.WithKeys(names...)
}
