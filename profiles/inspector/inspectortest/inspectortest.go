// Package inspectortest lets a test program be its own inspector, as nullray is.
package inspectortest

import (
	"log"
	"os"
	"testing"

	"nullray/profiles/inspector"
	"nullray/sandbox/inspect"
)

// Main is the TestMain of a package whose tests make a policy or parse a user's file.
func Main(m *testing.M) {
	if os.Args[0] != inspect.Role {
		os.Exit(m.Run())
	}
	if err := inspector.Serve(); err != nil {
		log.Fatal(err)
	}
}
