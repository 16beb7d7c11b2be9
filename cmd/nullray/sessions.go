package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"nullray/jail/cell"
	"nullray/jail/wire"
	"nullray/profiles"
	"nullray/sandbox"
)

// manageSessions runs a flag such as --list-sessions. Transcripts hold what models
// wrote, so the agent role reads them, in a jail that has nothing else.
func manageSessions(settings *profiles.Settings) (int, error) {
	return runErrand(settings, (*launch).locateTransfer, profiles.SessionsPolicy)
}

// runErrand runs the agent role with no model and no cell.
func runErrand(settings *profiles.Settings, prepare func(*launch) error, policy func(*profiles.Settings, string) (sandbox.Policy, error)) (int, error) {
	l, err := newLaunch(settings)
	if err != nil {
		return exitError, err
	}
	defer l.close()
	agent, err := l.jail.StartAgent()
	if err != nil {
		return exitError, err
	}
	if err := prepare(l); err != nil {
		return exitError, err
	}
	l.start.Settings, l.start.Workspace = l.settings().Public(), l.workspace
	if l.start.Sandbox, err = l.jail.Plan(context.Background(), cell.Spec{Kind: cell.ReadOnly}); err != nil {
		return exitError, err
	}
	if l.start.Policy, err = policy(l.settings(), l.workspace); err != nil {
		return exitError, err
	}
	status, err := agent.Run(l.start, wire.Mux{})
	return shellStatus(status), err
}

// locateTransfer makes the paths of an import or export absolute, and the export's folder.
func (l *launch) locateTransfer() error {
	for _, setting := range [...]profiles.Setting[string]{profiles.ImportSession, profiles.Out} {
		path := setting.In(l.settings())
		if path == "" {
			continue
		}
		path, err := filepath.Abs(path)
		if err == nil && setting.Entry == profiles.Out.Entry && l.settings().Has(profiles.ExportSession.Entry) {
			if err = checkNoLink(l.workspace, path); err == nil {
				err = os.MkdirAll(path, 0o700)
			}
		}
		if err == nil {
			err = l.set(setting.Entry, path)
		}
		if err != nil {
			return fmt.Errorf("--%s: %w", setting.Flag, err)
		}
	}
	return nil
}
