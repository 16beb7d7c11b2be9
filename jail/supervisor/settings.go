package supervisor

import (
	"syscall"

	"golang.org/x/term"

	"nullray/jail/cell"
	"nullray/profiles/setting"
)

func loadSettings(args, environ []string) (*setting.Settings, error) {
	settings, err := setting.Load(args, environ)
	if err != nil {
		return nil, err
	}
	for _, warning := range settings.Warnings {
		notice(warning)
	}
	if err := setting.ApplyImplied(settings); err != nil {
		return nil, err
	}
	return settings, setting.ApplyCrew(settings)
}

// settleConversation comes before anything is built from the settings.
func settleConversation(settings *setting.Settings) error {
	if err := setting.SettleReview(settings); err != nil {
		return err
	}
	if setting.Hunting(settings) {
		withdrawGrants(settings)
	}
	if len(settings.Args) > 0 && !term.IsTerminal(syscall.Stdin) {
		// What is piped to a prompt is more of that prompt, and must not be read as commands.
		settings.Offer(setting.Print.Key(), "1", setting.Flag)
	}
	return setting.CheckPrintFlags(settings)
}

// withdrawGrants takes back, for a hunt, what the user grants to projects of their own.
func withdrawGrants(settings *setting.Settings) {
	for _, grant := range []*setting.Entry{setting.Hosts.Entry, setting.Ops.Entry, setting.ExtraRO.Entry, setting.ExtraRW.Entry,
		setting.SecretsAllow.Entry, setting.SandboxEnv.Entry} {
		if settings.Has(grant) {
			notice(grant.Name + " grants nothing in a hunt")
			delete(settings.Values, grant.Key())
		}
	}
	settings.Offer(setting.Net.Key(), string(setting.NetOff), setting.Flag)
	settings.Offer(setting.Elevate.Key(), string(setting.ElevateDeny), setting.Flag)
}

// firstCell is the cell that the settings' mode and gate begin with.
func firstCell(settings *setting.Settings) cell.Spec {
	if setting.StartsReadOnly(settings) {
		return cell.Spec{Kind: cell.ReadOnly}
	}
	return cell.Spec{Kind: cell.Edit}
}

// agentWrites reports whether the run may ever write to the workspace. In the REPL
// the user can change the mode; under --print and in a hunt nobody can.
func agentWrites(settings *setting.Settings) bool {
	return !setting.Hunting(settings) && (!setting.Print.In(settings) || !setting.StartsReadOnly(settings))
}

// settings are the ones in force. Once the agent runs they are replaced, never changed in place.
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
