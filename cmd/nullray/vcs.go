package main

import (
	"nullray/jail/forge"
	"nullray/jail/wire"
	"nullray/profiles"
)

// serveVCS answers the networked vcs tools, if the user wants them and the run may change anything.
func (l *launch) serveVCS(mux wire.Mux) error {
	if !profiles.VCSNetwork.In(l.settings()) || !agentWrites(l.settings()) {
		return nil
	}
	server := forge.NewServer(l.settings, l.workspace, l.jail.Client)
	l.policies[forge.Kind] = server.Policy
	server.Serve(mux)
	return nil
}
