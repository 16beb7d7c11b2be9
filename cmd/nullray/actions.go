package main

import (
	"fmt"

	"nullray/profiles"
	"nullray/profiles/manual"
)

// version is set by the Makefile.
var version = "unreleased"

// subcommand gives what "nullray NAME ..." runs, or nil if NAME begins a prompt.
func subcommand(name string) func(args, environ []string) (int, error) {
	switch name {
	case "exec":
		return runExec
	case "ticket":
		return runTicket
	case "undo":
		return runUndo
	case "log":
		return runLog
	case "trust":
		return func(args, environ []string) (int, error) { return 0, runTrust(args, environ) }
	}
	return nil
}

// action gives what a flag asks for in place of an agent, or nil.
func action(settings *profiles.Settings) func(*profiles.Settings) (int, error) {
	switch run := describingAction(settings); {
	case run != nil:
		return run
	case profiles.Doctor.In(settings):
		return runDoctor
	case profiles.SelfTest.In(settings):
		return runSelfTest
	case profiles.ManagesSessions(settings):
		return manageSessions
	case profiles.ListSkills.In(settings):
		return listSkills
	case profiles.ListModels.In(settings):
		return listModels
	}
	return nil
}

// describingAction is action for the flags that only print a text.
func describingAction(settings *profiles.Settings) func(*profiles.Settings) (int, error) {
	var text string
	switch {
	case profiles.Help.In(settings):
		text = manual.Help()
	case profiles.Version.In(settings):
		text = "nullray " + version + "\n"
	case profiles.Manual.In(settings):
		text = manual.Page(version)
	case settings.Has(profiles.Completions.Entry):
		text = manual.Completions(profiles.Completions.In(settings))
	default:
		return nil
	}
	return func(*profiles.Settings) (int, error) {
		_, err := fmt.Print(text)
		return 0, err
	}
}
