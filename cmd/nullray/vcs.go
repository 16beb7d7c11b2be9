package main

import (
	"errors"

	"nullray/jail/forge"
	"nullray/jail/wire"
	"nullray/profiles"
)

// serveVCS answers the networked vcs tools, if the user wants them and the run may change anything.
func (l *launch) serveVCS(mux wire.Mux) error {
	if !profiles.VCSNetwork.In(l.settings()) || !agentWrites(l.settings()) {
		return nil
	}
	server := forge.NewServer(l.settings, l.workspace, l.jail.Client, l.safePath)
	l.policies[forge.Kind] = server.Policy
	server.Serve(mux)
	return nil
}

// safePath is the user's PATH for these programs, without what a command could have changed.
func (l *launch) safePath(programs ...string) (string, error) {
	writable, err := l.writable()
	path := writable.SafePath(l.settings().Var("PATH"), programs...)
	if err == nil && path == "" {
		err = errors.New("every folder on PATH is one that commands can write to")
	}
	return path, err
}
