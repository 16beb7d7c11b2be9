package main

import "nullray/profiles"

// subcommand gives what "nullray NAME ..." runs, or nil if NAME begins a prompt.
func subcommand(name string) func(args, environ []string) (int, error) {
	if name == "exec" {
		return runExec
	}
	if run := doorsSubcommand(name); run != nil {
		return run
	}
	return permitsSubcommand(name)
}

// action gives what a flag asks for in place of an agent, or nil.
func action(settings *profiles.Settings) func(*profiles.Settings) (int, error) {
	if profiles.ManagesSessions(settings) {
		return manageSessions
	}
	return modelsAction(settings)
}

func describingAction(*profiles.Settings) func(*profiles.Settings) (int, error) { return nil }
