package extensions_test

import (
	"os"
	"testing"

	"nullray/tests/harness"
	"nullray/tests/scripted"
	"nullray/tests/setups"
)

func TestOnlyRestartStartsAServerThatCannotBeConfined(t *testing.T) {
	t.Parallel()
	tools, remove, err := setups.Build()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(remove)
	h := tools.New(t, setups.NoLandlock)
	h.Set(scripted.New(t).Env(scripted.Chat)...)
	h.Write(h.Path(".config/nullray/mcp.json"), `{"mcpServers": {"s": {"command": "touch started", "sandbox": {"rw": ["."]}}}}`)
	for _, command := range []string{"/mcp s", "/mcp accept s", "/mcp restart s"} {
		out, _ := setups.Run(t, h.Command("--print", "--mode", "edit", "--perms", "allow", command))
		if _, err := os.Stat(h.Path("project/started")); (err == nil) != (command == "/mcp restart s") {
			t.Fatalf("after %s: %v\n%s", command, err, out)
		} else if err != nil {
			harness.Contains(t, out, "/mcp restart s starts it all the same")
		}
	}
}
