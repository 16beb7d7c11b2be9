package extensions_test

import (
	"testing"

	"nullray/profiles/inspector/inspectortest"
)

func TestMain(m *testing.M) { inspectortest.Main(m) }
