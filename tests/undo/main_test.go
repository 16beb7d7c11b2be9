// Package undo tests that what a turn destroys can be had back.
package undo

import (
	"testing"

	"nullray/tests/scripted"
	"nullray/tests/setups"
)

var tools setups.Tools

func TestMain(m *testing.M) { tools.Main(m) }

func TestScripts(t *testing.T) { scripted.RunScripts(t) }
