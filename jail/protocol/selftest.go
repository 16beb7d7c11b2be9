package protocol

import (
	"nullray/jail/cell"
	"nullray/jail/selftest/fixture"
	"nullray/jail/wire"
	"nullray/sandbox"
)

// The requests of the errand of --self-test.
const (
	DescribeTest = wire.Method[wire.None, Test]("selftest.describe")
	// FindKey reports whether a text holds one of the user's keys.
	FindKey = wire.Method[string, bool]("selftest.find-key")
)

// Test is what the self-test tries the promises on.
type Test struct {
	Fixture *fixture.Fixture
	Plan    sandbox.Plan
	// The rest is for the second half, which tries the user's own settings.
	Failed    bool           // the first half has
	Kind      cell.Kind      // of their widest cell
	Policy    sandbox.Policy // of that cell
	Landmarks []sandbox.Landmark
}
