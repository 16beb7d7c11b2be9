package supervisor

import (
	"syscall"

	"golang.org/x/term"

	"nullray/jail/cell"
	"nullray/profiles"
)

func loadSettings(args, environ []string) (*profiles.Settings, error) {
	settings, err := profiles.Load(args, environ)
	if err != nil {
		return nil, err
	}
	for _, warning := range settings.Warnings {
		notice(warning)
	}
	if err := profiles.ApplyImplied(settings); err != nil {
		return nil, err
	}
	return settings, profiles.ApplyCrew(settings)
}

// settleConversation comes before anything is built from the settings.
func settleConversation(settings *profiles.Settings) error {
	if err := profiles.SettleReview(settings); err != nil {
		return err
	}
	if profiles.Hunting(settings) {
		withdrawGrants(settings)
	}
	if len(settings.Args) > 0 && !term.IsTerminal(syscall.Stdin) {
		// What is piped to a prompt is more of that prompt, and must not be read as commands.
		settings.Offer(profiles.Print.Key(), "1", profiles.Flag)
	}
	return profiles.CheckPrintFlags(settings)
}

// withdrawGrants takes back, for a hunt, what the user grants to projects of their own.
func withdrawGrants(settings *profiles.Settings) {
	for _, grant := range []*profiles.Entry{profiles.Hosts.Entry, profiles.Ops.Entry, profiles.ExtraRO.Entry, profiles.ExtraRW.Entry,
		profiles.SecretsAllow.Entry, profiles.SandboxEnv.Entry} {
		if settings.Has(grant) {
			notice(grant.Name + " grants nothing in a hunt")
			delete(settings.Values, grant.Key())
		}
	}
	settings.Offer(profiles.Net.Key(), string(profiles.NetOff), profiles.Flag)
	settings.Offer(profiles.Elevate.Key(), string(profiles.ElevateDeny), profiles.Flag)
}

// firstCell is the cell that the settings' mode and gate begin with.
func firstCell(settings *profiles.Settings) cell.Spec {
	if profiles.StartsReadOnly(settings) {
		return cell.Spec{Kind: cell.ReadOnly}
	}
	return cell.Spec{Kind: cell.Edit}
}

// agentWrites reports whether the run may ever write to the workspace. In the REPL
// the user can change the mode; under --print and in a hunt nobody can.
func agentWrites(settings *profiles.Settings) bool {
	return !profiles.Hunting(settings) && (!profiles.Print.In(settings) || !profiles.StartsReadOnly(settings))
}

// settings are the ones in force. Once the agent runs they are replaced, never changed in place.
func (r *run) settings() *profiles.Settings {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.current
}

// set changes a setting for the cells that start from now on.
func (r *run) set(entry *profiles.Entry, text string) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	changed, err := r.current.With(entry, text)
	if err == nil {
		r.current = changed
	}
	return err
}

// keepFromCells covers the keys of a project's backends, which count from when it is trusted.
func (r *run) keepFromCells(names []string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	changed := *r.current
	changed.KeepFromCells(names...)
	r.current = &changed
}
