// Package inspectortest lets a test program be its own inspector, as nullray is.
package inspectortest

import (
	"log"
	"os"
	"testing"

	"nullray/profiles"
	"nullray/profiles/inspector"
	"nullray/sandbox"
	"nullray/sandbox/inspect"
)

// Main is the TestMain of a package whose tests make a policy or parse a user's file.
func Main(m *testing.M) {
	if os.Args[0] != inspect.Role {
		os.Exit(m.Run())
	}
	// The parser of rules lies above this folder, so only the binary has it.
	noRules := func(profiles.RuleSources) ([]sandbox.Unreadable, error) { return nil, nil }
	if err := inspector.Serve(noRules); err != nil {
		log.Fatal(err)
	}
}
