package tools

import (
	"testing"

	"nullray/tests/scripted"
)

func TestScripts(t *testing.T) { scripted.RunScripts(t) }
