package supervisor

import (
	"testing"

	"nullray/profiles/inspector/inspectortest"
)

func TestMain(m *testing.M) { inspectortest.Main(m) }
